"""The information that sets of terms hold about one derivative y.

None of it depends on the tolerance, so each value is remembered and a new α only replays the search.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.arrays import Floats
from workbench.methods.entropic.information import ROUNDING, Estimator
from workbench.methods.entropic.projections import Projections, Terms, remembered

Tick = Callable[[], None]  # called between estimates, so that long work can be stopped


class ShuffleTest:
    """I(x; shuffled y | z) over many shuffles: what the estimator reports when there is nothing to find."""

    def __init__(self, estimator: Estimator, x: Floats, y: Floats, z: Floats | None, seed: int) -> None:
        self._estimator, self._variables, self._seed = estimator, (x, y, z), seed
        self._values: dict[int, float] = {}

    def values(self, shuffles: int, tick: Tick) -> Floats:
        x, y, z = self._variables
        for shuffle in range(shuffles):
            if shuffle not in self._values:
                tick()
                shuffled = np.random.default_rng([self._seed, shuffle]).permutation(y)
                self._values[shuffle] = self._estimator(x, shuffled, z)
        return np.array([self._values[shuffle] for shuffle in range(shuffles)])


class Scores:
    """Information estimated at some of the rows: `theta` and `y` hold only those."""

    def __init__(
        self, projections: Projections, theta: Floats, y: Floats, estimator: Estimator, seed: int
    ) -> None:
        self.projections, self.estimator = projections, estimator
        self._theta, self._raw_y, self._seed = theta, y, seed
        y_jitter, self._fit_jitter = np.random.default_rng(seed).uniform(-1, 1, (2, len(y)))
        self._y = estimator.untied(y, y_jitter)
        self._flat = ROUNDING * np.abs(y).max()
        self.unconditional_test = ShuffleTest(estimator, self._y, self._y, None, seed)
        self._information: dict[tuple[Terms, Terms], float] = {}
        self._memory: dict[tuple[object, ...], Any] = {}

    def held(self, terms: Terms) -> float:
        """I(y; V(s))."""
        return self._estimates([(terms, frozenset())], lambda: None)[0]

    def added(self, changes: list[tuple[Terms, int]], tick: Tick) -> list[float]:
        """I(y; V(s + i) | V(s)) for each pair of s and i."""
        return self._estimates([(terms | {term}, terms) for terms, term in changes], tick)

    @remembered
    def conditional_test(self, terms: Terms, term: int) -> ShuffleTest:
        """The paper's test of one term: y and V(s) stay as they are, and V(s + i) is shuffled."""
        fit, given = self._variable(terms | {term}), self._variable(terms)
        return ShuffleTest(self.estimator, self._y, self._y if fit is None else fit, given, self._seed)

    @remembered
    def offset_information(self, terms: Terms, constant: int) -> float:
        """How far the constant lowers the entropy of |y - V|. Mutual information cannot see an offset."""
        without, with_it = (self._raw_y - self._fit(s) for s in (terms - {constant}, terms | {constant}))
        return _entropy_of_size(without) - _entropy_of_size(with_it)

    def _estimates(self, pairs: list[tuple[Terms, Terms]], tick: Tick) -> list[float]:
        variables: dict[Terms, Floats | None] = {}
        for pair in pairs:
            if pair not in self._information:
                tick()
                # Every pair of a step shares one of its two fits with the pair before.
                variables = {s: variables[s] if s in variables else self._variable(s) for s in pair}
                fit, given = (variables[s] for s in pair)
                same = fit is not None and given is not None and np.ptp(fit - given) <= self._flat
                self._information[pair] = 0.0 if fit is None or same else self.estimator(self._y, fit, given)
        return [self._information[pair] for pair in pairs]

    def _fit(self, terms: Terms) -> Floats:
        return self._theta @ self.projections.coefficients(terms)

    def _variable(self, terms: Terms) -> Floats | None:
        """V(s) ready for the estimator, or None if it is constant and so holds no information."""
        fit = self._fit(terms)
        return self.estimator.untied(fit, self._fit_jitter) if np.ptp(fit) > self._flat else None


def _entropy_of_size(residual: Floats) -> float:
    """The entropy of |r| up to a constant, from the spacings of its sorted values (Vasicek's estimator)."""
    sizes, count = np.sort(np.abs(residual)), len(residual)
    reach = max(2, int(count**0.5 / 2))
    mirrored = np.r_[-sizes[reach - 1 :: -1], sizes]
    low = np.arange(count)
    high = np.minimum(low + 2 * reach, len(mirrored) - 1)
    return float(np.log((mirrored[high] - mirrored[low]) / (high - low) + np.finfo(float).tiny).mean())
