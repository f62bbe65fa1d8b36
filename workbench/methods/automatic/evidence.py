"""How sure the automatic method is: intervals, how firmly each term is in or out, and the runners-up."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, stdtrit

from workbench.dynamics.equations import Equations
from workbench.dynamics.parsing import parse_term
from workbench.dynamics.terms import Term, monomial
from workbench.errors import InputError
from workbench.fitting.descent import Descent
from workbench.fitting.rivals import Rival, firmness
from workbench.fitting.track import Linear, Track, constants_in_use

COVERAGE = 0.95
NEAR_MISSES = 6  # terms left out that are reported
PER_SIZE = 2  # runners-up


@dataclass(frozen=True)
class Estimate:
    """A coefficient, or a constant if `equation` is empty, with its 95% interval.

    `probability` is that of the term being in its equation, against the best model that disagrees on it.
    A term that was left out has a value of 0.
    """

    equation: str
    term: Term
    value: float
    low: float
    high: float
    probability: float


@dataclass(frozen=True, eq=False)
class RunnerUp:
    """The `rank`-th best model of its `size`, fitted to first order.

    `error` is its root-mean-square misfit over the best model's. `margin` is how much worse it scores:
    the odds against it are exp(margin / 2).
    """

    equations: Equations
    size: int
    rank: int
    error: float
    margin: float


@dataclass(frozen=True, eq=False)
class AutomaticEvidence:
    """What the automatic method weighed.

    Attributes
    ----------
    estimates, near_misses
        The terms that are in, and those that came closest of the rest.
    runners_up
        The curve of error against size. It includes the best model.
    noise
        Each measured variable's noise, as a share of its standard deviation.
    """

    estimates: tuple[Estimate, ...]
    near_misses: tuple[Estimate, ...]
    runners_up: tuple[RunnerUp, ...]
    noise: tuple[float, ...]
    cache: Any = field(default=None, repr=False, metadata={"saved": False})

    def interval(self, name: str, term: str | None = None) -> tuple[float, float]:
        """The 95% interval of a coefficient, `interval("z", "x*z")`, or of a constant, `interval("K")`."""
        symbols = tuple({name, *(symbol for estimate in self.estimates for symbol in estimate.term.symbols)})
        wanted = ("", parse_term(name, symbols)) if term is None else (name, parse_term(term, symbols))
        for estimate in self.estimates:
            if (estimate.equation, estimate.term) == wanted:
                return estimate.low, estimate.high
        what = f"constant {name}" if term is None else f"coefficient of {term} in {name}'"
        raise InputError(f"No {what} was estimated. `estimates` lists those that were.")


def runners_up(linear: Linear, others: list[Rival]) -> tuple[RunnerUp, ...]:
    """The best few of each size, smallest first. The track's own choice leads its size."""
    track, found = linear.track, []
    floor = max(linear.misfit, linear.rows)
    ranked = [Rival(track.free, floor, 0.0), *others]
    for count in sorted({int(rival.free.sum()) for rival in ranked}):
        for rank, rival in enumerate([rival for rival in ranked if rival.free.sum() == count][:PER_SIZE], 1):
            equations = (track.equations if rival is ranked[0] else linear.solve(rival.free)).pruned()
            found.append(
                RunnerUp(equations, equations.size, rank, float(np.sqrt(rival.misfit / floor)), rival.margin)
            )
    return tuple(found)


def weighed(
    descent: Descent, track: Track, others: list[Rival], final: Track, curve: tuple[RunnerUp, ...], cache: Any
) -> AutomaticEvidence:
    """The evidence for a track among its rivals. `final` has its terms, and may have seen more samples."""
    equations, free, linear = final.equations, final.free, descent.linearised(track)
    certainty = expit(firmness(linear, descent.costs, track.temper, others) / 2)
    certainty[descent.candidates.required] = 1.0
    # The noise was fitted to the same residuals, which a short record flatters.
    values = int(np.count_nonzero(final.innovations))
    freedom = max(1, values - len(final.covariance) - len(equations.names))
    reaches = stdtrit(freedom, (1 + COVERAGE) / 2) * np.sqrt(values / freedom) * final.deviations

    named = [(*_entry(equations, *at), certainty[*at]) for at in np.argwhere(free)]
    named += [
        ("", monomial([c], [1]), equations.constants[c], 1.0) for c in constants_in_use(equations, free)
    ]
    present = [
        Estimate(equation, term, value, float(value - reach), float(value + reach), float(probability))
        for (equation, term, value, probability), reach in zip(named, reaches, strict=True)
    ]
    closest = sorted(np.argwhere(linear.entries & ~free), key=lambda at: certainty[*at])[:NEAR_MISSES]
    absent = [Estimate(*_entry(equations, *at), 0.0, 0.0, float(1 - certainty[*at])) for at in closest]
    observations = descent.tracker.observations
    noise = observations.level * np.sqrt(track.noise) / observations.spread
    return AutomaticEvidence(tuple(present), tuple(absent), curve, tuple(noise.tolist()), cache)


def certain(equations: Equations) -> AutomaticEvidence:
    """The evidence for equations that hold to rounding."""
    entries = [_entry(equations, *at) for at in np.argwhere(equations.coefficients)]
    estimates = tuple(Estimate(name, term, value, value, value, 1.0) for name, term, value in entries)
    alone = RunnerUp(equations.pruned(), equations.size, 1, 1.0, 0.0)
    return AutomaticEvidence(estimates, (), (alone,), (0.0,) * len(equations.names))


def _entry(equations: Equations, row: int, column: int) -> tuple[str, Term, float]:
    return equations.names[row], equations.terms[column], float(equations.coefficients[row, column])
