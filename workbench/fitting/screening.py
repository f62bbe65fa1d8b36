"""Outliers too small to show against the curve through their neighbours, found against a fitted model."""

from dataclasses import replace

import numpy as np

from workbench.fitting.observations import OUTLIER, Observations
from workbench.fitting.track import SYSTEMATIC, Track
from workbench.fitting.tracking import Tracker
from workbench.fitting.windows import fit_starts

ROUNDS = 4  # each fit is closer than the last, and shows smaller outliers
NEIGHBOURHOOD = 7  # its median survives three outliers in a row
MOST = 0.3  # share of the values: any more are not outliers but the rule


def screened(tracker: Tracker, track: Track) -> tuple[Tracker, Track]:
    """The fit without its outliers, if that leaves nothing but noise. Otherwise the fit as it was.

    The condition keeps a misfit that comes in bursts from being explained away.
    """
    if not track.loud or track.inflation >= SYSTEMATIC or tracker.tiling.length < 2:
        return tracker, track
    cleaner, closer = tracker, track
    for _ in range(ROUNDS):
        observations = _without_outliers(cleaner, closer)
        if not (1 - MOST) * tracker.observations.count < observations.count < cleaner.observations.count:
            break
        cleaner = Tracker(observations, closer.equations, tracker.on_step)
        closer = cleaner.fit(closer.equations, closer.free, closer, iterations=4)
        if closer.at_noise:
            return cleaner, closer
    return tracker, track


def _without_outliers(tracker: Tracker, track: Track) -> Observations:
    from scipy.ndimage import median_filter

    observations, tiling = tracker.observations, tracker.tiling
    data, fitted = observations.data, np.empty(observations.data.x.shape)
    paths = fit_starts(track.equations, tiling.windows, track.starts, 0).paths
    fitted[tiling.windows.rows] = paths[:, :, : tiling.measured]
    residuals = np.where(np.isfinite(observations.noise) & np.isfinite(fitted), data.x - fitted, 0.0)
    kinks = residuals - median_filter(residuals, (NEIGHBOURHOOD, 1), mode="mirror")
    limit = OUTLIER * np.maximum(observations.noise, np.median(np.abs(kinks), axis=0))
    found = np.minimum(np.abs(residuals), np.abs(kinks)) > limit
    return replace(
        observations,
        data=data.replace(x=np.where(found, fitted, data.x)),
        noise=np.where(found, np.inf, observations.noise),
        outliers=observations.outliers + int(found.sum()),
    )
