"""Find the hidden state behind each window of a signal, given the equations."""

import numpy as np

from workbench.arrays import Floats
from workbench.dynamics.equations import Equations
from workbench.fitting.windows import Fit, Windows, fit_starts

LANDMARKS = 640  # states that a window is compared with: enough to land in the right basin
FIRST_SAMPLES = 20  # about 3 T: long enough to tell states apart, short enough to have one minimum
LOST = 4.0  # variances: a window that misses by this much says nothing of the equations
KEPT = 0.97  # share of the windows that an error is taken over, so that one lost window decides nothing
ESCAPED = 1e8  # a hidden state this far out has blown up unseen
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
    longest = int(windows.lengths.max())
    length = min(int(windows.lengths.min()), FIRST_SAMPLES)
    heads = windows.at(windows.first, length)
    probes = windows.at(np.full(len(landmarks), windows.first[0]), length)
    record = windows.record
    centre, roots = record.values[windows.first[0]], record.roots[windows.first[0]]
    futures = (fit_starts(equations, probes, landmarks, 0).paths[..., record.observed] - centre) * roots
    futures = np.nan_to_num(futures.reshape(len(landmarks), -1), nan=1e6).clip(-1e6, 1e6)
    seen = ((record.values[heads.rows] - centre) * roots).reshape(len(windows), -1)
    sizes = (futures**2).sum(axis=1) / 2
    nearest = [(sizes - seen[k : k + CHUNK] @ futures.T).argmin(axis=1) for k in range(0, len(seen), CHUNK)]
    fit = fit_starts(equations, heads, landmarks[np.concatenate(nearest)], 4)
    while length < longest:
        length = min(longest, length * 3 // 2 + 1)
        fit = fit_starts(
            equations, windows.at(windows.first, np.minimum(windows.lengths, length)), fit.starts, 3
        )
    if guess is None:
        return fit
    other = fit_starts(equations, windows, guess, 3)
    starts = np.where((other.squares < fit.squares)[:, None], other.starts, fit.starts)
    return Fit(equations, windows, starts, np.minimum(other.squares, fit.squares))
