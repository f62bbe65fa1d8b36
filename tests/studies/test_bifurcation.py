import numpy as np
import pytest

import workbench as wb
from workbench.studies.bifurcation import bifurcation


def branches(heights):
    return 1 + np.count_nonzero(np.diff(np.sort(heights)) > 0.05)


def test_rossler_doubles_its_period_on_the_way_to_chaos():
    diagram = bifurcation("rossler", "c", [2.5, 3.5, 4.0, 5.7])
    counts = [branches(peaks["x"]) for peaks in diagram.maxima]
    assert counts[:3] == [1, 2, 4]
    assert counts[3] > 16
    assert diagram.exponents == pytest.approx([0, 0, 0, 0.07], abs=0.02)


def test_the_hopf_normal_form_grows_as_a_square_root():
    sides = {"x": "m*x - y - x*(x**2 + y**2)", "y": "x + m*y - y*(x**2 + y**2)"}
    values = [-0.5, 0.25, 1.0]
    diagram = bifurcation(sides, "m", values, parameters={"m": 0.5})
    for value, peaks in zip(values, diagram.maxima, strict=True):
        assert peaks["x"] == pytest.approx(np.sqrt(max(value, 0)), abs=1e-3)
    assert diagram.exponents[0] == pytest.approx(-0.5, rel=1e-3)


def test_a_blow_up_leaves_a_gap():
    diagram = bifurcation("rossler", "a", [0.2, 0.6])
    assert [len(peaks["x"]) > 0 for peaks in diagram.maxima] == [True, False]
    assert np.isnan(diagram.exponents).tolist() == [False, True]


def test_a_value_with_no_equations_leaves_a_gap():
    diagram = bifurcation({"x": "-x/tau"}, "tau", [0, 1], parameters={"tau": 1}, start=[1])
    assert np.isnan(diagram.exponents).tolist() == [True, False]


def test_each_update_adds_one_value():
    updates = []
    bifurcation("van_der_pol", "mu", [0.5, 1, 2], progress=updates.append)
    assert [np.isfinite(update.preview.exponents).sum() for update in updates] == [1, 2, 3]


def test_bad_input_is_named():
    with pytest.raises(wb.InputError, match="'a', 'b', 'c'"):
        bifurcation("rossler", "rho")
    with pytest.raises(wb.InputError, match="no parameter to vary"):
        bifurcation({"x": "-x"}, "a")
    with pytest.raises(wb.InputError, match="number of values"):
        bifurcation("rossler", "c", 5.7)
    for values in (["low", "high"], [1, np.nan]):
        with pytest.raises(wb.InputError, match="values must be"):
            bifurcation("rossler", "c", values)
