"""Where a run is not one continuous curve: gaps in its clock, and jumps in its values."""

import numpy as np

from workbench.arrays import Bools, Floats, Ints
from workbench.data.dataset import Dataset

NEIGHBOURS = 5  # steps on each side that show what is usual
GAP = 8.0  # times the usual step; a clock that ticks at random rarely waits so long
JUMP_OVER_NEIGHBOURS = 3.0  # a spike fails this, because the step back is as large
JUMP_OVER_TYPICAL = 12.0  # times the median surprise: eight standard deviations of noise
JUMP_OVER_NEARBY = 8.0  # the same among the surprises nearby, which are fewer and less sure
SMALLEST_JUMP = 0.1  # of the variable's standard deviation
SHORTEST_SIDE = 3  # samples; nearer to the end of a run, a jump cannot be told from an outlier
_AROUND = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
_WIDER = np.r_[-4 * NEIGHBOURS : -1, 2 : 4 * NEIGHBOURS + 1]


def gap_steps(t: Floats) -> Bools:
    """Which steps of a clock are far longer than those around them."""
    steps = np.diff(t)
    gaps = steps > GAP * steps.min(initial=np.inf)
    suspects = np.flatnonzero(gaps)
    if len(suspects):
        gaps[suspects] = steps[suspects] > GAP * np.median(_around(steps, suspects), axis=1)
    return gaps


def find_gaps(data: Dataset) -> Ints:
    """The rows that follow a gap in the clock."""
    return np.concatenate([run.start + 1 + np.flatnonzero(gap_steps(data.t[run])) for run in data.runs])


def find_jumps(data: Dataset) -> Ints:
    """The rows at which a variable leaps to a new level and stays, as when runs are pasted end to end."""
    found = [np.empty(0, dtype=int)]
    for column in data.x.T:
        column = np.ascontiguousarray(column)
        known = ~np.isnan(column)
        spread = float(column[known].std()) if known.any() else 0.0
        for run in data.runs:
            t, x, seen = data.t[run], column[run], known[run]
            if seen.all():
                found.append(run.start + _jumps(t, x, spread))
            else:
                found.append(run.start + np.flatnonzero(seen)[_jumps(t[seen], x[seen], spread)])
    return np.unique(np.concatenate(found))


def _around(values: Floats, places: Ints) -> Floats:
    """The neighbours of each place, a row each. At an end, those of the other side count twice."""
    near = places[:, None] + _AROUND
    near = np.where((near < 0) | (near >= len(values)), places[:, None] - _AROUND, near)
    return values[near.clip(0, len(values) - 1)]


def _jumps(t: Floats, x: Floats, spread: float) -> Ints:
    rises = np.diff(x)
    suspects = np.flatnonzero(np.abs(rises) > SMALLEST_JUMP * spread)
    suspects = suspects[(suspects >= SHORTEST_SIDE - 1) & (suspects <= len(rises) - SHORTEST_SIDE)]
    if not len(suspects):
        return suspects
    steps = np.diff(t)
    slopes = rises / steps
    surprises = np.abs(rises[1:-1] - steps[1:-1] * (slopes[:-2] + slopes[2:]) / 2)
    # A coarse sensor moves in whole counts, and one count is no jump.
    sizes = np.abs(rises[rises != 0])
    recurs = np.count_nonzero(sizes < 1.001 * sizes.min()) > 1
    count = sizes.min() if recurs or len(sizes) > 2 * NEIGHBOURS else 0.0
    least = max(JUMP_OVER_TYPICAL * float(np.median(surprises)), SMALLEST_JUMP * spread, 1.5 * count)
    suspects = suspects[surprises[suspects - 1] > least]
    # Noise may be larger where the signal is.
    nearby = surprises[(suspects[:, None] - 1 + _WIDER).clip(0, len(surprises) - 1)]
    suspects = suspects[surprises[suspects - 1] > JUMP_OVER_NEARBY * np.median(nearby, axis=1)]
    if not len(suspects):
        return suspects
    usual = np.median(_around(slopes, suspects), axis=1)
    near = _around(steps, suspects)
    others = np.abs(_around(rises, suspects) - usual[:, None] * near).max(axis=1)
    # A smooth curve strays from its tangent as the square of the step.
    others *= np.maximum(1, steps[suspects] / near.mean(axis=1)) ** 2
    leap = np.abs(rises[suspects] - usual * steps[suspects])
    return 1 + suspects[(leap > JUMP_OVER_NEIGHBOURS * others) & ~gap_steps(t)[suspects]]
