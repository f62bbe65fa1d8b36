import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.dynamics.measures import cycles, histogram, maxima, poincare_section, return_map, spectrum

T = 0.05 * np.arange(4_000)
CIRCLE = np.column_stack([np.sin(T), np.cos(T)])


@given(st.floats(-0.9, 0.9))
def test_a_circle_cuts_a_line_upwards_at_one_point(level):
    points = poincare_section(CIRCLE, 0, level)
    assert len(points) in (31, 32)
    assert points == pytest.approx(np.tile([level, np.sqrt(1 - level**2)], (len(points), 1)), abs=1e-3)


def test_noise_adds_no_crossings_and_no_peaks():
    noisy = CIRCLE + 0.05 * np.random.default_rng(0).standard_normal(CIRCLE.shape)
    assert len(poincare_section(noisy, 1, 0.0)) > 40
    assert len(poincare_section(noisy, 1, 0.0, margin=0.3)) == 32
    assert len(maxima(noisy[:, 0], prominence=0.5)) == 32


def test_peaks_are_found_between_samples():
    assert maxima(np.sin(0.3 * np.arange(500))) == pytest.approx(1, abs=3e-4)


def test_a_damped_wave_has_a_straight_return_map():
    before, after = return_map(np.exp(-0.02 * T) * np.sin(T)).T
    assert after / before == pytest.approx(np.exp(-0.02 * 2 * np.pi), rel=1e-4)


def test_lorenz_has_a_tent_map_steeper_than_one():
    pairs = return_map(wb.simulate("lorenz", samples=30_000, transient=10).x[:, 2])
    before, after = pairs[pairs[:, 0].argsort()][::20].T
    top = after.argmax()
    slopes = np.diff(after) / np.diff(before)
    assert (slopes[: top - 1] > 1).all()
    assert (slopes[top + 1 :] < -1).all()


def test_the_spectrum_peaks_at_the_frequency_and_sums_to_the_variance():
    frequencies, power = spectrum(3 * np.sin(2 * np.pi * 1.2 * T), 0.05)
    assert frequencies[power.argmax()] == pytest.approx(1.2)
    assert power.sum() * frequencies[0] == pytest.approx(4.5, rel=0.01)


def test_a_sine_has_the_arcsine_histogram():
    edges = np.linspace(-0.5, 1, 7)
    assert histogram(CIRCLE[:, 0], edges) == pytest.approx(np.diff(np.arcsin(edges)) / np.pi, abs=0.005)


def test_cycles_are_counted_and_a_constant_has_none():
    assert cycles(CIRCLE) == pytest.approx(T[-1] / (2 * np.pi), abs=1)
    flat = np.ones(50)
    assert cycles(flat) == len(return_map(flat)) == len(poincare_section(flat[:, None], 0, 1.0)) == 0
