"""Do the equations predict? Free runs from many fitted states, against what was measured next."""

from dataclasses import dataclass

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.fitting.tiling import ESCAPE
from workbench.fitting.track import Track
from workbench.fitting.tracking import Tracker
from workbench.fitting.windows import fit_starts

LEAD = 2.0  # paces over which skill is measured: about a third of a period
SKILL_STARTS, HORIZON_STARTS = 200, 16
LONGEST = 3_000  # samples that a forecast is followed for
LOST = 0.4  # standard deviations of error at which a forecast no longer follows the data
WILD = 3.0  # standard deviations: no error counts for more, so one blow-up cannot outweigh the rest
NO_SKILL = 0.2  # what a smooth random signal yields to a fit
FAINT = 0.2  # of the noise's variance: a smaller change is no change


@dataclass(frozen=True)
class Forecast:
    """How well free runs follow a record.

    Attributes
    ----------
    skill
        The share of the coming change that is predicted, beyond guessing no change or the mean.
    unpredicted
        The variables that clearly change, with next to no skill of their own.
    still
        Whether there was no change to predict.
    horizon, outlasts
        The median time for which a run follows the data, and whether most do so to the end of the test.
    escapes
        Whether most long runs leave the data far behind for good.
    """

    skill: float
    unpredicted: tuple[str, ...]
    still: bool
    horizon: float
    outlasts: bool
    escapes: bool


def forecast(tracker: Tracker, track: Track) -> Forecast:
    return Forecast(*_skill(tracker, track), *_horizon(tracker, track))


def _skill(tracker: Tracker, track: Track) -> tuple[float, tuple[str, ...], bool]:
    observations = tracker.observations
    data, spread, lead = observations.data, observations.spread, max(2, round(LEAD * observations.pace))
    rows, errors, starts = _free_runs(tracker, track, SKILL_STARTS, 1 + lead)
    known = np.isfinite(observations.noise[rows]) & (np.diff(rows, prepend=rows[:, :1]) > 0)[:, :, None]
    counts = known.sum(axis=(0, 1)).clip(min=1)

    def mean_square(values: Floats, cap: Floats | float = np.inf) -> Floats:
        return np.where(known, np.minimum(np.abs(values), cap) ** 2, 0.0).sum(axis=(0, 1)) / counts

    unchanged, average = ((data.x[rows] - guess) / spread for guess in (starts[:, None], data.x.mean(axis=0)))
    naive = np.minimum(mean_square(unchanged), mean_square(average))
    gain = naive - mean_square(errors, np.maximum(WILD, np.abs(unchanged)))
    noise = mean_square(observations.noise[rows] / spread) * np.minimum(track.noise, 1.0)
    change, least = (naive - noise).sum(), FAINT * noise.sum() + np.finfo(float).tiny
    clear = naive - noise > np.maximum(noise, FAINT * change / len(naive))
    unpredicted = np.array(data.names)[clear & (gain < NO_SKILL * (naive - noise))]
    return min(float(gain.sum() / max(change, least)), 1.0), tuple(unpredicted.tolist()), bool(change < least)


def _horizon(tracker: Tracker, track: Track) -> tuple[float, bool, bool]:
    observations = tracker.observations
    rows, errors, _ = _free_runs(tracker, track, HORIZON_STARTS, LONGEST)
    # Means over a window's length let the forecast be told from the noise.
    length = min(tracker.tiling.length, rows.shape[1])
    means = np.lib.stride_tricks.sliding_window_view(errors, length, axis=1).mean(axis=3)
    noise = (
        np.where(np.isfinite(observations.noise), observations.noise, observations.level)
        / observations.spread
    )
    chance = 4 * np.minimum(noise[rows[:, length - 1 :]], 0.5) / np.sqrt(length)
    lost = (np.abs(means) > LOST + chance).any(axis=2)
    last = np.where(lost.any(axis=1), lost.argmax(axis=1), rows.shape[1] - 1)
    times = observations.data.t[rows[np.arange(len(rows)), last]] - observations.data.t[rows[:, 0]]
    gone = (np.abs(errors[:, -1]) >= ESCAPE).any(axis=1)
    return float(np.median(times)), bool(lost.any(axis=1).mean() < 0.5), bool(gone.mean() > 0.5)


def _free_runs(tracker: Tracker, track: Track, count: int, length: int) -> tuple[Ints, Floats, Floats]:
    """Rows, errors in standard deviations, and measured starting states, for runs spread over the record."""
    observations, tiling = tracker.observations, tracker.tiling
    windows = tiling.windows.at(tiling.windows.first, length)
    roomy = np.flatnonzero(windows.lengths >= min(np.median(windows.lengths), 0.75 * windows.lengths.max()))
    picked = roomy[np.unique(np.linspace(0, len(roomy) - 1, count).astype(int))]
    windows = windows.at(windows.first[picked], length)
    paths = fit_starts(track.equations, windows, track.starts[picked], 0).paths[:, :, : tiling.measured]
    with np.errstate(all="ignore"):
        errors = np.nan_to_num((paths - observations.data.x[windows.rows]) / observations.spread, nan=ESCAPE)
    return windows.rows, errors.clip(-ESCAPE, ESCAPE), track.starts[picked, : tiling.measured]
