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
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.arrays import Bools, Floats
from workbench.dynamics.equations import Equations
from workbench.fitting import kalman
from workbench.fitting.observations import NOISE_FLOOR, Observations
from workbench.fitting.regression import factor
from workbench.fitting.velocity import with_velocities
from workbench.fitting.windows import Windows, fit_starts, jacobians

WINDOW = 0.4  # paces: short enough that window means still show every turn
FEWEST_WINDOWS, FEWEST_PER_RUN, LONGEST_WINDOW = 100, 4, 32
MEMORY = 30.0  # paces, about five periods: the least drift lets the fit forget over this long
FIRST_DRIFT = 0.03  # of the spread in one pace
SUBSTEP_BUDGET, MOST_SUBSTEPS = 100_000, 64  # Runge-Kutta steps in all, and between two samples
CHUNK_VALUES = 150_000  # sensitivities held at a time, so that they stay in the processor's cache
ESCAPE = 30.0  # spreads: a window that moves so far is lost
LOST_COST = 25.0  # what a lost window adds to the deviance for each variable
SETTLED = 0.5  # change of deviance at which iteration stops
RIDGE = 1e-13  # keeps the step defined when terms are dependent
CHANCE = 14.0  # deviance that drift gains by chance about once in a thousand fits
SYSTEMATIC = 2.0  # inflation from which the innovations are a misfit, not chance
MISFIT_ROWS = 60  # a systematic misfit counts as this many values, so a term must cut it by about a fifth
POLISH_ROWS, SLIGHT = (
    20,
    0.01,
)  # once it strays less than this, a model is lengthened only to halve its misfit
LOUDER = 1.3  # times the noise's variance, plus sampling error: residuals within it are that noise


@dataclass(frozen=True, eq=False)
class Track:
    """Equations fitted to a record.

    Attributes
    ----------
    free
        The coefficients that were estimated. With the constants that they use, these are the parameters.
    starts
        The state at the start of each window.
    noise, drift
        Variances: of each variable's noise, as a multiple of the first estimate, and of each state's
        drift in one window.
    deviance
        −2 log likelihood, up to a constant.
    innovations
        One-step prediction errors over their standard deviations, (windows, variables).
    scatter
        The variance of the residuals within windows, as a multiple of the noise's first estimate.
    drift_gain
        How much lower the deviance is than it would be without drift.
    stray
        The largest drift over one pace, as a share of its state's spread.
    covariance
        Of the parameters, if the innovations are independent.
    """

    equations: Equations
    free: Bools
    starts: Floats
    noise: Floats
    drift: Floats
    deviance: float
    innovations: Floats
    scatter: Floats
    drift_gain: float
    stray: float
    covariance: Floats

    @cached_property
    def inflation(self) -> float:
        """How many windows' innovations count as one independent value: 1 if they are white."""
        values = self.innovations.clip(-3, 3)
        count, lags = len(values), min(20, len(values) // 5)
        power = np.maximum(
            (values**2).sum(axis=0), count / 2
        )  # what lies below the noise floor is no pattern
        correlations = np.array([(values[k:] * values[:-k]).sum(axis=0) / power for k in range(1, lags + 1)])
        excess = (correlations**2 - 2 / count).sum(axis=0)
        return 1 + 2 * max(0.0, float(np.max(excess, initial=0.0)))

    @property
    def drifts(self) -> bool:
        """Whether the data stray from the equations by more than chance."""
        return self.drift_gain > CHANCE

    @property
    def loud(self) -> bool:
        """Whether the residuals are larger, or smoother, than the noise between samples."""
        return max(*self.noise, *self.scatter) > LOUDER + 6 / np.sqrt(len(self.innovations))

    @property
    def systematic(self) -> bool:
        """Whether what is left is a pattern, and not noise or random kicks."""
        return self.inflation >= SYSTEMATIC or (self.drifts and self.loud)

    @property
    def at_noise(self) -> bool:
        """Whether nothing but white noise, of the size that the samples show, is left."""
        return not (self.drifts or self.loud or self.systematic)

    @property
    def temper(self) -> float:
        """What a gain in deviance must be divided by to count as evidence.

        Real data obey no model exactly, so in a long record every term gains something. Where the misfit
        is systematic, a term must remove a fair share of it, however many samples there are.
        """
        if not self.systematic:
            return self.inflation
        return max(
            self.inflation, len(self.innovations) / (POLISH_ROWS if self.stray < SLIGHT else MISFIT_ROWS)
        )

    @property
    def deviations(self) -> Floats:
        """The standard error of each parameter."""
        return np.sqrt(self.inflation * np.abs(np.diag(self.covariance)))


@dataclass(frozen=True, eq=False)
class Linear:
    """The likelihood near a track, as a regression: the deviance is ‖triangle @ (parameters, −1)‖².

    The columns are the `entries` in row-major order, then the constants in use, then the target.
    """

    track: Track
    entries: Bools
    triangle: Floats
    rows: int
    misfit: float

    def solve(self, free: Bools) -> Equations:
        """The best equations, to first order, in which only these entries are not zero."""
        columns = np.ones(self.triangle.shape[1] - 1, dtype=bool)
        columns[: self.entries.sum()] = free[self.entries]
        regression = (
            factor(self.triangle[:, :-1][:, columns], self.triangle[:, -1:]) if columns.any() else None
        )
        table = np.where(self.entries, 0.0, self.track.equations.coefficients)
        if regression:
            table[free] = regression.solve(0, np.arange(columns.sum()))[: free.sum()]
        return self.track.equations.with_coefficients(table)


class Tracker:
    """Fits equations to one record. `equations` is a first model, which sets the step of the integrator.

    States beyond the measured ones are their velocities. `on_step` is called often, and may raise.
    """

    def __init__(
        self, observations: Observations, equations: Equations, on_step: Callable[[], None] = lambda: None
    ) -> None:
        data, self.observations, self.on_step = observations.data, observations, on_step
        longest = max(run.stop - run.start for run in data.runs)
        limits = (
            WINDOW * observations.pace,
            len(data) / FEWEST_WINDOWS,
            longest / FEWEST_PER_RUN,
            LONGEST_WINDOW,
        )
        self.length = length = max(1, int(min(limits)))
        self.windows = windows = Windows.of(data).tiled(length + 1, length, shortest=1)
        self.fresh = np.isin(windows.first, [run.start for run in data.runs])
        ends = windows.first + windows.lengths - 1
        self._durations = (data.t[ends] - data.t[windows.first]) / (length * data.step)

        # A window's last sample is the next one's first, and counts there.
        inside = np.arange(windows.rows.shape[1]) < np.minimum(windows.lengths, length)[:, None]
        self._values = data.x[windows.rows]
        self._weights = inside[:, :, None] / observations.noise[windows.rows] ** 2
        totals = self._weights.sum(axis=1)
        self._shares = self._weights / np.where(totals > 0, totals, 1.0)[:, None]
        self._variances = np.divide(1.0, totals, out=np.full(totals.shape, np.inf), where=totals > 0)

        self.measured, self.work = len(data.names), 0
        self.guess = self._first_states(len(equations.names) > self.measured)
        per_state = np.repeat([1.0, 1 / observations.time_scale], self.measured)[: len(equations.names)]
        self.sizes = np.resize(observations.spread, len(per_state)) * per_state
        self._quietest = (NOISE_FLOOR * observations.spread / observations.level) ** 2
        self._wander = (np.resize(observations.level, len(per_state)) * per_state) ** 2 / length
        self._wander /= (MEMORY * observations.pace / length) ** 2
        self._truncation = self._choose_step(equations)

    def fit(
        self, equations: Equations, free: Bools, near: Track | None = None, iterations: int = 10
    ) -> Track:
        """Gauss-Newton on the `free` coefficients, their constants and every start, from a track `near` by."""
        if near:
            starts, noise, drift = near.starts, near.noise, near.drift
        else:
            starts, noise = self.guess, np.ones(self.measured)
            drift = (FIRST_DRIFT * self.sizes) ** 2 * self.length / self.observations.pace
        best, origin, share = None, (equations, starts), 1.0
        for _ in range(iterations):
            track, step, corrections, promised = self._examine(equations, free, starts, noise, drift)
            if best is None or track.deviance < best.deviance + SETTLED * best.inflation:
                settled = best is not None and best.deviance - track.deviance < SETTLED * track.inflation
                best, origin, share, noise, drift = track, (step, corrections), 1.0, track.noise, track.drift
                if settled or (promised < SETTLED / 2 and self._is_small(corrections, track)):
                    break
            elif (share := share / 3) < 0.1:
                break
            equations, starts = self._moved(best, *origin, share)
        equations, starts = self._moved(best, *origin, 1.0 if share == 1 and promised < 4 * SETTLED else 0.0)
        return replace(best, equations=equations, starts=starts)

    def linearise(
        self, track: Track, entries: Bools, tightenings: tuple[float, ...] = (1.0,)
    ) -> list[Linear]:
        """The regression on these entries, present or not, with the drift divided by each tightening."""
        entries = entries | track.free
        chain, lost, _ = self._chain(track.equations, entries, track.starts)
        values = _parameters(track.equations, entries, constants_in_use(track.equations, entries))
        results = []
        for tightening in tightenings:
            drift = np.maximum(track.drift / tightening, self._least_drift(track.noise))
            filtered = kalman.whiten(chain, self._spreads(track.noise, drift, lost))
            rows = filtered.rows.reshape(-1, len(values) + 1)
            regression = factor(rows[:, :-1], -rows[:, -1:])
            triangle = np.zeros((len(values) + 1,) * 2)
            triangle[:-1, :-1] = regression.triangle * regression.scale
            triangle[:, -1] = np.append(regression.projected, np.sqrt(regression.unexplained))
            triangle[:, -1] += triangle[:, :-1] @ values
            count = int(np.isfinite(filtered.totals).sum() - self.fresh.sum() * len(self.sizes))
            results.append(Linear(track, entries, triangle, max(count, 1), float(regression.total[0])))
        return results

    def paths(self, track: Track) -> Floats:
        """Every state at every row of the record."""
        states = np.empty((len(self.observations.data), len(self.sizes)))
        states[self.windows.rows] = fit_starts(track.equations, self.windows, track.starts, 0).paths
        states[self.windows.first] = track.starts
        return states

    def _first_states(self, second_order: bool) -> Floats:
        data, first = self.observations.data, self.windows.first
        if second_order:
            return with_velocities(data).x[first]
        means = (self._shares * self._values).sum(axis=1)
        between = (means + np.roll(means, 1, axis=0)) / 2
        known = np.isfinite(self._variances + np.roll(self._variances, 1, axis=0)) & ~self.fresh[:, None]
        noisy = self.observations.level > 0.1 * WINDOW * self.observations.spread
        return np.where(known & noisy & (self.length > 1), between, data.x[first])

    def _choose_step(self, equations: Equations) -> Floats:
        """Halve the step until its error cannot pass for evidence. Returns the drift that covers what is left."""
        step, count = self.observations.data.step, len(self.windows)
        picked = np.arange(0, count, 1 + count // 2_000)
        allowed = np.maximum(self._wander, (NOISE_FLOOR * self.sizes) ** 2)

        def ends(substeps: int) -> Floats:
            record = self.windows.record._replace(longest_step=1.01 * step / substeps)
            self.windows = replace(self.windows, record=record)
            some = self.windows.at(self.windows.first[picked], self.length + 1)
            return fit_starts(equations, some, self.guess[picked], 0).paths[:, -1]

        most, substeps, coarse = (
            min(MOST_SUBSTEPS, max(4, SUBSTEP_BUDGET // (count * self.length))),
            1,
            ends(1),
        )
        while True:
            fine = ends(2 * substeps)
            with np.errstate(all="ignore"):
                errors = np.nan_to_num(np.minimum(np.abs(fine - coarse), self.sizes), nan=0.0)
            drift = len(picked) * (errors**2).mean(axis=0)
            if 2 * substeps > most or ((drift <= allowed).all() and np.isfinite(coarse).mean() > 0.9):
                break
            substeps, coarse = 2 * substeps, fine
        ends(substeps)
        return np.minimum(drift, 100 * allowed)

    def _chain(
        self, equations: Equations, entries: Bools, starts: Floats
    ) -> tuple[kalman.Chain, Bools, Floats]:
        """The linearised windows, which of them were lost, and the scatter of the residuals within them."""
        self.on_step()
        windows, measured, states = self.windows, self.measured, len(self.sizes)
        constants = constants_in_use(equations, entries)
        width, count = states + int(entries.sum()) + len(constants) + 1, len(windows)
        self.work += self._values.shape[0] * self._values.shape[1] * states * width
        seen, moved = np.empty((count, measured, width)), np.empty((count, states, width))
        residuals = np.empty(self._values.shape)
        chunk = 16 * max(4, CHUNK_VALUES // (16 * width * states * (self.length + 1)))
        with np.errstate(all="ignore"):
            for begin in range(0, count, chunk):
                part = slice(begin, begin + chunk)
                some = replace(windows, first=windows.first[part], lengths=windows.lengths[part])
                paths, slopes = jacobians(equations, some, starts[part], entries, constants)
                last, longest = (np.arange(len(some)), some.lengths - 1), paths.shape[1]
                moved[part, :, :-1], moved[part, :, -1] = slopes[last], paths[last]
                shares = self._shares[part, :longest].transpose(0, 2, 1)[:, :, None]
                seen[part, :, :-1] = (shares @ slopes[:, :, :measured].transpose(0, 2, 1, 3))[:, :, 0]
                residuals[part] = 0.0
                residuals[part, :longest] = paths[:, :, :measured] - self._values[part, :longest]
            lost = ~(np.abs(moved[:, :, -1] - starts) < ESCAPE * self.sizes).all(axis=1)
            lost |= ~np.isfinite(moved.sum(axis=(1, 2)))
        seen[lost], moved[lost], residuals[lost] = 0.0, 0.0, 0.0
        seen[:, :, -1] = (self._shares * residuals).sum(axis=1)
        moved[:-1, :, -1] -= starts[1:]

        spare = ((self._weights > 0).sum(axis=1) - 1).clip(min=0).sum(axis=0)
        scatter = (self._weights * (residuals - seen[:, None, :, -1]) ** 2).sum(axis=(0, 1)) / spare.clip(
            min=1
        )
        return kalman.Chain(seen, moved, self.fresh | np.roll(lost, 1)), lost, scatter

    def _least_drift(self, noise: Floats) -> Floats:
        return self._wander * np.resize(noise, len(self.sizes)) + self._truncation

    def _spreads(self, noise: Floats, drift: Floats, lost: Bools) -> kalman.Variances:
        variances = self._variances * noise
        variances[lost] = np.inf
        # A fresh start is all but unknown. Its variance is bounded only to keep the filter's digits.
        known = (
            self._wander
            * np.resize(noise, len(self.sizes))
            * (MEMORY * self.observations.pace / self.length) ** 2
        )
        return kalman.Variances(
            variances, self._durations[:, None] * drift, np.minimum(1e8 * (known + drift), 25 * self.sizes**2)
        )

    def _examine(
        self, equations: Equations, free: Bools, starts: Floats, noise: Floats, drift: Floats
    ) -> tuple[Track, Floats, Floats, float]:
        """The track as it stands, the Gauss-Newton step for parameters and for starts, and what it promises."""
        chain, lost, scatter = self._chain(equations, free, starts)
        lowest = np.maximum(self._quietest, np.minimum(scatter, 0.9))
        scales, strides, signs = np.append(noise, drift), np.full(len(noise) + len(drift), 1.0), 0.0
        for remaining in reversed(range(12)):
            noise = np.maximum(scales[: self.measured], lowest)
            drift = scales[self.measured :].clip(
                self._least_drift(noise), np.maximum(self.sizes**2, self._least_drift(noise))
            )
            spreads = self._spreads(noise, drift, lost)
            filtered = kalman.whiten(chain, spreads)
            step, covariance, deviance, promised = self._solve(filtered, spreads)
            weights = np.append(step, 1.0)
            _, *ratios = kalman.smooth(
                chain, spreads, filtered._replace(rows=(filtered.rows @ weights)[:, :, None])
            )
            # Each variance moves by its ratio (MacKay's rule), in strides that double while it keeps its direction.
            moves = np.log(np.concatenate(ratios).clip(1e-8, 1e8))
            pinned = np.append(noise <= lowest, drift <= self._least_drift(noise)) & (moves < 0)
            moves[pinned] = 0.0
            if not remaining or np.abs(moves).max() < 0.03:
                break
            strides = np.where(moves * signs > 0, 2 * strides, np.maximum(strides / 3, 1.0))
            scales, signs = (
                np.append(noise, drift) * np.exp((moves * strides).clip(-5, np.maximum(moves, 3))),
                moves,
            )

        states = len(self.sizes)
        folded = [
            np.concatenate([part[..., :states], (part[..., states:] @ weights)[..., None]], axis=2)
            for part in chain[:2]
        ]
        single = kalman.Chain(*folded, chain.fresh)
        filtered = kalman.whiten(single, spreads)
        corrections = kalman.smooth(single, spreads, filtered)[0]
        corrections[lost] = (self.guess - starts)[lost]
        gain = 0.0
        if (drift > self._least_drift(noise)).any():
            tight = self._spreads(noise, self._least_drift(noise), lost)
            gain = self._solve(kalman.whiten(chain, tight), tight)[2] - deviance
        deviance += promised + LOST_COST * self.measured * lost.sum()
        stray = float(np.sqrt((drift / self.sizes**2).max() * self.observations.pace / self.length))
        track = Track(
            equations,
            free,
            starts,
            noise,
            drift,
            deviance,
            filtered.rows[:, :, 0],
            scatter,
            gain,
            stray,
            covariance,
        )
        return track, step, corrections, promised

    def _solve(
        self, filtered: kalman.Filtered, spreads: kalman.Variances
    ) -> tuple[Floats, Floats, float, float]:
        """The best step, its covariance, the deviance after it, and what it gains."""
        rows = filtered.rows.reshape(-1, filtered.rows.shape[2])
        gram = rows.T @ rows
        unit = 1 / np.sqrt(np.diag(gram)[:-1].clip(min=1e-150))
        scaled = gram[:-1, :-1] * unit * unit[:, None] + RIDGE * np.eye(len(unit))
        covariance = np.linalg.inv(scaled) * unit * unit[:, None]
        step = -covariance @ gram[:-1, -1]
        misfit = float(np.sum((rows @ np.append(step, 1.0)) ** 2))
        volume = np.log(filtered.totals / self.observations.spread**2)
        diffuse = self.fresh.sum() * np.log(spreads.start / self.sizes**2).sum()
        return (
            step,
            covariance,
            misfit + float(volume[np.isfinite(volume)].sum() - diffuse),
            gram[-1, -1] - misfit,
        )

    def _is_small(self, corrections: Floats, track: Track) -> bool:
        """Whether the square of these corrections, which the linearisation ignores, is lost in the drift."""
        ignored = np.mean((corrections / self.sizes) ** 4) * (self.length / self.observations.pace) ** 2
        return bool(len(corrections) * ignored < (track.drift / self.sizes**2).min())

    def _moved(
        self, track: Track, step: Floats, corrections: Floats, share: float
    ) -> tuple[Equations, Floats]:
        equations, count = track.equations, int(track.free.sum())
        table, constants = equations.coefficients.copy(), dict(equations.constants)
        table[track.free] += share * step[:count]
        for name, change in zip(constants_in_use(equations, track.free), step[count:], strict=True):
            constants[name] += share * change
        starts = (track.starts + share * corrections).clip(
            self.guess - 5 * self.sizes, self.guess + 5 * self.sizes
        )
        return replace(equations, coefficients=table, constants=constants), starts


def constants_in_use(equations: Equations, free: Bools) -> tuple[str, ...]:
    """The named constants in the terms that are present. If no coefficient is free, they are held too."""
    if not (equations.constants and free.any()):
        return ()
    used = {
        name
        for k in np.flatnonzero(equations.coefficients.any(axis=0))
        for name in equations.terms[k].symbols
    }
    return tuple(name for name in equations.constants if name in used)


def _parameters(equations: Equations, entries: Bools, constants: tuple[str, ...]) -> Floats:
    return np.append(equations.coefficients[entries], [equations.constants[name] for name in constants])
