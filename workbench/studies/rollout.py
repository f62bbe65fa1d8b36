"""A model run freely beside its data, over as much of the record as a picture can show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.arrays import Floats
from workbench.data.dataset import Dataset
from workbench.data.thinning import curve_rows
from workbench.dynamics.measures import cycles
from workbench.fitting.model import Model

BASE_STEPS, STEPS_PER_SAMPLE = 200_000, 5  # a wild model must not hold up a slider for long


@dataclass(frozen=True, eq=False)
class Rollout:
    """States at the times `t`, each of shape (samples, variables).

    Attributes
    ----------
    measured
        The data, in the model's variables.
    true
        The same free of noise, where that is known.
    path
        The model's run from the same start, or None without a model. It stops short if `reason` says why.
    """

    labels: tuple[str, ...]
    t: Floats
    measured: Floats
    true: Floats | None = None
    path: Floats | None = None
    reason: str = ""

    @property
    def reference(self) -> Floats:
        """What the model is held against: the truth, or else the data."""
        return self.measured if self.true is None else self.true

    @cached_property
    def cycles(self) -> float:
        """Roughly how often the liveliest variable swings to and fro."""
        return cycles(self.reference)


def roll_out(model: Model | None, data: Dataset) -> Rollout:
    """Run a model along the longest run of a record, from its first complete sample."""
    states = data if model is None else model.encode(data)
    run = max(states.runs, key=lambda rows: rows.stop - rows.start)
    first = run.start + int(np.argmax(np.isfinite(states.x[run]).all(axis=1)))
    shown = curve_rows(states.x[first : run.stop])
    rows, stride = slice(first, first + shown.stop), shown.step
    t, measured = states.t[rows], states.x[rows]
    true = _true_states(data, states.names, t)
    path, reason = None, ""
    if model is not None:
        start = (measured if true is None else true)[0]
        if np.isfinite(start).all():
            inputs = states.u[rows] if model.equations.input_names else None
            forecast = model.simulate(start, t, inputs, max_steps=BASE_STEPS + STEPS_PER_SAMPLE * len(t))
            path, reason = forecast.x[::stride], forecast.reason
        else:
            path, reason = measured[:0], "No sample holds every variable, so there is no state to start from."
    return Rollout(
        states.labels, t[::stride], measured[::stride], None if true is None else true[::stride], path, reason
    )


def _true_states(data: Dataset, names: tuple[str, ...], t: Floats) -> Floats | None:
    truth = data.truth
    if truth is None or not set(names) <= set(data.names) & set(truth.equations.names):
        return None
    return np.column_stack(
        [np.interp(t, truth.t, truth.x[:, truth.equations.names.index(name)]) for name in names]
    )
