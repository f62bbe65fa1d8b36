"""The automatic method's evidence: error against size, and how firmly each term is in or out."""

import numpy as np
import plotly.graph_objects as go

from workbench.errors import InputError
from workbench.fitting.model import Model
from workbench.methods.automatic.evidence import AutomaticEvidence, Estimate, RunnerUp
from workbench.plots.theme import BLUE, GREY, ORANGE, figure, plain

MOST_BARS = 14  # the least certain terms are shown, since more labels cannot be read


def size_figure(model: Model) -> go.Figure:
    """Error against the number of terms. A point's `customdata` is its place among the runners-up."""
    entries = _evidence(model).runners_up

    def points(name: str, chosen: list[RunnerUp], mode: str, **marker: object) -> dict[str, object]:
        return {
            "type": "scatter",
            "mode": mode,
            "name": name,
            "x": [entry.size for entry in chosen],
            "y": [entry.error for entry in chosen],
            "customdata": [entries.index(entry) for entry in chosen],
            "text": [plain(str(entry.equations)).replace("\n", "<br>") for entry in chosen],
            "hovertemplate": "%{text}<extra></extra>",
            "line": {"color": BLUE, "width": 1.8},
            "marker": marker,
        }

    first, second = ([entry for entry in entries if entry.rank == rank] for rank in (1, 2))
    shown = [entry for entry in entries if is_shown(entry, model)]
    traces = [
        points("second best", second, "markers", color=GREY, size=9, symbol="diamond-open"),
        points("best of its size", first, "lines+markers", color=BLUE, size=10),
        points("shown", shown, "markers", color=ORANGE, size=20, symbol="circle-open", line={"width": 3}),
    ]
    wide = max(entry.error for entry in entries) > 10 * min(entry.error for entry in entries)
    return figure(
        traces,
        xaxis={"title": {"text": "terms"}, "dtick": 1},
        yaxis={"title": {"text": "error ÷ the best model's"}, "type": "log" if wide else "linear"},
    )


def firmness_figure(model: Model) -> go.Figure:
    """The probability that each term belongs, for those in the model and the closest of the rest."""
    evidence = _evidence(model)
    kept = sorted((e for e in evidence.estimates if e.equation), key=lambda estimate: estimate.probability)
    kept = kept[: MOST_BARS - len(evidence.near_misses)][::-1]

    def bars(name: str, estimates: list[Estimate], colour: str) -> dict[str, object]:
        return {
            "type": "bar",
            "name": name,
            "x": [plain(f"{estimate.term} in {estimate.equation}′") for estimate in estimates],
            "y": np.array([estimate.probability for estimate in estimates]),
            "text": [percent(estimate.probability) for estimate in estimates],
            "textposition": "outside",
            "cliponaxis": False,
            "marker": {"color": colour},
            "hovertemplate": "%{x}: %{text}<extra></extra>",
        }

    return figure(
        [bars("in the model", kept, BLUE), bars("left out", list(evidence.near_misses), GREY)],
        xaxis={"type": "category"},
        yaxis={
            "title": {"text": "probability"},
            "range": [0, 1.15],
            "tickvals": [0, 0.5, 1],
            "tickformat": ".0%",
        },
    )


def is_shown(entry: RunnerUp, model: Model) -> bool:
    """Whether this point of the curve is the model itself."""
    return (entry.size, entry.rank) == (model.equations.size, model.method.rank)


def percent(probability: float) -> str:
    """A probability in words that never claim certainty."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def _evidence(model: Model) -> AutomaticEvidence:
    if not isinstance(model.evidence, AutomaticEvidence):
        raise InputError("This plot needs a finished model from wb.Automatic(), the default method.")
    return model.evidence
