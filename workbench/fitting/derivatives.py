"""Time derivatives of a prepared record, by finite differences or by smoothing."""

import numpy as np

from workbench.arrays import Floats
from workbench.data.dataset import Dataset
from workbench.fitting.noise import MOST_SAMPLES, noise_level

POLYNOMIAL_ORDER = 4
WIDTHS = (7, 9, 13, 19, 27, 39, 55, 79, 113, 161, 229, 325)  # each about √2 times the last
EVEN = 1e-6  # steps that differ by a smaller share are an even clock


def is_even(t: Floats) -> bool:
    steps = np.diff(t)
    return bool(np.ptp(steps) <= EVEN * steps[0])


def finite_differences(data: Dataset) -> Floats:
    """Second-order central differences within each run, one-sided at its ends."""
    slopes = np.empty(data.x.shape)
    for run in data.runs:
        t = data.t[run]
        spacing = (t[-1] - t[0]) / (len(t) - 1) if is_even(t) else t
        slopes[run] = np.gradient(data.x[run], spacing, axis=0, edge_order=2 if len(t) > 2 else 1)
    return slopes


def smoothed(data: Dataset, widths: list[int]) -> tuple[Floats, Floats]:
    """The states and their derivatives from local quartics (Savitzky-Golay), over a width for each variable."""
    from scipy.interpolate import make_interp_spline
    from scipy.signal import savgol_filter

    states, slopes = data.x.copy(), finite_differences(data)
    for run in data.runs:
        t = data.t[run]
        if len(t) < WIDTHS[0]:
            continue
        grid, step = np.linspace(t[0], t[-1], len(t), retstep=True)
        for column, wanted in enumerate(widths):
            # The filter needs an even clock. Straight lines get there without amplifying noise.
            values = np.interp(grid, t, data.x[run, column])
            span = min(wanted, len(t) - 1) | 1
            for order, target in enumerate((states, slopes)):
                curve = savgol_filter(values, span, POLYNOMIAL_ORDER, deriv=order, delta=step)
                target[run, column] = curve if is_even(t) else make_interp_spline(grid, curve)(t)
    return states, slopes


def best_widths(data: Dataset) -> list[int]:
    """Each variable's width by Mallows' Cp: the misfit, plus twice the noise that the filter lets through."""
    from scipy.signal import savgol_coeffs, savgol_filter

    x = data.x[max(data.runs, key=lambda run: run.stop - run.start)][:MOST_SAMPLES]
    variance, widths = noise_level(data) ** 2, [width for width in WIDTHS if width <= len(x)]
    risks = [
        np.mean((x - savgol_filter(x, width, POLYNOMIAL_ORDER, axis=0)) ** 2, axis=0)
        + 2 * variance * savgol_coeffs(width, POLYNOMIAL_ORDER)[width // 2]
        for width in widths
    ]
    return [widths[best] for best in np.argmin(risks, axis=0)] if widths else [WIDTHS[0]] * x.shape[1]
