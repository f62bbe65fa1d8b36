"""The automatic method's settings, and the order of its work."""

import re
from dataclasses import dataclass, replace

import numpy as np

from workbench.data.dataset import Dataset
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Library
from workbench.errors import InputError, check_choice, check_count
from workbench.fitting.forecast import forecast
from workbench.fitting.model import Model
from workbench.fitting.observations import WORKING_SAMPLES, observe
from workbench.fitting.offers import is_open, offered, on_terms, prices, widened
from workbench.fitting.record import Record, prepare
from workbench.fitting.rivals import rivals
from workbench.fitting.tracking import FEWEST_WINDOWS, Track, Tracker
from workbench.fitting.velocity import velocity_names
from workbench.methods.automatic.evidence import PER_SIZE, AutomaticEvidence, RunnerUp, estimates, runners_up
from workbench.methods.automatic.first_stage import first_stage
from workbench.methods.automatic.second_stage import Search
from workbench.progress import Progress, Update

FEWEST_SAMPLES = 5
MOST_WINDOWS = 150_000  # in the last fit of a long record: about ten seconds
MOST_SECOND_ORDER = 3  # measured variables for which velocities are tried unasked
GOOD_FORECAST = 0.9  # skill from which a first-order model gives way only to an exact linear one
CURVE_REACH = 4  # sizes on each side of the best that get a runner-up


@dataclass(frozen=True, eq=False)
class Solution:
    """The best model of one order, with all that a refit to a runner-up needs."""

    record: Record
    search: Search
    track: Track
    curve: tuple[RunnerUp, ...] = ()


class Reporter:
    """Turns steps of unknown number into a fraction that only rises."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.stage, self.fraction, self.goal = progress, "", 0.0, 0.0

    def begin(self, stage: str, goal: float, preview: Model | None = None) -> None:
        self.stage, self.fraction, self.goal = stage, max(self.fraction, min(self.goal, goal)), goal
        self.progress(Update(stage, self.fraction, preview))

    def step(self) -> None:
        self.fraction += max(0.0, self.goal - self.fraction) / 10
        self.progress(Update(self.stage, self.fraction))


@dataclass(frozen=True)
class Automatic:
    """Find the equations with no settings. The library's degree and sines are chosen unless a degree is given.

    Parameters
    ----------
    order
        1, or 2 to give each measured variable a velocity, `<name>_dot`. None decides from the data.
    size, rank
        Return a runner-up: the `rank`-th best model with `size` terms. None returns the best of all.
    """

    order: int | None = None
    size: int | None = None
    rank: int = 1

    def __post_init__(self) -> None:
        check_choice("order", self.order, (None, 1, 2))
        check_count("rank", self.rank, 1, PER_SIZE)
        if self.size is not None:
            check_count("size", self.size)

    def fit(
        self, data: Dataset, library: Library | None, progress: Progress, previous: Model | None
    ) -> Model:
        reporter = Reporter(progress)
        alike = previous and previous.library == library and previous.method.order == self.order
        solution = getattr(previous.evidence, "cache", None) if previous and alike else None
        if solution is None:
            solution = self._solve(data, library, reporter)
        solution.search.tracker.on_step = reporter.step

        reporter.begin("Weighing the runners-up", 0.8)
        search, track = solution.search, solution.track
        linear = search.linearised(track)
        others = rivals(linear, search.candidates, search.costs, track.temper, CURVE_REACH)
        solution = replace(solution, curve=solution.curve or runners_up(linear, others))
        notes = [*search.tracker.observations.notes, *_choices(track.equations, data, library)]
        if (chosen := self._runner_up(solution)) is not track:
            track, linear = chosen, search.linearised(chosen)
            others = rivals(linear, search.candidates, search.costs, track.temper)
            notes.insert(0, f"This is a runner-up. The best model has {solution.track.equations.size} terms.")

        final, used = _on_all_samples(solution, track, reporter)
        observations = search.tracker.observations
        noise = observations.level * np.sqrt(track.noise) / observations.spread
        evidence = AutomaticEvidence(
            *estimates(search, linear, others, final), solution.curve, tuple(noise.tolist()), solution
        )
        solution.search.tracker.on_step = lambda: None
        progress(Update("Done", 1.0))
        return Model(
            final.equations, data, method=self, library=library, evidence=evidence, fit_notes=(*notes, *used)
        )

    def _solve(self, data: Dataset, library: Library | None, reporter: Reporter) -> Solution:
        reporter.begin("Measuring the noise", 0.1)
        record = prepare(data)
        if len(record.data) < FEWEST_SAMPLES:
            raise InputError(
                f"Equations need at least {FEWEST_SAMPLES} usable samples; got {len(record.data)}."
            )
        observations, given = observe(record, WORKING_SAMPLES), library or Library()

        def at_order(order: int, goal: float, shown: bool) -> Solution:
            reporter.begin("Searching the weak form", goal - 0.2)
            candidates = offered(
                widened(given, observations) if is_open(given) else given, observations.data, order
            )
            costs = prices(given, candidates, len(observations.data))
            rough = first_stage(observations, candidates, costs)
            preview = Model(rough, data, method=self, library=library, fit_notes=observations.notes)
            reporter.begin("Fitting simulations to the data", goal, preview if shown else None)
            search = Search(Tracker(observations, rough, reporter.step), candidates, costs)
            return Solution(record, search, search.solve(rough))

        velocities = velocity_names(data.names)
        taken = set(velocities) & {*data.names, *data.input_names}
        if self.order == 2 and taken:
            raise InputError(
                f"The record already has {', '.join(sorted(taken))}: rename it, or leave order at 1."
            )
        asked = not taken and set(velocities) & set(re.findall(r"\w+", repr(given)))
        order = self.order or (2 if asked else 1)
        first = at_order(order, 0.5, shown=True)
        # A missing velocity leaves a pattern, which only a very short record could hide.
        patterned = first.track.systematic or len(first.track.innovations) < FEWEST_WINDOWS
        explained = not patterned or len(data.names) > MOST_SECOND_ORDER
        if self.order or order == 2 or taken or explained or given.require or given.fixed:
            return first
        second = at_order(2, 0.75, shown=False)
        return second if _needs_velocities(first, second) else first

    def _runner_up(self, solution: Solution) -> Track:
        size = solution.track.equations.size if self.size is None else self.size
        if (size, self.rank) == (solution.track.equations.size, 1):
            return solution.track
        for entry in solution.curve:
            if (entry.size, entry.rank) == (size, self.rank):
                return solution.search.fit(
                    on_terms(entry.equations, solution.search.candidates.terms), solution.track
                )
        sizes = sorted({entry.size for entry in solution.curve if entry.rank == self.rank})
        raise InputError(f"No runner-up of rank {self.rank} has {size} terms: choose a size from {sizes}.")


def _needs_velocities(first: Solution, second: Solution) -> bool:
    """Velocities must make a poor forecast good, or reach the noise with a linear law."""
    before, after = (forecast(each.search.tracker, each.track).skill for each in (first, second))
    if before >= GOOD_FORECAST:
        linear = all(term.is_monomial and term.degree <= 1 for term in second.track.equations.pruned().terms)
        return linear and second.track.at_noise and not first.track.at_noise
    return second.track.deviance < first.track.deviance and 1 - after < (1 - max(before, 0.0)) / 3


def _on_all_samples(solution: Solution, track: Track, reporter: Reporter) -> tuple[Track, tuple[str, ...]]:
    """The same terms, with coefficients from as much of a long record as time allows."""
    tracker, total = solution.search.tracker, len(solution.record.data)
    if total <= len(tracker.observations.data):
        return track, ()
    reporter.begin("Fitting the coefficients to the whole record", 1.0)
    observations = observe(solution.record, MOST_WINDOWS * tracker.length)
    final = Tracker(observations, track.equations, reporter.step).fit(
        track.equations, track.free, iterations=4
    )
    note = (
        f"Of {total:,} samples, the terms were chosen on {len(tracker.observations.data):,} "
        f"and the coefficients fitted to {len(observations.data):,}, taken from all along the record."
    )
    return final, (note,)


def _choices(equations: Equations, data: Dataset, library: Library | None) -> list[str]:
    notes = []
    if len(equations.names) > len(data.names):
        notes.append(
            f"The system is of second order, so {', '.join(velocity_names(data.names))} was added as a state."
        )
    unused = [
        name
        for name in equations.constants
        if not any(name in side.symbols for side in equations.sides.values())
    ]
    if unused:
        notes.append(
            f"No chosen term holds {', '.join(unused)}, so the first guess stands. Require its term to fit it."
        )
    return notes
