"""Window fitting with consecutive windows tied together, which gives a model its likelihood.

The equations are simulated over short windows. Each window's mean is compared with the data's mean,
and its end with the next window's start:

    mean of the data = mean of the simulation + noise
    next start       = end of the simulation  + drift

The sizes of the noise and of the drift are estimated. Right equations need no drift, so their windows
join into one long trajectory, which pins the coefficients down however noisy the samples are. Wrong
equations need drift, and with it the simulation stays on the data instead of escaping.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.arrays import Bools, Floats
from workbench.dynamics.equations import Equations
from workbench.fitting import kalman
from workbench.fitting.observations import NOISE_FLOOR, Observations
from workbench.fitting.regression import factor
from workbench.fitting.subsets import augmented
from workbench.fitting.tiling import Tiling
from workbench.fitting.track import CHANCE, Linear, Track, constants_in_use

MOST_STATES = 30  # the filter's work grows as their cube, and takes about a minute here
FIRST_DRIFT = 0.03  # of the spread in one pace
LOST_COST = 25.0  # what a lost window adds to the deviance for each variable
SETTLED = 0.5  # change of deviance at which iteration stops
MISSES = 3  # steps in a row that may fail to improve on the best so far
RIDGE = 1e-13  # keeps the step defined when terms are dependent
TUNINGS, TUNED = 12, 0.03  # rounds of estimating the variances, and the relative change that ends them
QUIETER = 0.9  # the noise's variance falls below this share only if the residuals within windows do
UNKNOWN = 1e8  # a fresh start's variance over a known one's: more would cost the filter its digits
FARTHEST = 5.0  # spreads that a start may lie from the data


class Step(NamedTuple):
    """A Gauss-Newton step, with the deviance that it leads to and what it gains."""

    parameters: Floats
    covariance: Floats
    deviance: float
    gain: float


class Tracker:
    """Fits equations to one record. `on_step` is called often, and may raise to stop the work."""

    def __init__(
        self, observations: Observations, equations: Equations, on_step: Callable[[], None] | None = None
    ) -> None:
        self.observations, self.on_step = observations, on_step
        self.tiling = Tiling(observations, equations)

    def fit(
        self, equations: Equations, free: Bools, near: Track | None = None, iterations: int = 10
    ) -> Track:
        """Gauss-Newton on the `free` coefficients, their constants and every start, from a track nearby."""
        tiling = self.tiling
        if near:
            starts, noise, drift = near.starts, near.noise, near.drift
        else:
            starts, noise = tiling.guess, np.ones(tiling.measured)
            drift = (FIRST_DRIFT * tiling.sizes) ** 2 * tiling.length / self.observations.pace
        current = lowest = self._examine(equations, free, starts, noise, drift)
        share, misses = 1.0, 0
        for _ in range(iterations - 1):
            track, step, corrections = current
            slack = SETTLED * track.inflation
            if step.gain < SETTLED / 2 and self._is_small(corrections, track):
                break
            equations, starts = self._moved(track, share * step.parameters, share * corrections)
            trial = self._examine(equations, free, starts, track.noise, track.drift)
            # With little drift, a good step can look bad until the next has mended its second-order error.
            current, share = (
                (trial, 1.0) if trial[1].deviance < track.deviance + slack else (current, share / 3)
            )
            fall = lowest[0].deviance - trial[0].deviance
            lowest, misses = (trial, 0) if fall > -slack else (lowest, misses + 1)
            if abs(fall) < slack or misses == MISSES:
                break
        best, step, corrections = lowest
        if step.gain > 4 * SETTLED:
            return best
        equations, starts = self._moved(best, step.parameters, corrections)
        return replace(best, equations=equations, starts=starts)

    def linearise(
        self, track: Track, entries: Bools, tightenings: tuple[float, ...] = (1.0,)
    ) -> list[Linear]:
        """The regression on these entries, present or not, with the drift divided by each tightening."""
        equations, entries, tiling = track.equations, entries | track.free, self.tiling
        chain, lost, _ = self._chain(equations, entries, track.starts)
        constants = [equations.constants[name] for name in constants_in_use(equations, entries)]
        values, results = np.append(equations.coefficients[entries], constants), []
        for tightening in tightenings:
            drift = np.maximum(track.drift / tightening, tiling.least_drift(track.noise))
            filtered = kalman.whiten(chain, self._variances(track.noise, drift, lost))
            rows = filtered.rows.reshape(-1, len(values) + 1)
            regression = factor(rows[:, :-1], -rows[:, -1:])
            triangle = augmented(regression)
            triangle[:, -1] += triangle[:, :-1] @ values
            count = int(np.isfinite(filtered.totals).sum() - tiling.fresh.sum() * len(tiling.sizes))
            results.append(Linear(track, entries, triangle, max(count, 1), float(regression.total[0])))
        return results

    def _chain(
        self, equations: Equations, entries: Bools, starts: Floats
    ) -> tuple[kalman.Chain, Bools, Floats]:
        if self.on_step:
            self.on_step()
        return self.tiling.chain(equations, entries, starts)

    def _variances(self, noise: Floats, drift: Floats, lost: Bools) -> kalman.Variances:
        tiling = self.tiling
        start = np.minimum(UNKNOWN * (tiling.blur(noise) + drift), (FARTHEST * tiling.sizes) ** 2)
        measured = np.where(lost[:, None], np.inf, tiling.variances * noise)
        return kalman.Variances(measured, tiling.durations * drift, start)

    def _examine(
        self, equations: Equations, free: Bools, starts: Floats, noise: Floats, drift: Floats
    ) -> tuple[Track, Step, Floats]:
        """The track as it stands, and the Gauss-Newton step for its parameters and for its starts."""
        tiling, observations = self.tiling, self.observations
        chain, lost, scatter = self._chain(equations, free, starts)
        floor = (NOISE_FLOOR * observations.spread / observations.level) ** 2
        noise, drift, step = self._tune(
            chain, lost, noise, drift, scatter.clip(floor, np.maximum(floor, QUIETER))
        )

        variances, single = self._variances(noise, drift, lost), chain.combined(step.parameters)
        filtered = kalman.whiten(single, variances)
        corrections = kalman.smooth(single, variances, filtered)[0]
        corrections[lost] = (tiling.guess - starts)[lost]
        drift_gain = self._drift_gain(chain, lost, noise, drift, step.deviance)
        track = Track(
            equations,
            free,
            starts,
            noise,
            drift,
            deviance=step.deviance + step.gain + LOST_COST * tiling.measured * lost.sum(),
            innovations=filtered.rows[:, :, 0],
            scatter=scatter,
            drift_gain=drift_gain + LOST_COST * lost.sum(),
            stray=float(np.sqrt((drift / tiling.sizes**2).max() * observations.pace / tiling.length)),
            covariance=step.covariance,
        )
        return track, step, corrections

    def _drift_gain(
        self, chain: kalman.Chain, lost: Bools, noise: Floats, drift: Floats, deviance: float
    ) -> float:
        """How much worse the fit is with the least drift."""
        gain = np.inf if (drift > self.tiling.least_drift(noise)).any() else 0.0
        # In short runs drift can stand in for some of the noise, which must then be given back.
        for louder in (noise, np.maximum(noise, 1.0)):
            if gain > CHANCE:
                tight = self._variances(louder, self.tiling.least_drift(noise), lost)
                gain = min(gain, self._step(kalman.whiten(chain, tight), tight).deviance - deviance)
        return gain

    def _tune(
        self, chain: kalman.Chain, lost: Bools, noise: Floats, drift: Floats, quietest: Floats
    ) -> tuple[Floats, Floats, Step]:
        """The likeliest noise and drift, with the step for the parameters under them.

        Each variance is scaled by MacKay's rule, in strides that double while it keeps its direction.
        """
        scales = np.append(noise, drift)
        strides, before = np.ones(len(scales)), np.zeros(len(scales))
        for _ in range(TUNINGS):
            noise = np.maximum(scales[: len(noise)], quietest)
            least = self.tiling.least_drift(noise)
            drift = np.maximum(np.minimum(scales[len(noise) :], self.tiling.sizes**2), least)
            variances = self._variances(noise, drift, lost)
            filtered = kalman.whiten(chain, variances)
            step = self._step(filtered, variances)
            residuals = filtered.rows @ np.append(step.parameters, 1.0)
            _, *ratios = kalman.smooth(chain, variances, filtered._replace(rows=residuals[:, :, None]))
            moves = np.log(np.nan_to_num(np.concatenate(ratios), nan=1.0).clip(1e-8, 1e8))
            moves[np.append(noise <= quietest, drift <= least) & (moves < 0)] = 0.0
            if np.abs(moves).max() < TUNED:
                break
            strides = np.where(moves * before > 0, 2 * strides, np.maximum(strides / 3, 1.0))
            scales, before = (
                np.append(noise, drift) * np.exp((moves * strides).clip(-5, moves.clip(min=3))),
                moves,
            )
        return noise, drift, step

    def _step(self, filtered: kalman.Filtered, variances: kalman.Variances) -> Step:
        rows = filtered.rows.reshape(-1, filtered.rows.shape[2])
        gram = rows.T @ rows
        unit = np.divide(1.0, np.sqrt(np.diag(gram)), out=np.zeros(len(gram)), where=np.diag(gram) > 0)[:-1]
        scaled = gram[:-1, :-1] * unit * unit[:, None] + RIDGE * np.eye(len(unit))
        covariance = np.linalg.inv(scaled) * unit * unit[:, None]
        parameters = -covariance @ gram[:-1, -1]
        misfit = float(np.sum((rows @ np.append(parameters, 1.0)) ** 2))
        volume = np.log(filtered.totals / self.observations.spread**2)
        # How vague a fresh start is taken to be must not count for or against a model.
        vagueness = self.tiling.fresh.sum() * np.log(variances.start / self.tiling.sizes**2).sum()
        deviance = misfit + float(volume[np.isfinite(volume)].sum() - vagueness)
        return Step(parameters, covariance, deviance, float(gram[-1, -1] - misfit))

    def _is_small(self, corrections: Floats, track: Track) -> bool:
        """Whether the square of these corrections, which the linearisation ignores, is lost in the drift."""
        sizes, share = self.tiling.sizes, self.tiling.length / self.observations.pace
        ignored = np.mean((corrections / sizes) ** 4) * share**2
        return bool(len(corrections) * ignored < (track.drift / sizes**2).min())

    def _moved(self, track: Track, step: Floats, corrections: Floats) -> tuple[Equations, Floats]:
        equations, count, tiling = track.equations, int(track.free.sum()), self.tiling
        table, constants = equations.coefficients.copy(), dict(equations.constants)
        table[track.free] += step[:count]
        for name, change in zip(constants_in_use(equations, track.free), step[count:], strict=True):
            constants[name] += change
        offsets = (track.starts + corrections - tiling.guess).clip(
            -FARTHEST * tiling.sizes, FARTHEST * tiling.sizes
        )
        return replace(equations, coefficients=table, constants=constants), tiling.guess + offsets
