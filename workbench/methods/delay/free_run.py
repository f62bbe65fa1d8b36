"""Run latent equations freely, and compare the result with the signal.

Equations can fit every short window and still escape, come to rest or fall into a cycle.
"""

from dataclasses import dataclass

import numpy as np

from workbench.arrays import Floats
from workbench.data.dataset import Dataset
from workbench.dynamics.equations import Equations

ALIKE, CYCLES, UNLIKE, COLLAPSES, ESCAPES = range(5)  # how a run went, from best to worst
DURATION, STEP = 6_000.0, 0.2  # in T: about a thousand oscillations
STARTS = 3
ESCAPE = 3.0  # times the signal's farthest excursion
AT_REST = 0.1  # of the signal's sd
FOLLOWS = 0.3  # of sd: a run that misses the whole record by less reproduces it outright
SPREAD_MISS, SHAPE_MISS, RATE_MISS = 0.15, 0.2, 0.3  # least misses that count, in log sd, sd and log rate
REPEATS, IRREGULAR = 0.99, 0.95  # correlation of a series with its best later copy
HYSTERESIS = 0.25  # of sd: a reversal must clear the mean by this much
QUANTILES = np.linspace(0.01, 0.99, 50)


@dataclass(frozen=True)
class FreeRun:
    """`faults` is one of the outcomes above, and `note` says it in words."""

    faults: int
    note: str


def run_freely(
    equations: Equations,
    landmarks: Floats,
    signal: Dataset,
    mean: Floats,
    spread: Floats | float = 1.0,
    time: float = 1.0,
) -> FreeRun:
    """Test equations against a standardised signal. `mean`, `spread` and `time` are its units in theirs.

    The first landmark should be an early state, so that a signal that dies away or grows can be followed.
    """
    y, channels = signal.x, signal.x.shape[1]
    far = ESCAPE * np.abs(y).max(axis=0)

    def run(start: Floats, duration: float) -> tuple[Floats, bool]:
        t = time * np.arange(0, duration, STEP)
        path = equations.simulate(start, t, tolerance=1e-7, max_steps=10 * len(t) + 1_000)
        seen = (path.x[:, :channels] - mean) / spread
        return seen, path.completed and bool((np.abs(seen) <= far).all())

    longest = y[max(signal.runs, key=lambda rows: rows.stop - rows.start)]
    length = min(len(y) * signal.step, DURATION / 4)
    if _is_transient(longest):
        seen, bounded = run(landmarks[0], min(len(longest) * signal.step, DURATION))
        if not bounded:
            return FreeRun(ESCAPES, "Run freely, the model escapes before the record ends.")
        ends = [series[len(series) * 3 // 4 :].std(axis=0) for series in (seen, longest)]
        if np.abs(ends[0] - ends[1]).max() > FOLLOWS * max(ends[1].max(), AT_REST):
            return FreeRun(UNLIKE, "Run freely, the model does not grow or die away as the signal does.")
        return FreeRun(ALIKE, "Run freely, the model grows or dies away as the signal does.")

    runs = []
    for start in landmarks[np.linspace(0, len(landmarks) - 1, STARTS + 2).astype(int)[1:-1]]:
        seen, bounded = run(start, DURATION)
        if not bounded:
            return FreeRun(
                ESCAPES, "Run freely, the model escapes: it leaves the range of the signal for good."
            )
        runs.append(seen[len(seen) // 4 :])
    if min(seen[-len(seen) // 3 :].std(axis=0).max() for seen in runs) < AT_REST:
        return FreeRun(COLLAPSES, "Run freely, the model collapses to rest, while the signal keeps moving.")

    # Stretches of the run as long as the record show how far its statistics stray by chance.
    pieces = [
        piece for seen in runs for piece in np.array_split(seen, max(1, int(len(seen) * STEP / length)))
    ]
    table = np.array([_statistics(piece, STEP) for piece in pieces])
    usual = np.median(table, axis=0)
    misses = np.array([_misses(row, usual) for row in (_statistics(y, signal.step), *table)])
    limits = np.maximum((SPREAD_MISS, SHAPE_MISS, RATE_MISS), 1.25 * misses[1:].max(axis=0))
    found = [
        fault
        for fault, missed in zip(
            ("spread", "distribution", "rate of reversals"), misses[0] > limits, strict=True
        )
        if missed
    ]
    if (
        max(_repetition(seen[-len(seen) // 3 :, 0], STEP) for seen in runs) > REPEATS
        and _repetition(longest[:, 0], signal.step) < IRREGULAR
    ):
        return FreeRun(
            UNLIKE if found else CYCLES,
            "Run freely, the model settles into a repeating cycle: it does not reproduce the signal's irregular "
            "swings and reversals.",
        )
    if found:
        return FreeRun(
            UNLIKE,
            f"Run freely, the model stays bounded but does not reproduce the signal's {' or '.join(found)}.",
        )
    return FreeRun(
        0,
        "Run freely, the model stays bounded, with the signal's spread, distribution and rate of reversals.",
    )


def _is_transient(y: Floats) -> bool:
    """Whether the swings shrink or grow steadily over the record."""
    sizes = np.array([part.std(axis=0).max() for part in np.array_split(y, 4)])
    steps = np.diff(sizes) / sizes.max()
    return bool(((steps < 0.02).all() or (steps > -0.02).all()) and sizes.min() < 0.75 * sizes.max())


def _statistics(y: Floats, step: float) -> Floats:
    """For each channel: log sd, log of the rate of crossing the signal's mean, then quantiles."""
    sides = [np.sign(column[np.abs(column) > HYSTERESIS]) for column in y.T]
    crossings = np.array([np.count_nonzero(np.diff(side)) for side in sides])
    rates = np.log((crossings + 1) / (len(y) * step))
    return np.vstack([np.log(y.std(axis=0) + 1e-9), rates, np.quantile(y, QUANTILES, axis=0)])


def _misses(statistics: Floats, usual: Floats) -> tuple[float, float, float]:
    gaps = np.abs(statistics - usual)
    return gaps[0].max(), gaps[2:].mean(axis=0).max(), gaps[1].max()


def _repetition(y: Floats, step: float) -> float:
    """The highest correlation of a series with a copy of itself from 4 T to half its length later."""
    y = (y - y.mean())[: round(DURATION / step)]
    lags = np.arange(round(4 / step), len(y) // 2)
    products = np.fft.irfft(np.abs(np.fft.rfft(y, 2 * len(y))) ** 2)[lags]
    energy = np.cumsum(y**2)
    return float(
        (products / np.sqrt(energy[-1 - lags] * (energy[-1] - energy[lags - 1]) + 1e-300)).max(initial=0.0)
    )
