"""Find the hidden state behind each window of a signal, given the equations."""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.dynamics.equations import Equations
from workbench.fitting.windows import Fit, Windows, fit_starts

LANDMARKS = 640  # states that a window is compared with: enough to land in the right basin
FIRST_SAMPLES = 20  # about 3 T: long enough to tell states apart, short enough to have one minimum
LOST = 4.0  # variances: a window that misses by this much says nothing of the equations
KEPT = 0.97  # share of the windows that an error is taken over, so that one lost window decides nothing
ESCAPED = 1e8  # a hidden state this far out has blown up unseen
ASTRAY = 4.0  # times the median error: such a window has probably settled in the wrong basin
RETRIED = (1, 2, 4, 7, 11, 18, 30, 50)  # ranks of the landmarks then tried; close ones often share a basin
FINE = 1e-8  # damping that lets a start settle to the precision of a record with no noise
CHUNK = 2_048  # windows compared with the landmarks at a time


class Lost(ArithmeticError):
    """The equations follow none of the windows."""


def error(fit: Fit) -> float:
    """The mean square miss, without the few worst windows."""
    errors = np.sort(np.minimum(fit.errors, LOST))
    return float(errors[: max(1, round(KEPT * len(errors)))].mean())


def visited(fit: Fit, most: int = LANDMARKS) -> Floats:
    """States along the well-fitted windows, past the stretch where a start is still settling."""
    errors = fit.errors
    good = errors <= min(np.sort(errors)[len(errors) * 9 // 10], LOST)
    paths = fit.paths[good]
    if not len(paths) or not np.abs(paths).max() < ESCAPED:
        raise Lost
    states = paths[:, paths.shape[1] // 4 :].reshape(-1, paths.shape[2])
    return states[np.linspace(0, len(states) - 1, min(most, len(states))).astype(int)]


def locate(equations: Equations, windows: Windows, landmarks: Floats, guess: Floats | None = None) -> Fit:
    """Start each window from the landmark whose future looks most like it, and settle on growing windows.

    Where `guess` settles to a better fit, it is kept instead.
    """
    fit = _grown(equations, windows, landmarks[_alike(equations, windows, landmarks, (0,))[:, 0]])
    if guess is None:
        return fit
    other = fit_starts(equations, windows, guess, 3)
    starts = np.where((other.squares < fit.squares)[:, None], other.starts, fit.starts)
    return Fit(equations, windows, starts, np.minimum(other.squares, fit.squares))


def locate_well(
    equations: Equations, windows: Windows, landmarks: Floats, guess: Floats | None = None
) -> Fit:
    """`locate`, fully settled, with more landmarks for each window that fits far worse than most."""
    fit = fit_starts(equations, windows, locate(equations, windows, landmarks, guess).starts, 6, FINE)
    astray = np.flatnonzero(fit.errors > ASTRAY * np.median(fit.errors))
    if not len(astray):
        return fit
    first, lengths = windows.first[astray], windows.lengths[astray]
    picks = _alike(equations, windows.at(first, lengths), landmarks, RETRIED)
    repeated = windows.at(first.repeat(len(RETRIED)), lengths.repeat(len(RETRIED)))
    tries = fit_starts(
        equations, repeated, _grown(equations, repeated, landmarks[picks.ravel()]).starts, 8, FINE
    )
    best = tries.squares.reshape(picks.shape).argmin(axis=1) + len(RETRIED) * np.arange(len(astray))
    better = tries.squares[best] < fit.squares[astray]
    starts, squares = fit.starts.copy(), fit.squares.copy()
    starts[astray[better]], squares[astray[better]] = tries.starts[best[better]], tries.squares[best[better]]
    return Fit(equations, windows, starts, squares)


def _alike(equations: Equations, windows: Windows, landmarks: Floats, ranks: tuple[int, ...]) -> Ints:
    """For each window, the landmarks at these ranks of likeness of their futures to its first samples."""
    record, length = windows.record, min(int(windows.lengths.min()), FIRST_SAMPLES)
    probes = windows.at(np.full(len(landmarks), windows.first[0]), length)
    centre, roots = record.values[windows.first[0]], record.roots[windows.first[0]]
    futures = (fit_starts(equations, probes, landmarks, 0).paths[..., record.observed] - centre) * roots
    futures = np.nan_to_num(futures.reshape(len(landmarks), -1), nan=1e6).clip(-1e6, 1e6)
    seen = ((record.values[windows.at(windows.first, length).rows] - centre) * roots).reshape(
        len(windows), -1
    )
    sizes, places = (futures**2).sum(axis=1) / 2, np.minimum(ranks, len(landmarks) - 1)
    distances = (sizes - seen[k : k + CHUNK] @ futures.T for k in range(0, len(seen), CHUNK))
    return np.concatenate(
        [d.argsort()[:, places] if any(ranks) else d.argmin(axis=1)[:, None] for d in distances]
    )


def _grown(equations: Equations, windows: Windows, starts: Floats) -> Fit:
    length, longest = min(int(windows.lengths.min()), FIRST_SAMPLES), int(windows.lengths.max())
    fit = fit_starts(equations, windows.at(windows.first, length), starts, 4)
    while length < longest:
        length = min(longest, length * 3 // 2 + 1)
        fit = fit_starts(
            equations, windows.at(windows.first, np.minimum(windows.lengths, length)), fit.starts, 3
        )
    return fit
