import copy
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb


def texts(library, names="xy"):
    return [str(term) for term in library.candidates(list(names)).terms]


@given(st.integers(1, 5), st.integers(0, 5))
def test_a_degree_gives_every_monomial_once(count, degree):
    terms = texts(wb.Library(degree), "abcde"[:count])
    assert len(terms) == len(set(terms)) == math.comb(count + degree, degree)


def test_max_power_bounds_each_variable():
    assert len(texts(wb.Library(6, max_power=2), "xyz")) == 27
    assert texts(wb.Library(max_power=1)) == ["1", "x", "y", "x*y"]


def test_terms_are_added_and_switched_off():
    library = wb.Library(1, trig=True, extra=["cos(1.2*t)", "sin(x)"], without=["1", "cos(y)"])
    assert texts(library) == ["x", "y", "sin(x)", "cos(x)", "sin(y)", "cos(1.2*t)"]


def test_knowledge_applies_to_one_equation():
    library = wb.Library(1, require={"x": ["y*x"]}, forbid={"y": ["1"]}, fixed={"y": {"2*x": 3.0}})
    found = library.candidates(["x", "y"])
    assert found.allowed.tolist() == [[True, True, True, True], [False, False, True, False]]
    assert found.required.nonzero() == ([0], [3])
    assert found.fixed[1, 1] == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"degree": -1}, "degree must be a whole number"),
        ({"degree": 20}, "over 2,000 terms"),
        ({"degree": 0, "without": ["1"]}, "empty"),
        ({"extra": ["sin(q)"]}, "'q' is not one of"),
        ({"extra": [1]}, "must be text"),
        ({"require": {"q": ["a"]}}, "equation named in require"),
        ({"require": {"a": ["b"]}, "forbid": {"a": ["b"]}}, "both asked for and forbidden"),
        ({"unknowns": {"a": 1.0}}, "plain name"),
    ],
)
def test_bad_libraries_are_explained(settings, message):
    with pytest.raises(wb.InputError, match=message):
        wb.Library(**settings).candidates(list("abcdefghij"))


def test_settings_and_equations_cannot_be_changed_in_place():
    library = wb.Library(2, require={"x": "y"}, fixed={"x": {"x": 1.0}}, unknowns={"K": 1.0})
    equations = wb.SYSTEMS["lorenz"].equations()
    held = library.require, library.fixed["x"], library.unknowns, wb.SYSTEMS["lorenz"].parameters
    for mapping in (*held, equations.sides, equations.constants, wb.EntropicRegression().start):
        with pytest.raises(TypeError, match="read-only"):
            mapping["x"] = 0
    assert {library} == {copy.deepcopy(library)} and repr(library.require) == "{'x': ('y',)}"
