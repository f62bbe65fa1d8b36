"""Is the model right? Judged by simulating it against the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from workbench.fitting.model import Model

Verdict = Literal["supported", "approximate", "unsupported"]
STARTS = 20
LOST = 0.4  # standard deviations of error at which a forecast no longer follows the data


@dataclass(frozen=True)
class Judgement:
    """A verdict, the sentences behind it, and the median time for which a forecast follows the data."""

    verdict: Verdict
    notes: tuple[str, ...]
    horizon: float


def judge(model: "Model") -> Judgement:
    """Forecast from several samples of the longest run, and see how long the forecasts hold."""
    data = model.encode(model.data)
    run = max(data.runs, key=lambda rows: rows.stop - rows.start)
    t, x, u = data.t[run], data.x[run], data.u[run]
    spread, ahead, shares = np.nanstd(x, axis=0), max(2, len(t) // STARTS), []
    for first in np.flatnonzero(np.isfinite(x[: 1 - ahead]).all(axis=1))[::ahead]:
        rows = slice(first, first + ahead)
        path = model.simulate(x[first], t[rows], u[rows]).x
        lost = (np.abs(path - x[rows][: len(path)]) > LOST * spread).any(axis=1)
        shares.append((lost.argmax() if lost.any() else len(path)) / ahead)
    share = float(np.median(shares)) if shares and model.equations.size else 0.0
    horizon = share * ahead * data.step
    note = f"A typical forecast follows the data for {horizon:.3g} time units."
    return Judgement("approximate" if share > 0.5 else "unsupported", (note,), horizon)
