"""Do the equations predict? Free runs from many fitted states, against what was measured next."""

from dataclasses import dataclass

import numpy as np

from workbench.arrays import Floats
from workbench.fitting.track import Track
from workbench.fitting.tracking import Tracker
from workbench.fitting.windows import fit_starts

LEAD = 2.0  # paces over which skill is measured: about a third of a period
SKILL_STARTS, HORIZON_STARTS = 200, 16
LONGEST = 3_000  # samples that a forecast is followed for
LOST = 0.4  # standard deviations of error at which a forecast no longer follows the data
WILD = 3.0  # standard deviations: no error counts for more, so one blow-up cannot outweigh the rest
FAINT = 0.2  # of the noise's variance: a smaller change is no change


@dataclass(frozen=True)
class Forecast:
    """`skill` is the share of the coming change that is predicted, beyond guessing no change or the mean.

    `horizon` is the median time for which a forecast follows the data, and `outlasts` says that most
    reached the end of what they were tested on. `still` says that there was no change to predict.
    """

    skill: float
    horizon: float
    outlasts: bool
    still: bool


def forecast(tracker: Tracker, track: Track) -> Forecast:
    observations = tracker.observations
    data, spread = observations.data, observations.spread
    rows, errors, starts = _free_runs(
        tracker, track, SKILL_STARTS, 1 + max(2, round(LEAD * observations.pace))
    )
    known = np.isfinite(observations.noise[rows]) & (np.diff(rows, prepend=rows[:, :1]) > 0)[:, :, None]

    def mean_square(values: Floats) -> Floats:
        return np.where(known, np.minimum(values**2, WILD**2), 0.0).sum(axis=(0, 1)) / known.sum(
            axis=(0, 1)
        ).clip(min=1)

    unchanged, average = ((data.x[rows] - guess) / spread for guess in (starts[:, None], data.x.mean(axis=0)))
    naive = np.minimum(mean_square(unchanged), mean_square(average))
    noise = mean_square(observations.noise[rows] / spread) * np.minimum(track.noise, 1.0)
    change, least = (naive - noise).sum(), FAINT * noise.sum() + np.finfo(float).tiny
    skill = (naive - mean_square(errors)).sum() / max(change, least)

    rows, errors, _ = _free_runs(tracker, track, HORIZON_STARTS, LONGEST)
    # Means over a window's length let the forecast be told from the noise.
    length = min(tracker.tiling.length, rows.shape[1])
    means = np.lib.stride_tricks.sliding_window_view(errors, length, axis=1).mean(axis=3)
    noise = np.where(np.isfinite(observations.noise), observations.noise, observations.level)[
        rows[:, length - 1 :]
    ]
    lost = (np.abs(means) > LOST + 4 * np.minimum(noise / spread, 0.5) / np.sqrt(length)).any(axis=2)
    last = np.where(lost.any(axis=1), lost.argmax(axis=1), rows.shape[1] - 1)
    times = data.t[rows[np.arange(len(rows)), last]] - data.t[rows[:, 0]]
    return Forecast(
        float(min(skill, 1.0)),
        float(np.median(times)),
        bool(lost.any(axis=1).mean() < 0.5),
        bool(change < least),
    )


def _free_runs(tracker: Tracker, track: Track, count: int, length: int) -> tuple[Floats, Floats, Floats]:
    """Rows, errors in standard deviations, and measured starting states, for runs spread over the record."""
    observations, measured = tracker.observations, tracker.tiling.measured
    windows = tracker.tiling.windows.at(tracker.tiling.windows.first, length)
    roomy = np.flatnonzero(windows.lengths >= min(np.median(windows.lengths), 0.75 * windows.lengths.max()))
    picked = roomy[np.unique(np.linspace(0, len(roomy) - 1, count).astype(int))]
    windows = windows.at(windows.first[picked], length)
    paths = fit_starts(track.equations, windows, track.starts[picked], 0).paths[:, :, :measured]
    with np.errstate(all="ignore"):
        errors = (paths - observations.data.x[windows.rows]) / observations.spread
    return windows.rows, np.nan_to_num(errors, nan=WILD).clip(-WILD, WILD), track.starts[picked, :measured]
