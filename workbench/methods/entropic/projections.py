"""V(s) = Φₛ Φₛ⁺ y, the least-squares fit of one derivative on a set of terms, plain or robust."""

import math

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.fitting.noise import SD_PER_MEDIAN
from workbench.fitting.regression import DEPENDENT, Regression, blocks, factor_blocks

Terms = frozenset[int]

CAUCHY_WIDTH = 2.385  # residual deviations: 95% as efficient as least squares when the noise is Gaussian
REWEIGHTINGS = 8
REWEIGHTED_ROWS = 4_000  # enough to tell a typical residual from a wild one
RIDGE = 3e-7  # on unit columns: keeps a library with dependent terms invertible


class Projections:
    """Fits of one target on any set of columns, each worked out once from the factored rows."""

    def __init__(self, regression: Regression, target: int, floor: float) -> None:
        self.regression, self.target, self.floor = regression, target, floor
        self._fits: dict[Terms, Floats] = {}
        self._log_residuals: dict[Terms, float] = {}

    def coefficients(self, terms: Terms) -> Floats:
        if terms not in self._fits:
            self._fits[terms] = self.regression.solve(self.target, _indices(terms))
        return self._fits[terms]

    def log_residual(self, terms: Terms) -> float:
        """The log of the root-mean-square residual, which the floor keeps from falling without limit."""
        if terms not in self._log_residuals:
            misfit = self.regression.misfit(self.coefficients(terms)[None])[self.target]
            self._log_residuals[terms] = math.log(misfit / self.regression.samples + self.floor**2) / 2
        return self._log_residuals[terms]

    def best_additions(self, terms: Terms, others: Terms, count: int) -> list[int]:
        """Those of `others` that would each lower the residual most, best first."""
        triangle, offered = self.regression.triangle, _indices(others)
        basis = np.linalg.qr(triangle[:, _indices(terms)])[0]
        fresh = triangle[:, offered] - basis @ (basis.T @ triangle[:, offered])
        falls = (self.regression.projected[:, self.target] @ fresh) ** 2 / (
            (fresh**2).sum(axis=0) + DEPENDENT
        )
        return offered[np.argsort(-falls, kind="stable")[:count]].tolist()

    def shortlist(self, terms: Terms, kept: Terms, count: int) -> Terms:
        """`kept` and `count` more, by dropping whichever term least raises the residual, again and again."""
        columns = _indices(terms)
        stacked = np.vstack([self.regression.triangle[:, columns], RIDGE * np.eye(len(columns))])
        basis, triangle = np.linalg.qr(stacked)
        # Coefficient j is duals[j] @ target, and dropping term j projects its dual out of the others.
        duals = np.linalg.inv(triangle)
        target = self.regression.projected[:, self.target] @ basis[: -len(columns)]
        droppable = ~np.isin(columns, list(kept))
        while droppable.sum() > count:
            lengths = (duals**2).sum(axis=1)
            weakest = np.argmin(np.where(droppable, (duals @ target) ** 2 / lengths, np.inf))
            duals -= np.outer(duals @ duals[weakest] / lengths[weakest], duals[weakest])
            duals, columns, droppable = (
                np.delete(part, weakest, axis=0) for part in (duals, columns, droppable)
            )
        return frozenset(columns.tolist())


def robust_regression(theta: Floats, y: Floats, terms: Terms, floor: float) -> Regression:
    """The rows factored with Cauchy weights, 1 / (1 + (r / width)²), from the residuals r of a fit on `terms`."""
    rows = spread_rows(len(y), max(REWEIGHTED_ROWS, 4 * len(terms)), np.random.default_rng(0))
    some_theta, some_y, roots = theta[rows], y[rows], np.ones(len(rows))
    for _ in range(REWEIGHTINGS):
        coefficients = _weighted(some_theta, some_y, roots).solve(0, _indices(terms))
        residual = some_y - some_theta @ coefficients
        width = CAUCHY_WIDTH * max(SD_PER_MEDIAN * float(np.median(np.abs(residual))), floor)
        roots = 1 / np.hypot(1, residual / width)
    return _weighted(theta, y, 1 / np.hypot(1, (y - theta @ coefficients) / width))


def spread_rows(total: int, count: int, rng: np.random.Generator) -> Ints:
    """At most `count` rows, one at random from each stretch: even steps could fall in step with a cycle."""
    edges = np.linspace(0, total, min(count, total) + 1).astype(int)
    return rng.integers(edges[:-1], edges[1:])


def _weighted(theta: Floats, y: Floats, roots: Floats) -> Regression:
    return factor_blocks(
        (theta[rows] * roots[rows, None], (y[rows] * roots[rows])[:, None]) for rows in blocks(len(y))
    )


def _indices(terms: Terms) -> Ints:
    return np.array(sorted(terms), dtype=np.intp)
