"""The rows of the regression x' = Θ ξ, from given, differenced, smoothed or weak-form derivatives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from workbench.arrays import Floats
from workbench.data.dataset import Dataset
from workbench.dynamics.library import Candidates
from workbench.errors import InputError, check_choice
from workbench.fitting.derivatives import finite_differences, smoothed, smoothing_width
from workbench.fitting.record import prepare
from workbench.fitting.regression import BLOCK_ROWS, Regression, blocks, factor_blocks

DERIVATIVES = ("given", "finite", "smoothed", "weak")
# The share of a derivative that each scheme gets wrong on clean data. That error is smooth, so terms can
# fit it: a residual below this is no evidence.
ACCURACY = {"given": 1e-8, "finite": 1e-2, "smoothed": 1e-2, "weak": 1e-4}
WINDOWS_PER_HALF_WIDTH = 4  # closer windows would only repeat each other
FEWEST_BLOCK_ROWS = 64  # with wide windows, smaller blocks would spend their time in Python
CLEARLY_BETTER = 0.1  # fall in the mean log residual for which spikes count as real faults


@dataclass(frozen=True, eq=False)
class Rows:
    """`targets` (rows, equations), less any fixed terms, and the nodes at which the library is evaluated.

    `average` takes values at the nodes to rows; without it each node is a row. `independent` is about
    how many rows carry separate noise.
    """

    candidates: Candidates
    derivative: str
    t: Floats
    x: Floats
    u: Floats
    targets: Floats
    independent: float
    average: Any = None
    notes: tuple[str, ...] = ()

    @property
    def accuracy(self) -> float:
        return ACCURACY[self.derivative]

    @cached_property
    def regression(self) -> Regression:
        return factor_blocks(self.blocks())

    def blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """The library matrix and the targets, some rows at a time, so that the whole need never exist."""
        nodes_per_row = max(1, len(self.t) // len(self.targets))
        for rows in blocks(len(self.targets), max(FEWEST_BLOCK_ROWS, BLOCK_ROWS // nodes_per_row)):
            if self.average is None:
                theta = self._values(rows)
            else:
                average = self.average[rows]
                nodes = slice(average.indices.min(), average.indices.max() + 1)
                theta = average[:, nodes] @ self._values(nodes)
            yield theta, self.targets[rows]

    def _values(self, nodes: slice) -> Floats:
        values = self.candidates.evaluate(self.t[nodes], self.x[nodes], self.u[nodes])
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"The term {self.candidates.terms[column]} has no finite value "
                f"at t = {self.t[nodes][row]:.6g}. "
                "Leave it out of the library, or crop the record."
            )
        return values


def regression_rows(
    data: Dataset,
    candidates: Candidates,
    derivative: str = "weak",
    *,
    despike: bool = False,
    width: int | None = None,
) -> Rows:
    """Rows from a record as it comes. `width` is the window in samples, where there is one.

    With `despike`, spikes are removed if the whole library then fits clearly better: sharp peaks of the
    signal itself fail that test.
    """
    check_choice("derivative", derivative, DERIVATIVES)
    if derivative == "given":
        return _given_rows(data, candidates)
    record = prepare(data)
    stretches, notes = record.data, record.notes
    mended, spikes = stretches, 0
    if despike:
        from workbench.fitting.spikes import remove_spikes

        mended, replaced = remove_spikes(stretches)
        spikes = int(replaced.sum())
    if derivative == "weak" and width is None:
        from workbench.fitting.weak_form import natural_half_width

        width = 2 * natural_half_width(mended)
    rows = _estimated_rows(stretches, candidates, derivative, width)
    if spikes:
        without_spikes = _estimated_rows(mended, candidates, derivative, width)
        if _log_residual(without_spikes) < _log_residual(rows) - CLEARLY_BETTER:
            rows, notes = without_spikes, (*notes, f"{spikes:,} outliers were replaced by smoothed values.")
    return replace(rows, notes=notes)


def _given_rows(data: Dataset, candidates: Candidates) -> Rows:
    if data.dx is None:
        raise InputError("This record has no derivatives: give dx, or choose 'finite', 'smoothed' or 'weak'.")
    complete = ~np.isnan(np.hstack([data.x, data.u, data.dx])).any(axis=1)
    if not complete.any():
        raise InputError("Every row has a missing value: leave out the column that is empty.")
    t, x, u, dx = (values[complete] for values in (data.t, data.x, data.u, data.dx))
    notes = (
        ()
        if complete.all()
        else (f"{np.count_nonzero(~complete):,} rows with missing values were left out.",)
    )
    return Rows(candidates, "given", t, x, u, _less_fixed(dx, candidates, t, x, u), len(t), notes=notes)


def _estimated_rows(data: Dataset, candidates: Candidates, derivative: str, width: int | None) -> Rows:
    if derivative == "weak":
        from workbench.fitting.weak_form import weak_form

        half_width = max(1, (width or 0) // 2)
        form = weak_form(data, half_width, max(1, half_width // WINDOWS_PER_HALF_WIDTH))
        t, x = data.t[form.rows], data.x[form.rows]
        targets = _less_fixed(form.slope @ x, candidates, t, x, form.u, form.average)
        independent = min(len(targets), len(data) / half_width)
        return Rows(candidates, derivative, t, x, form.u, targets, independent, form.average)
    if derivative == "smoothed":
        width = width or smoothing_width(data)
        (x, dx), independent = smoothed(data, width), len(data) / width
    else:
        x, dx, independent = data.x, finite_differences(data), len(data)
    return Rows(
        candidates, derivative, data.t, x, data.u, _less_fixed(dx, candidates, data.t, x, data.u), independent
    )


def _less_fixed(
    slopes: Floats, candidates: Candidates, t: Floats, x: Floats, u: Floats, average: Any = None
) -> Floats:
    if np.isnan(candidates.fixed).all():
        return slopes
    known = candidates.equations(np.zeros(candidates.fixed.shape)).rates(t, x, u)
    return slopes - (known if average is None else average @ known)


def _log_residual(rows: Rows) -> float:
    tiny = np.finfo(float).tiny
    shares = rows.regression.unexplained / (rows.regression.total + tiny)
    return float(np.log(shares + rows.accuracy**2).mean() / 2)
