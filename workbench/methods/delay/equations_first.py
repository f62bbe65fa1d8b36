"""Train the equations on free latent states, and the networks afterwards.

1. Search for dense equations whose first states follow the signal over short windows (`search.py`).
2. Change the hidden coordinates and prune, until no shorter form is found (`pruning.py`).
3. Run the finalists freely, and polish the best on the whole signal.
4. Teach the encoder and decoder the states that the polish found.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from workbench.arrays import Floats
from workbench.errors import InputError
from workbench.fitting.windows import Fit, fit_starts, refine
from workbench.methods.delay.basis import apply
from workbench.methods.delay.evidence import Latent
from workbench.methods.delay.frame import Frame
from workbench.methods.delay.free_run import run_freely
from workbench.methods.delay.hankel import MOST_WINDOWS
from workbench.methods.delay.locating import LOST, Lost, error, locate, visited
from workbench.methods.delay.pruning import Pruner
from workbench.methods.delay.search import AT_FLOOR, CHECK_SPAN, Search, same_states
from workbench.methods.delay.session import Session
from workbench.methods.delay.signal import LONGEST_STEP, PRECISION, spaced
from workbench.methods.delay.units import readable_scale, reading_order

ATTEMPTS = {2: 6, 3: 120, 4: 24}  # by dimension: a plane has few minima, and four states cost the most
CUBIC_ATTEMPTS = {2: 8, 3: 16, 4: 8}
MORE_ATTEMPTS = 8  # after the noise floor is reached: another solution may have a shorter form
PROJECTIONS = 24  # attempts that start from the states of a fit with one more dimension
SOLUTIONS = 3  # dense solutions that are each shortened
SLACK, SLACK_ABOVE_FLOOR = 0.04, 0.12  # the share by which pruning may raise the error
LARGER_MODEL = 2.0  # times by which a larger library must lower the error to be preferred
POLISH_WINDOWS = 400
SEARCHED, SHORTENED, POLISHED = 0.5, 0.75, 0.8  # shares of the progress bar


@dataclass(frozen=True, eq=False)
class _Finalist:
    frame: Frame
    fit: Fit


class EquationsFirst:
    """One session's work. Each fit that is better or shorter than the last is reported as a preview."""

    def __init__(self, session: Session) -> None:
        self.session, self.signal = session, session.signal
        self._stage, self._fraction, self._steps = "", 0.0, session.last_step
        self._shown = (np.inf, np.inf)

    def train(self) -> tuple[Frame, Latent]:
        searches = self._search()
        finalists = [
            _Finalist(frame, fit) for frame, search in searches for fit in self._shorten(frame, search)
        ]
        self._begin("Running the models freely", SHORTENED)
        for finalist in sorted(finalists, key=self._faults):
            with suppress(Lost):
                return self._finish(finalist.frame, finalist.fit)
        raise InputError(
            "No equations were found that follow the signal even briefly. "
            "Check that it is smooth and sampled many times in each oscillation."
        )

    def _search(self) -> list[tuple[Frame, Search]]:
        """The searches worth shortening, best first: the one that reached the noise, or else the best two."""
        frames, earlier = self.session.frames, self.session.earlier
        resumed = self.session.frame_of(earlier.latent) if earlier else None
        windows, done = self.signal.windows(), 0
        searches = {f: Search(f.centred, self.signal, windows, self.session.rng, self._tick) for f in frames}
        total = sum(map(self._budget, frames))
        if earlier and resumed:
            self._begin("Resuming", 0.0)
            self._resume(resumed, searches[resumed], earlier.latent.coefficients, earlier.latent.landmarks)
        for frame, search in searches.items():
            if resumed and frame is not resumed and searches[resumed].solved:
                continue
            budget = self._budget(frame)
            for attempt in range(budget):
                self._attempt(frame, search, SEARCHED * np.sqrt((done + attempt) / total))
                if search.solved:
                    break
            done += budget
            if search.found and not search.solved and frame.basis.dimension > 2:
                self._rescue(frame, search)
            for smaller, below in searches.items():
                if search.found and (smaller.basis.dimension, smaller.degree) == (3, frame.degree) != (
                    frame.basis.dimension,
                    frame.degree,
                ):
                    if frame.basis.dimension == 4 and LARGER_MODEL * search.error < below.error:
                        self._project(search, smaller, below)
                        if below.solved:
                            frame, search = smaller, below
            if search.solved:
                for _ in range(MORE_ATTEMPTS * (frame.basis.dimension > frame.basis.measured)):
                    self._attempt(frame, search, self._fraction)
                return [(frame, search)]
        scored = [
            (s.error * LARGER_MODEL**place, f, s) for place, (f, s) in enumerate(searches.items()) if s.found
        ]
        return [(frame, search) for _, frame, search in sorted(scored, key=lambda entry: entry[0])[:2]]

    def _budget(self, frame: Frame) -> int:
        basis = frame.basis
        usual = (CUBIC_ATTEMPTS if frame.degree > 2 else ATTEMPTS)[basis.dimension]
        alone = 4 if len(self.session.frames) == 1 and usual < ATTEMPTS[3] else 1
        return max(
            1, round(self.session.method.effort * (alone * usual if basis.dimension > basis.measured else 3))
        )

    def _attempt(self, frame: Frame, search: Search, fraction: float, states: Floats | None = None) -> None:
        self._begin(
            f"Searching for equations in {frame.basis.dimension} variables, of degree {frame.degree}",
            fraction,
        )
        search.attempt(states)
        if search.found and search.error < 0.95 * self._shown[0]:
            self._show(frame, self._uncentred(frame, search.found[0]))

    def _project(self, larger: Search, frame: Frame, search: Search) -> None:
        """Start from random mixtures of the hidden states of a better fit with one state more."""
        with suppress(Lost):
            states, measured = larger.along_signal(larger.found[0]), frame.basis.measured
            for _ in range(round(PROJECTIONS * self.session.method.effort)):
                mixture = self.session.rng.normal(
                    size=(states.shape[1] - measured, frame.basis.dimension - measured)
                )
                self._attempt(
                    frame,
                    search,
                    self._fraction,
                    np.hstack([states[:, :measured], states[:, measured:] @ mixture]),
                )
                if search.solved:
                    return
            self._rescue(frame, search)

    def _rescue(self, frame: Frame, search: Search) -> None:
        """Prune the best fit and free its terms again. Near the right equations, pruning removes what misleads."""
        with suppress(Lost):
            for fit in self._pruner(frame, search, preview=False).shorten(
                self._uncentred(frame, search.found[0]), 1
            )[:1]:
                self._resume(frame, search, fit.equations.coefficients, visited(fit))

    def _resume(self, frame: Frame, search: Search, coefficients: Floats, landmarks: Floats) -> None:
        centring = np.linalg.inv(frame.uncentring)
        with suppress(Lost):
            search.confirm(
                frame.centred.equations(frame.basis.changed(coefficients, centring)),
                apply(centring, landmarks),
            )

    def _shorten(self, frame: Frame, search: Search) -> list[Fit]:
        """Short forms of a search's best solutions, and of nonlinear changes of their hidden states."""
        pruner, done, results = self._pruner(frame, search, preview=True), list[Fit](), list[Fit]()

        def shorten(dense: Fit) -> None:
            self._begin("Pruning terms", SEARCHED + (SHORTENED - SEARCHED) * len(done) / (len(done) + 2))
            done.append(dense)
            with suppress(Lost):
                results.extend(pruner.shorten(self._uncentred(frame, dense)))

        for dense in search.found[: SOLUTIONS if search.solved else 1]:
            if error(dense) < 1.1 * search.error + PRECISION**2:
                shorten(dense)
        earlier = self.session.earlier
        if earlier and self.session.frame_of(earlier.latent) is frame and results:
            equations = frame.basis.equations(earlier.latent.coefficients)
            with suppress(Lost):
                results.append(pruner.prune(locate(equations, results[0].windows, earlier.latent.landmarks)))
        for paths in _hops(frame, pruner.ranked(results)[0]) if results else ():
            with suppress(Lost):
                dense = search.refit(apply(np.linalg.inv(frame.uncentring), paths), search.found[0].windows)
                if error(dense) < 1.1 * search.error + PRECISION**2 and not any(
                    same_states(dense, d) for d in done
                ):
                    shorten(dense)
        return pruner.ranked(results) if results else []

    def _pruner(self, frame: Frame, search: Search, preview: bool) -> Pruner:
        def on_shorter(fit: Fit) -> None:
            if preview and fit.equations.size < self._shown[1] and error(fit) < LARGER_MODEL * self._shown[0]:
                self._show(frame, fit)

        values = self.signal.data.x.size
        slack = max(SLACK if search.solved else SLACK_ABOVE_FLOOR, 2.5 * frame.allowed.size / values)
        return Pruner(
            frame.basis, frame.allowed, frame.required, slack, self.session.rng, self._tick, on_shorter
        )

    def _faults(self, finalist: _Finalist) -> int:
        """How badly a finalist's free run goes. Sorting is stable, so among equals the shortest wins."""
        self._tick()
        try:
            return run_freely(
                finalist.fit.equations, visited(finalist.fit), self.signal.data, finalist.frame.offset
            ).faults
        except Lost:
            return 99

    def _finish(self, frame: Frame, fit: Fit) -> tuple[Frame, Latent]:
        self._begin("Polishing the coefficients", SHORTENED)
        basis, signal = frame.basis, self.signal
        order = np.eye(basis.dimension + 1)[
            [*reading_order(frame, fit.equations.coefficients), basis.dimension]
        ]
        change = order @ np.diag(
            [*np.ones(basis.measured), *1 / visited(fit).std(axis=0)[basis.measured :], 1.0]
        )
        present = np.abs(basis.changed((fit.equations.coefficients != 0) * 1.0, order)) > 0.5
        coefficients = basis.changed(fit.equations.coefficients, change) * present
        length = signal.samples(CHECK_SPAN)
        firsts = spaced(signal.firsts(length)[:: max(1, length // 3)], POLISH_WINDOWS)
        windows = signal.windows(frame.offset, LONGEST_STEP / 2).at(firsts, length)
        fit = locate(basis.equations(coefficients), windows, apply(change, visited(fit)))
        fit = self._polish(fit, present) if error(fit) < AT_FLOOR * 2 * signal.floor else fit
        scale, known = readable_scale(frame, fit.equations.coefficients), ~np.isnan(frame.fixed)
        if known.any():
            held = basis.equations(
                np.where(known, frame.fixed / frame.factors(scale), fit.equations.coefficients)
            )
            fit = self._polish(fit_starts(held, windows, fit.starts), present & ~known)
        latent = self._show(frame, fit, scale)

        rows, states = windows.rows[:, length // 4 :], fit.paths[:, length // 4 :]
        good = (fit.errors <= min(10 * np.median(fit.errors), LOST))[:, None]
        usable = good & np.isin(rows, signal.firsts(self.session.embedding.window))
        kept = spaced(np.flatnonzero(usable), MOST_WINDOWS)
        if not len(kept):
            raise Lost

        def report(share: float) -> None:
            self.session.report("Training the encoder and decoder", POLISHED + (1 - POLISHED) * share)

        encoder, decoder = self.session.taught_networks(
            rows.ravel()[kept], states.reshape(-1, basis.dimension)[kept], report
        )
        return frame, replace(latent, encoder=encoder, decoder=decoder)

    def _polish(self, fit: Fit, free: np.ndarray) -> Fit:
        return refine(fit, free, cap=1.0, cauchy=10.0, damping=1e-6, on_step=lambda _: self._tick())

    def _uncentred(self, frame: Frame, fit: Fit) -> Fit:
        windows = self.signal.windows(frame.offset).at(fit.windows.first, fit.windows.lengths)
        return frame.basis.moved(replace(fit, windows=windows), frame.uncentring)

    def _begin(self, stage: str, fraction: float) -> None:
        self._stage, self._fraction = stage, max(self._fraction, float(fraction))
        self.session.report(stage, self._fraction)

    def _tick(self) -> None:
        self._steps += 1
        self.session.report(self._stage, self._fraction)

    def _show(self, frame: Frame, fit: Fit, scale: Floats | None = None) -> Latent:
        coefficients = fit.equations.coefficients
        scale = readable_scale(frame, coefficients) if scale is None else scale
        latent = Latent(frame.degree, coefficients, scale, frame.shift, visited(fit))
        self._shown = (error(fit), fit.equations.size)
        self.session.record({"step": self._steps, "terms": fit.equations.size, "consistency": error(fit)})
        self.session.report(self._stage, self._fraction, self.session.model(frame, latent))
        return latent


def _hops(frame: Frame, fit: Fit) -> Iterator[Floats]:
    """A fit's paths with one hidden state replaced by its square, or by the measurement's rate.

    No affine change gets there. Rössler's equations, for one, have a longer twin in the root of z.
    """
    basis = frame.basis
    paths = np.where((fit.errors < LOST)[:, None, None], fit.paths, fit.paths[fit.errors.argmin()])
    rate = basis(paths) @ fit.equations.coefficients[0]
    for j in range(basis.measured, basis.dimension):
        for new in (paths[..., j] ** 2, rate):
            both = np.column_stack([paths.reshape(-1, basis.dimension), new.ravel()])
            if np.linalg.eigvalsh(np.nan_to_num(np.corrcoef(both.T)))[0] > 1e-3:
                yield np.where(np.arange(basis.dimension) == j, new[..., None], paths)
