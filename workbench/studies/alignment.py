"""A model's hidden states laid over the true ones, for display only."""

from dataclasses import replace

import numpy as np

from workbench.data.dataset import Dataset
from workbench.studies.rollout import Rollout

ALIGNED = "Hidden variables are aligned to the truth by an affine map, for display only."


def aligned(rollout: Rollout, names: tuple[str, ...], data: Dataset) -> Rollout | None:
    """The rollout of a model with these state `names`, redrawn in the variables of the record's truth.

    It is None if there is no truth or the model has no variable that the truth lacks.
    """
    truth, known = data.truth, np.isfinite(rollout.measured).all(axis=1)
    if truth is None or rollout.path is None or set(names) <= set(truth.equations.names) or not known.any():
        return None
    true = np.column_stack([np.interp(rollout.t, truth.t, column) for column in truth.x.T])
    states = rollout.measured[known]
    mean, spread, centre = states.mean(axis=0), states.std(axis=0) + 1e-300, true[known].mean(axis=0)
    matrix = np.linalg.lstsq((states - mean) / spread, true[known] - centre, rcond=1e-6)[0]
    path, labels = (rollout.path - mean) / spread @ matrix + centre, []
    for column, name in enumerate(truth.equations.names):
        if name in names:
            path[:, column] = rollout.path[:, names.index(name)]
        labels.append(name if name in names else f"{name} (aligned)")
    return replace(rollout, labels=tuple(labels), measured=true, true=true, path=path)
