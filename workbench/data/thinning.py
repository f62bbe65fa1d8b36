"""Which rows of a long record to draw, so that the picture looks the same with far fewer points."""

import math

import numpy as np

from workbench.arrays import Floats, Ints

CURVE_POINTS = 10_000  # a 3D line this long still turns smoothly on a laptop
SERIES_POINTS = 3_000  # two for each pixel of a wide plot
MAX_STRIDE_TRAVEL = 0.03  # mean square step, in variances: about 36 points to an orbit
_PROBES = 2_000  # pairs of rows that estimate a step's size


def curve_rows(x: Floats, limit: int = CURVE_POINTS) -> slice:
    """Every k-th row of a path in state space, with k as large as keeps it smooth, cropped to `limit`."""
    starts = np.arange(0, len(x) // 2, max(1, len(x) // (2 * _PROBES)))
    stride = math.ceil(len(x) / limit) or 1
    if stride == 1:
        return slice(0, len(x), 1)
    spread = np.ma.masked_invalid(x[starts]).std(axis=0)

    def travel(lag: int) -> float:
        steps = np.ma.masked_invalid(x[starts + lag] - x[starts]) / spread
        return float(np.ma.filled(np.ma.mean(steps**2), 0.0))

    noise = travel(1)
    while stride > 1 and travel(stride) - noise > MAX_STRIDE_TRAVEL:
        stride = stride * 3 // 4
    return slice(0, min(len(x), stride * limit), stride)


def envelope_rows(y: Floats, limit: int = SERIES_POINTS) -> Ints:
    """The lowest and highest row of each stretch of one series, so that no peak is lost."""
    if len(y) <= limit:
        return np.arange(len(y))
    width = math.ceil(2 * len(y) / limit)
    blocks = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
    missing, firsts = np.isnan(blocks), np.arange(0, len(y), width)
    lows = np.where(missing, np.inf, blocks).argmin(axis=1)
    highs = np.where(missing, -np.inf, blocks).argmax(axis=1)
    return np.unique(np.concatenate([firsts + lows, firsts + highs, [0, len(y) - 1]]))
