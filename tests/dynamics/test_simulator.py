import numpy as np
import pytest

import workbench as wb
from workbench.dynamics.comparison import compare


def test_noise_is_a_seeded_share_of_each_spread():
    data = wb.simulate(noise=0.1, seed=4)
    np.testing.assert_allclose((data.x - data.truth.x).std(axis=0), 0.1 * data.truth.x.std(axis=0), rtol=0.03)
    assert np.array_equal(data.x, wb.simulate(noise=0.1, seed=4).x)
    assert not np.array_equal(data.x, wb.simulate(noise=0.1, seed=5).x)


def test_outliers_hit_their_share_of_rows():
    data = wb.simulate(outliers=0.2)
    assert (data.x != data.truth.x).any(axis=1).mean() == pytest.approx(0.2, abs=0.015)


def test_a_transient_is_the_start_of_a_longer_run():
    np.testing.assert_allclose(wb.simulate(samples=100, transient=2).x, wb.simulate(samples=200).x[100:])


def test_typed_equations_take_parameters_and_give_derivatives():
    data = wb.simulate({"n": "-k*n"}, parameters={"k": 2}, start=[3], samples=50, derivatives=True)
    np.testing.assert_allclose(data.x[:, 0], 3 * np.exp(-2 * data.t), rtol=1e-7)
    np.testing.assert_allclose(data.dx, -2 * data.x)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"system": "rosler"}, "one of 'rossler'"),
        ({"parameters": {"q": 1}}, "no parameter 'q'"),
        ({"start": [1]}, "each of x, y, z"),
        ({"samples": 10**10}, "samples must be"),
        ({"dt": 0}, "dt must be a finite number above 0"),
        ({"scheme": "euler", "dt": 1}, "blows up.*smaller dt"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(wb.InputError, match=message):
        wb.simulate(**settings)


def test_a_comparison_sorts_terms_and_measures_the_error():
    result = compare(wb.Equations.parse({"x": "3*x + 4*x**2"}), wb.Equations.parse({"x": "3*x + 4"}))
    groups = [
        [str(entry.term) for entry in group] for group in (result.right, result.missing, result.spurious)
    ]
    assert groups == [["x"], ["1"], ["x**2"]]
    assert not result.exact
    assert result.coefficient_error == pytest.approx(32**0.5 / 5)
