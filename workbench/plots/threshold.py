"""The threshold path: how many terms survive each threshold, and what they leave unexplained."""

import numpy as np
import plotly.graph_objects as go

from workbench.fitting.path import Path
from workbench.plots.theme import BLUE, GREY, MODEL, PURPLE, quick_figure

POINTS = 240  # the step curves are sampled this finely, so that a click lands where it is aimed
OVERHANG = 3.0  # the axis runs this factor past the last change


def path_figure(path: Path, value: float, knob: str = "threshold", true_size: int | None = None) -> go.Figure:
    """Terms and relative error against the knob, with `value` marked."""
    low, high = min(path.values[0], value or np.inf), max(OVERHANG * path.values[-1], value)
    grid = np.union1d(np.geomspace(low, high, POINTS), path.values)
    steps = np.maximum(np.searchsorted(path.values, grid, side="right") - 1, 0)
    curve = {"type": "scatter", "mode": "lines", "x": grid}
    traces = [
        curve | {"y": path.sizes[steps], "name": "terms", "line": {"color": BLUE, "shape": "hv"}},
        curve
        | {"y": path.errors[steps], "name": "error", "line": {"color": PURPLE, "shape": "hv"}, "yaxis": "y2"},
    ]
    at = value or low
    shapes = [
        {"type": "line", "x0": at, "x1": at, "y0": 0, "y1": 1, "yref": "paper", "line": {"color": MODEL}}
    ]
    label = {"showarrow": False, "yanchor": "bottom"}
    notes = [
        label
        | {
            "text": f"<b>{value:.3g}</b>",
            "x": np.log10(at),
            "y": 1,
            "yref": "paper",
            "font": {"color": MODEL},
        }
    ]
    if true_size is not None:
        line = {"color": GREY, "dash": "dot", "width": 1.5}
        shapes.append(
            {
                "type": "line",
                "x0": 0,
                "x1": 1,
                "xref": "paper",
                "y0": true_size,
                "y1": true_size,
                "line": line,
            }
        )
        notes.append(
            label
            | {"text": f"true: {true_size}", "x": 1, "xref": "paper", "xanchor": "right", "y": true_size}
        )
    return quick_figure(
        traces,
        xaxis={
            "type": "log",
            "title": {"text": knob},
            "anchor": "y2",
            "hoverformat": ".3g",
            "dtick": _decades(low, high),
        },
        yaxis={"domain": [0.54, 1], "title": {"text": "terms"}, "rangemode": "tozero"},
        yaxis2={
            "domain": [0, 0.46],
            "title": {"text": "error"},
            "type": "log",
            "hoverformat": ".3g",
            "dtick": _decades(path.errors.min(), 1, 3),
        },
        shapes=shapes,
        annotations=notes,
        showlegend=False,
        hovermode="x",
    )


def _decades(low: float, high: float, ticks: int = 7) -> int | None:
    """Whole decades between ticks. Plotly would otherwise label 2 and 5 between them."""
    span = np.log10(high / max(low, np.finfo(float).eps * high))
    return int(np.ceil(span / ticks)) if span > 1 else None
