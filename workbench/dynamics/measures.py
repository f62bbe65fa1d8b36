"""Marks of an attractor that can be read from samples alone, so that they suit data and simulations alike."""

import numpy as np

from workbench.arrays import Floats, Ints

SEGMENTS = 8  # of Welch's method, before overlap: enough averaging to tell a line from a broad band
SHORTEST_SEGMENT, LONGEST_SEGMENT = 256, 16_384
SWING = 0.5  # standard deviations from the mean that count as one side of a cycle, clear of noise


def poincare_section(x: Floats, variable: int, level: float, margin: float = 0.0) -> Floats:
    """The states at which one column of `x` rises through `level`, interpolated between samples.

    A rise counts once it has gone from `margin` below the level to `margin` above, so noise adds none.
    """
    height = x[:, variable] - level
    clear = np.flatnonzero((height >= margin) | (height < -margin))
    arrivals = clear[1:][np.diff((height[clear] >= 0).astype(int)) > 0]
    rises = np.flatnonzero((height[:-1] < 0) & (height[1:] >= 0))
    before = rises[np.searchsorted(rises, arrivals) - 1]
    share = (height[before] / (height[before] - height[before + 1]))[:, None]
    return (1 - share) * x[before] + share * x[before + 1]


def peak_rows(y: Floats, prominence: float = 0.0) -> Ints:
    """Where a series has a peak that stands `prominence` above the dips on both sides."""
    if not prominence:
        return 1 + np.flatnonzero((y[1:-1] > y[:-2]) & (y[1:-1] >= y[2:]))
    from scipy.signal import find_peaks

    # The window bounds the search for dips, which is otherwise quadratic in a decaying series.
    return find_peaks(y, prominence=prominence, wlen=max(3, 4 * int(len(y) / max(cycles(y), 1.0))))[0]


def maxima(y: Floats, prominence: float = 0.0) -> Floats:
    """The height of each peak of an evenly sampled series, from a parabola through its three samples."""
    peaks = peak_rows(y, prominence)
    slope, bend = (y[peaks + 1] - y[peaks - 1]) / 2, 2 * y[peaks] - y[peaks - 1] - y[peaks + 1]
    return y[peaks] + slope * np.divide(slope, 2 * bend, out=np.zeros(len(peaks)), where=bend > 0)


def return_map(y: Floats, prominence: float = 0.0) -> Floats:
    """Each maximum beside the next, of shape (pairs, 2): Lorenz's (1963) way to see order in chaos."""
    heights = maxima(y, prominence)
    return np.column_stack([heights[:-1], heights[1:]])


def spectrum(y: Floats, dt: float, segment: int | None = None) -> tuple[Floats, Floats]:
    """Frequencies above zero, in cycles per unit of time, and the power density there by Welch's method."""
    from scipy.signal import welch

    frequencies, power = welch(y, 1 / dt, nperseg=min(segment or segment_length(len(y)), len(y)))
    return frequencies[1:], power[1:]


def segment_length(samples: int) -> int:
    """The default `segment` of `spectrum`. Spectra to be compared should share one."""
    return min(samples, max(SHORTEST_SEGMENT, min(LONGEST_SEGMENT, samples // SEGMENTS)))


def histogram(y: Floats, edges: Floats) -> Floats:
    """The share of all samples that lies in each bin. What lies outside the edges is in none."""
    return np.histogram(y, edges)[0] / max(len(y), 1)


def cycles(x: Floats) -> float:
    """Roughly how often a series, or the liveliest column of a table, swings to and fro."""
    counts = [0]
    for column in x.reshape(len(x), -1).T:
        if len(y := column[np.isfinite(column)]):
            offsets = y - y.mean()
            counts.append(int(np.count_nonzero(np.diff(offsets[np.abs(offsets) > SWING * y.std()] > 0))))
    return max(counts) / 2
