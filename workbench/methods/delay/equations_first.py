"""Train the equations on free latent states, and the networks afterwards.

1. Search for dense equations whose first states follow the signal over short windows (`ladder.py`).
2. Change the hidden coordinates and prune, until no shorter form is found (`pruning.py`).
3. Polish the finalists and run them freely. The first that behaves like the signal wins.
4. Teach the encoder and decoder the states that the polish found.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from workbench.arrays import Bools, Floats
from workbench.errors import InputError
from workbench.fitting.windows import Fit, fit_starts, linearise, refine
from workbench.methods.delay.basis import apply
from workbench.methods.delay.evidence import Latent
from workbench.methods.delay.frame import Frame
from workbench.methods.delay.free_run import ESCAPES, run_freely
from workbench.methods.delay.hankel import MOST_WINDOWS
from workbench.methods.delay.ladder import LARGER_MODEL, SEARCHED, Ladder
from workbench.methods.delay.locating import LOST, Lost, error, locate_well, visited
from workbench.methods.delay.monitor import Monitor
from workbench.methods.delay.search import CHECK_SPAN, same_states
from workbench.methods.delay.session import Session
from workbench.methods.delay.signal import LONGEST_STEP, PRECISION, spaced
from workbench.methods.delay.units import readable_scale, reading_order

SOLUTIONS = 3  # dense solutions that are each shortened
FINALISTS = 4  # of each size of model
POLISH_WINDOWS = 320
NEIGHBOURS = 40  # near-equal fits that are run freely when the best fit's run is unlike the signal
NEAR_EQUAL = 0.1  # the most that one of them may add to the error, as a share
SHORTENED, POLISHED = 0.72, 0.8  # shares of the progress bar
CHOSEN_BY_RUN = (
    "The best fit to the windows did not behave like the signal when run freely. These coefficients, "
    "which fit almost as well, were chosen because they do, so that likeness is no independent test."
)


def train_equations_first(session: Session) -> tuple[Frame, Latent]:
    monitor = Monitor(session)
    ladder, faulty = Ladder(monitor), []
    for frame in ladder.climb():
        for short in _shorten(ladder, frame)[:FINALISTS]:
            with suppress(Lost):
                fit, scale = _polish(monitor, frame, short)
                if not (faults := _faults(monitor, frame, fit)):
                    return frame, _teach(monitor, frame, fit, scale)
                faulty.append((faults, frame, fit, scale))
    if not faulty:
        raise InputError(
            "No equations were found that follow the signal even briefly. "
            "Check that it is smooth and sampled many times in each oscillation."
        )
    _, frame, fit, scale = min(faulty, key=lambda entry: entry[0])
    if not ladder.searches[frame].solved:
        for neighbour in _neighbours(frame, fit, session.rng):
            if not _faults(monitor, frame, neighbour):
                session.notes, fit = (CHOSEN_BY_RUN, *session.notes), neighbour
                break
    return frame, _teach(monitor, frame, fit, scale)


def _shorten(ladder: Ladder, frame: Frame) -> list[Fit]:
    """Short forms of a search's best solutions, and of nonlinear changes of their hidden states. Best first."""
    monitor, search, earlier = ladder.monitor, ladder.searches[frame], ladder.session.earlier
    done: list[Fit] = []
    results: list[Fit] = []

    def on_shorter(fit: Fit) -> None:
        if fit.equations.size < monitor.size:
            monitor.show(frame, fit)

    def shorten(dense: Fit) -> None:
        monitor.begin("Pruning terms", SEARCHED + (SHORTENED - SEARCHED) * len(done) / (len(done) + 2))
        done.append(dense)
        to_beat = pruner.ranked(results)[0].equations.size if results else np.inf
        with suppress(Lost):
            results.extend(pruner.shorten(frame.uncentred(dense), to_beat))

    pruner, thorough = ladder.pruner(frame, on_shorter), frame.allowed.size <= 30
    for dense in search.found[: SOLUTIONS if search.solved and thorough else 1]:
        if error(dense) < 1.1 * search.error + PRECISION**2:
            shorten(dense)
    if earlier and ladder.session.frame_of(earlier.latent) is frame and results:
        with suppress(Lost):
            results.append(pruner.prune(ladder.resumed(frame)))
    for paths in _hops(frame, pruner.ranked(results)[0]) if results and thorough else ():
        with suppress(Lost):
            dense = search.refit(apply(np.linalg.inv(frame.uncentring), paths), search.found[0].windows)
            close = error(dense) < LARGER_MODEL * (search.error + 2 * PRECISION**2)
            if close and not any(same_states(dense, other) for other in done):
                shorten(dense)
    return pruner.ranked(results) if results else []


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


def _polish(monitor: Monitor, frame: Frame, fit: Fit) -> tuple[Fit, Floats]:
    """The fit on windows all along the signal, with its states in reading order, and their units."""

    def refit(fit: Fit, free: Bools) -> Fit:
        return refine(fit, free, cap=1.0, cauchy=10.0, damping=1e-6, on_step=lambda _: monitor.tick())

    monitor.begin("Polishing the coefficients", SHORTENED)
    basis, signal, coefficients, landmarks = (
        frame.basis,
        frame.signal,
        fit.equations.coefficients,
        visited(fit),
    )
    order = np.eye(basis.dimension + 1)[[*reading_order(frame, coefficients), basis.dimension]]
    change = order @ np.diag([*np.ones(basis.measured), *1 / landmarks.std(axis=0)[basis.measured :], 1.0])
    present = np.abs(basis.changed((coefficients != 0) * 1.0, order)) > 0.5
    length = signal.samples(CHECK_SPAN)
    firsts = spaced(signal.firsts(length)[:: max(1, length // 3)], POLISH_WINDOWS)
    windows = signal.windows(frame.offset, LONGEST_STEP / 2).at(firsts, length)
    equations = basis.equations(basis.changed(coefficients, change) * present)
    fit = refit(locate_well(equations, windows, apply(change, landmarks)), present)

    scale, known = readable_scale(frame, fit.equations.coefficients), ~np.isnan(frame.fixed)
    if known.any():
        held = np.where(known, frame.fixed / frame.factors(scale), fit.equations.coefficients)
        fit = refit(fit_starts(basis.equations(held), windows, fit.starts), present & ~known)
    return fit, scale


def _faults(monitor: Monitor, frame: Frame, fit: Fit) -> int:
    monitor.begin("Running the model freely")
    starts = fit.starts[fit.errors < LOST]
    return (
        run_freely(fit.equations, starts, frame.signal.data, frame.offset).faults if len(starts) else ESCAPES
    )


def _neighbours(frame: Frame, fit: Fit, rng: np.random.Generator) -> Iterator[Fit]:
    """Random fits with the same terms and almost the same error, the nearest first.

    When no equations are exact, the windows leave room, and within it a model may be chaotic or periodic.
    """
    free = (fit.equations.coefficients != 0) & np.isnan(frame.fixed)
    normal = linearise(
        fit, free, trust=(fit.errors < 10 * error(fit)) / fit.windows.counts.sum(), damping=1e-6
    )
    allowance = NEAR_EQUAL * error(fit)
    # The ridge bounds moves along the hidden states' scales, which cost nothing.
    root = np.linalg.cholesky(normal.gram + np.diag(100 * allowance / normal.values**2))
    for share in np.linspace(0.05, 1, round(NEIGHBOURS)):
        direction = rng.standard_normal(len(root))
        step = np.linalg.solve(root.T, direction / np.linalg.norm(direction)) * np.sqrt(share * allowance)
        neighbour = normal.moved(normal.values + step, 4, share=0.0)
        if error(neighbour) <= error(fit) + allowance:
            yield neighbour


def _teach(monitor: Monitor, frame: Frame, fit: Fit, scale: Floats) -> Latent:
    """Show the final equations, and train the networks on the states along their windows."""
    latent, session = monitor.show(frame, fit, scale), monitor.session
    rows, whole = fit.windows.rows, session.signal.firsts(session.embedding.window)
    usable = (fit.errors <= min(10 * np.median(fit.errors), LOST))[:, None] & np.isin(rows, whole)
    settled = usable & (np.arange(rows.shape[1]) >= rows.shape[1] // 4)
    kept = spaced(np.flatnonzero(settled if settled.any() else usable), MOST_WINDOWS)
    encoder, decoder = session.taught_networks(
        rows.ravel()[kept],
        fit.paths.reshape(rows.size, -1)[kept],
        lambda share: monitor.begin("Training the encoder and decoder", POLISHED + (1 - POLISHED) * share),
    )
    return replace(latent, encoder=encoder, decoder=decoder)
