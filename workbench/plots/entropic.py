"""Entropic regression's evidence: the shuffle test, one step of the search, and the whole search."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from workbench.arrays import Floats
from workbench.dynamics.terms import Term
from workbench.errors import InputError, check_choice, check_count
from workbench.fitting.model import Model
from workbench.methods.entropic.evidence import EntropicEvidence, EntropicStep
from workbench.plots.theme import BLUE, GREY, ORANGE, PURPLE, blank, figure, plain
from workbench.plots.typesetting import PRINTER

MOST_BARS = 20  # more labels than this cannot be read in half a screen
MOST_NAMED = 24  # steps: past this their labels overlap
LINEAR_NATS = 0.05  # the axis is linear below about this and logarithmic above, so 0.06 and 5 both show
TICKS = (-1, -0.2, 0, 0.05, 0.2, 0.5, 1, 2, 5)
STAGES = {
    "forward": "Forward",
    "backward": "Backward",
    "shortlist": "Backward from the shortlist",
    "choice": "Choice",
    "constant": "Constant",
}
# Shape as well as colour tells the outcomes apart.
MARKS = {
    "added": ("triangle-up", BLUE),
    "removed": ("triangle-down", GREY),
    "halted": ("square", PURPLE),
    "kept": ("circle", BLUE),
}


def shuffle_figure(model: Model, equation: str, step: int = 0) -> go.Figure:
    """The information that shuffled samples seem to hold, with the tolerance of one step on it."""
    shown = _step(model, equation, step)
    counts, edges = np.histogram(shown.shuffled, bins=min(30, 1 + len(shown.shuffled) // 8))
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts,
        "marker": {"color": GREY},
        "hovertemplate": "%{y} shuffles near %{x:.3f} nats<extra></extra>",
    }
    above = np.count_nonzero(shown.shuffled > shown.tolerance)
    beyond = f"{above:,} of {len(shown.shuffled):,} shuffles exceed it"
    label = {"text": f"tolerance {shown.tolerance:.3f} nats<br>{beyond}", "font": {"color": ORANGE}}
    line = {"type": "line", "x0": shown.tolerance, "x1": shown.tolerance, "y0": 0, "y1": 1, "yref": "paper"}
    low, high = min(edges[0], shown.tolerance), max(edges[-1], shown.tolerance)
    side = "right" if shown.tolerance > (low + high) / 2 else "left"
    place = {
        "x": shown.tolerance,
        "y": 1,
        "yref": "paper",
        "xanchor": side,
        "yanchor": "bottom",
        "align": side,
    }
    return figure(
        [bars],
        shapes=[line | {"line": {"color": ORANGE, "width": 2.5, "dash": "dash"}}],
        annotations=[label | place | {"showarrow": False}],
        xaxis={
            "title": {"text": "information (nats)"},
            "range": [low - (high - low) / 20, high + (high - low) / 20],
        },
        yaxis={"title": {"text": "shuffles"}},
        margin={"t": 46},
        bargap=0.05,
    )


def step_figure(model: Model, equation: str, step: int, true_terms: Collection[Term] = ()) -> go.Figure:
    """Each candidate's information against the tolerance at one step. `true_terms` are ticked."""
    shown, terms = _step(model, equation, step), model.equations.terms
    if not shown.candidates and shown.remaining is None:
        return blank("No information was estimated at this step.")
    ranked = sorted(zip(shown.information, shown.candidates, strict=True), reverse=True)
    ranked = ranked[:MOST_BARS] if shown.stage == "forward" else ranked[-MOST_BARS:]
    if shown.term is not None and all(term != shown.term for _, term in ranked):
        ranked[-1] = (_deciding_information(shown), shown.term)
    nats = [value for value, _ in ranked]
    labels = [term_label(terms[term]) + (" ✓" if terms[term] in true_terms else "") for _, term in ranked]
    deciding = [term == shown.term for _, term in ranked]
    if shown.remaining is not None:
        nats, labels = [shown.remaining, *nats], ["all", *labels]
        deciding = [shown.term is None, *deciding]
    bars = {
        "type": "bar",
        "y": _stretched(nats),
        "customdata": nats,
        "hovertext": labels,
        "hovertemplate": "%{hovertext}: %{customdata:.3f} nats<extra></extra>",
        "text": ["▼" if decides else "" for decides in deciding],
        "textposition": "outside",
        "textfont": {"color": ORANGE, "size": 14},
        "constraintext": "none",
        "cliponaxis": False,
        "marker": {"color": [BLUE if value > shown.tolerance else GREY for value in nats]},
        "showlegend": False,
    }
    span = [-0.7, max(len(nats), 6) - 0.3]
    return figure(
        [bars, _tolerance_line(span, [shown.tolerance] * 2)],
        xaxis={"tickvals": list(range(len(nats))), "ticktext": labels, "range": span, "showgrid": False},
        yaxis=_nats_axis(),
    )


def search_figure(model: Model, equation: str, step: int | None = None) -> go.Figure:
    """The information that decided each step of one equation's search. `step` is shaded."""
    steps, terms = _steps(model, equation), model.equations.terms
    line = _tolerance_line(np.arange(len(steps)) + 1, [each.tolerance for each in steps])
    traces = [line | {"showlegend": False}]
    for outcome, (symbol, colour) in MARKS.items():
        marked = {
            place: each
            for place, each in enumerate(steps)
            if each.outcome == outcome and (each.term is not None or each.remaining is not None)
        }
        names = ["all" if each.term is None else term_label(terms[each.term]) for each in marked.values()]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers+text" if len(steps) <= MOST_NAMED else "markers",
                "name": outcome,
                "x": [place + 1 for place in marked],
                "y": _stretched([_deciding_information(each) for each in marked.values()]),
                "text": names,
                "textposition": "top center",
                "cliponaxis": False,
                "customdata": list(marked),
                "hovertext": [plain(each.reason) for each in marked.values()],
                "hoverinfo": "text",
                "marker": {"symbol": symbol, "color": colour, "size": 12},
            }
        )
    band = {
        "type": "rect",
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "fillcolor": ORANGE,
        "opacity": 0.15,
        "line_width": 0,
    }
    return figure(
        traces,
        shapes=[] if step is None else [band | {"x0": step + 0.5, "x1": step + 1.5, "layer": "below"}],
        xaxis={"title": {"text": "step"}, "range": [0.4, len(steps) + 0.6], "dtick": 1 + len(steps) // 20},
        yaxis=_nats_axis(),
        legend={"y": 1.08},
    )


def term_label(term: Term) -> str:
    """A term in the few tags that plotly and a page both read."""
    if not (term.is_monomial and term.symbols) or "_dot" in str(term):
        return plain(str(term))
    return PRINTER.term(term).replace("<var>", "").replace("</var>", "")


def _steps(model: Model, equation: str) -> tuple[EntropicStep, ...]:
    if not isinstance(model.evidence, EntropicEvidence):
        raise InputError("This plot needs a model that was fitted by wb.EntropicRegression().")
    check_choice("equation", equation, model.evidence.steps)
    return model.evidence.steps[equation]


def _step(model: Model, equation: str, step: int) -> EntropicStep:
    steps = _steps(model, equation)
    check_count("step", step, -len(steps), len(steps) - 1)
    return steps[step]


def _deciding_information(step: EntropicStep) -> float:
    return (
        (step.remaining or 0.0) if step.term is None else step.information[step.candidates.index(step.term)]
    )


def _stretched(nats: ArrayLike) -> Floats:
    return np.arcsinh(np.asarray(nats, dtype=float) / LINEAR_NATS)


def _nats_axis() -> dict[str, Any]:
    ticks = {"tickvals": _stretched(TICKS), "ticktext": [f"{tick:g}" for tick in TICKS]}
    return {"title": {"text": "information (nats)"}, "rangemode": "tozero", **ticks}


def _tolerance_line(x: Iterable[float], tolerances: list[float]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": "tolerance",
        "showlegend": True,
        "x": list(x),
        "y": _stretched(tolerances),
        "hoverinfo": "skip",
        "line": {"color": ORANGE, "width": 2.5, "dash": "dash", "shape": "hvh"},
    }
