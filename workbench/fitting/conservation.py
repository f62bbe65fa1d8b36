"""Sums of variables that stay constant, which let different equations give the same motion."""

import numpy as np

from workbench.dynamics.printing import Printer
from workbench.dynamics.terms import collect, monomial
from workbench.fitting.observations import Observations

STEADY = 1.5  # times the variance that noise alone gives the sum
CLEAR = 0.3  # of a variable's spread: under more noise, any sum looks steady
NEGLIGIBLE = 0.05  # share of the sum for which a variable is left out of its description


def conserved_sum(observations: Observations) -> str | None:
    """The steadiest weighted sum, as text, if it moves no more than its noise within each run."""
    data, level, spread = observations.data, observations.level, observations.spread
    moving = np.flatnonzero((np.ptp(data.x, axis=0) > 0) & (level < CLEAR * spread))
    if len(moving) < 2 or len(data) < len(data.runs) + 4 * len(moving):
        return None
    centred = np.vstack([data.x[run] - data.x[run].mean(axis=0) for run in data.runs])[:, moving]
    _, sizes, directions = np.linalg.svd(centred / level[moving], full_matrices=False)
    weights = directions[-1] / level[moving]
    shares = np.abs(weights) * spread[moving]
    kept = shares > NEGLIGIBLE * shares.max()
    if sizes[-1] ** 2 > STEADY * len(data) or kept.sum() < 2:
        return None
    terms = [monomial([data.names[column]], [1]) for column in moving[kept]]
    rounded = [float(f"{weight:.2g}") for weight in weights[kept] / weights[kept][0]]
    return Printer(2).sum(collect(zip(terms, rounded, strict=True)))
