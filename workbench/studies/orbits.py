"""Long, evenly sampled paths of a model, and of what it is held against: the truth, or else the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.arrays import Floats
from workbench.data.dataset import Dataset
from workbench.dynamics.equations import Equations
from workbench.dynamics.lyapunov import BLOCKS, Lyapunov, largest_lyapunov
from workbench.dynamics.measures import cycles
from workbench.fitting.derivatives import smoothed, smoothing_width
from workbench.fitting.noise import noise_level
from workbench.fitting.record import prepare
from workbench.fitting.spikes import remove_spikes

CYCLES = 1_000  # of a long run: they fill in a return map
EXPONENT_CYCLES = 8_000  # Rössler's exponent converges slowly, and needs these for its second figure
SAMPLES_PER_CYCLE = 100
STEPS_PER_CYCLE = 600  # ten times what Lorenz takes: a wild model must not hold up the screen
TOLERANCE = 1e-7
ESCAPE = 1e4  # times the size of the data: a run that gets so far has left the attractor
FEWEST_CYCLES = 5  # a record with fewer has not shown its attractor
STEADY = 1.5  # the largest ratio between the spreads of a record's two halves that is no trend
VISIBLE_NOISE = 0.003  # of a variable's spread: more than this scatters the peaks


@dataclass(frozen=True, eq=False)
class Orbit:
    """Stretches of shape (samples, variables), `dt` apart. `reason` says why a run stopped short."""

    stretches: tuple[Floats, ...]
    dt: float
    lyapunov: Lyapunov | None = None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Sampling:
    """How a record is sampled for its long-run statistics, and a model to match.

    Attributes
    ----------
    record
        The data without holes, and smoothed if they are noisy.
    noise
        What that smoothing had to remove, as a standard deviation for each variable.
    steady
        Whether the record looks like an attractor. If it is a transient, runs are no longer than it.
    """

    record: Dataset
    noise: Floats
    period: float
    steady: bool

    @classmethod
    def of(cls, data: Dataset) -> "Sampling":
        record = remove_spikes(prepare(data.without_truth).data)[0]
        noise = noise_level(record)
        run = longest(record)
        count = max(cycles(record.x[run]), 1.0)
        resolved = (
            run.stop - run.start > SAMPLES_PER_CYCLE / 5 * count
        )  # or differences are signal, not noise
        if resolved and (noise > VISIBLE_NOISE * record.x.std(axis=0)).any():
            record = record.replace(x=smoothed(record, 2 * smoothing_width(record))[0])
            count = max(cycles(record.x[run]), 1.0)
        early, late = (half.std(axis=0) for half in np.array_split(record.x[run], 2))
        trend = np.maximum(early, late) > STEADY * np.minimum(early, late)
        steady = count >= FEWEST_CYCLES and not trend.all() and not data.input_names
        return cls(record, noise * resolved, float(np.ptp(record.t[run]) / count), steady)

    def measured(self) -> Orbit:
        """The record itself on an even clock, up to the length of a long run."""
        record, stretches = self.record, []
        dt, room = max(record.step, self.period / SAMPLES_PER_CYCLE), CYCLES * SAMPLES_PER_CYCLE
        for run in sorted(record.runs, key=lambda rows: rows.start - rows.stop):
            t = record.t[run]
            clock = t[0] + dt * np.arange(min(room, int(np.ptp(t) / dt + 0.5) + 1))
            stretches.append(np.column_stack([np.interp(clock, t, y) for y in record.x[run].T]))
            if (room := room - len(clock)) <= 0:
                break
        return Orbit(tuple(stretches), dt)

    def simulated(self, equations: Equations, states: Dataset, names: tuple[str, ...], dt: float) -> Orbit:
        """Run equations from the first row of `states`, and keep the variables in `names`."""
        run = longest(states)
        t, x, u = states.t[run], states.x[run], states.u[run] if equations.input_names else None
        first = int(np.argmax(np.isfinite(x).all(axis=1)))
        t, start, u = t[first:], x[first], None if u is None else u[first:]
        span = CYCLES * self.period if self.steady else min(float(np.ptp(t)), CYCLES * self.period)
        clock = t[0] + dt * np.arange(int(span / dt + 0.5) + 1)
        bound, budget = ESCAPE * float(np.nanmax(np.abs(x))), CYCLES * STEPS_PER_CYCLE
        scale = np.nanstd(x, axis=0)
        limits: dict[str, Any] = {"bound": bound, "max_steps": budget + 10 * len(t) * (u is not None)}
        if u is None:
            path = equations.simulate(start, clock, tolerance=TOLERANCE, **limits)
            values = path.x
        else:
            path = equations.simulate(start, t, u, tolerance=TOLERANCE, **limits)
            clock = clock[clock <= path.t[-1] + dt / 2]
            values = np.column_stack([np.interp(clock, path.t, y) for y in path.x.T])
        orbit = Orbit((values[:, [equations.names.index(name) for name in names]],), dt, None, path.reason)
        if not path.completed or (u is not None and len(t) < 2 * BLOCKS):
            return orbit
        if u is None:
            t = t[0] + self.period * np.linspace(0, EXPONENT_CYCLES, 10 * BLOCKS + 1)
            limits["max_steps"] = EXPONENT_CYCLES * STEPS_PER_CYCLE
        lyapunov = largest_lyapunov(equations, start, t, u, scale=np.where(scale > 0, scale, 1.0), **limits)
        return replace(orbit, lyapunov=lyapunov, reason=lyapunov.run.reason if self.steady else "")


def longest(data: Dataset) -> slice:
    return max(data.runs, key=lambda run: run.stop - run.start)
