import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.dynamics.lyapunov import largest_lyapunov


def measure(name, duration):
    system = wb.SYSTEMS[name]
    return largest_lyapunov(system.equations(), system.start, np.linspace(0, duration, 1_000))


@pytest.mark.parametrize(
    ("name", "duration", "known"), [("rossler", 30_000, 0.0714), ("lorenz", 4_000, 0.906)]
)
def test_the_published_exponents(name, duration, known):
    found = measure(name, duration)
    assert found.exponent == pytest.approx(known, rel=0.04)
    assert abs(found.exponent - known) < 4 * found.error
    assert found.motion == "chaotic"


@pytest.mark.parametrize("name", ["van_der_pol", "lotka_volterra"])
def test_closed_orbits_are_regular(name):
    assert measure(name, 2_000).motion == "regular"


@given(st.floats(-1, -0.1), st.floats(-3, -1.5), st.floats(-5, 5))
def test_a_linear_system_gives_its_slowest_eigenvalue(slow, fast, shear):
    equations = wb.Equations.parse({"x": "a*x + s*y", "y": "b*y"}, {"a": fast, "b": slow, "s": shear})
    found = largest_lyapunov(equations, [1, 1], np.linspace(0, 400, 100))
    assert found.exponent == pytest.approx(slow, rel=1e-3)
    assert found.motion == "settling"


def test_terms_that_are_not_polynomial():
    assert measure("pendulum", 2_000).exponent == pytest.approx(-0.25 / 2, rel=0.02)


def test_inputs_drive_the_displacement_too():
    t = np.linspace(0, 200, 2_000)
    equations = wb.Equations.parse({"x": "-u*x"}, input_names=["u"])
    assert largest_lyapunov(equations, [1], t, 2 + np.sin(t)).exponent == pytest.approx(-2, rel=0.01)


def test_units_do_not_matter():
    sides = {"x": "10*(1e-6*y - x)", "y": "1e6*x*(28 - z) - y", "z": "1e-6*x*y - 8*z/3"}
    t = np.linspace(0, 1_000, 100)
    found = largest_lyapunov(wb.Equations.parse(sides), [-8, 7e6, 27], t, scale=[1, 1e6, 1])
    assert found.exponent == pytest.approx(0.906, rel=0.04)


def test_a_blow_up_has_no_exponent():
    found = largest_lyapunov(wb.Equations.parse({"x": "x**2"}), [1], np.linspace(0, 5, 100))
    assert math.isnan(found.exponent)
    assert found.motion == "unbounded"
    assert "blows up" in repr(found)


def test_bad_input_is_named():
    equations = wb.SYSTEMS["lorenz"].equations()
    with pytest.raises(wb.InputError, match="each of x, y, z;"):
        largest_lyapunov(equations, [1, 2], np.arange(100))
    with pytest.raises(wb.InputError, match="more than 11 times"):
        largest_lyapunov(equations, [1, 2, 3], [0, 1])
