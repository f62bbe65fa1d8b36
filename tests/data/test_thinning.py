import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from workbench.data.thinning import CURVE_POINTS, curve_rows, envelope_rows


@given(st.integers(1, 5_000), st.integers(4, 200), st.integers(0, 99))
def test_the_envelope_keeps_both_ends_and_both_extremes(length, limit, seed):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(length) < 0.1, np.nan, rng.standard_normal(length))
    y[rng.integers(length)] = 0.0
    rows = envelope_rows(y, limit)
    assert len(rows) <= limit + 4 and (np.diff(rows) > 0).all()
    assert {0, length - 1, np.nanargmin(y), np.nanargmax(y)} <= set(rows)


def circle(samples, per_turn, noise):
    angle = 2 * np.pi * np.arange(samples) / per_turn
    return np.c_[np.cos(angle), np.sin(angle)] + noise * np.random.default_rng(0).standard_normal(
        (samples, 2)
    )


def test_a_finely_sampled_curve_is_strided_even_when_noisy():
    assert curve_rows(circle(500_000, 50_000, 0.2)) == slice(0, 500_000, 50)


def test_a_coarsely_sampled_curve_is_cropped_rather_than_made_jagged():
    rows = curve_rows(circle(500_000, 100, 0.0))
    assert rows.step <= 3 and rows.stop == CURVE_POINTS * rows.step
