import numpy as np
import pytest

import workbench as wb
from workbench.studies.scene import Simulation


@pytest.fixture
def panel():
    return wb.SimulatorPanel("rossler", samples=500, noise=0.02, seed=3)


def test_the_controls_give_what_simulate_gives(panel):
    panel.parameters["c"].value = 4.0
    panel.start.value = "1, 2, 0.5"
    panel.dt.value, panel.transient.value, panel.outliers.value = 0.03, 6.0, 0.1
    settings = {"start": (1, 2, 0.5), "dt": 0.03, "transient": 6, "outliers": 0.1, "noise": 0.02, "seed": 3}
    expected = wb.simulate("rossler", parameters={"c": 4.0}, samples=500, **settings)
    np.testing.assert_array_equal(panel.data.x, expected.x)
    assert len(panel.attractor.figure.data[0].x) == 500


@pytest.mark.parametrize("system", wb.SYSTEMS)
def test_each_system_starts_from_its_own_defaults(panel, system):
    panel.parameters["a"].value = 0.1
    panel.system.value = "thomas" if system == "rossler" else "lorenz"
    panel.system.value = system
    assert {name: slider.value for name, slider in panel.parameters.items()} == wb.SYSTEMS[system].parameters
    np.testing.assert_array_equal(panel.data.x, wb.simulate(system, samples=500, noise=0.02, seed=3).x)


def test_settings_beyond_a_slider_are_kept_exactly(panel):
    wanted = Simulation(parameters={"c": 18.123456}, samples=77, dt=0.0004321, noise=0.91, observe=["x", "z"])
    panel.simulation = wanted
    panel.seed.value = 5
    panel.seed.value = 0
    assert panel.simulation == wanted
    assert panel.data.names == ("x", "z")


def test_typed_equations_get_sliders(panel):
    panel.system.value = "typed"
    panel.constants.value = "a = 0.2, b = 0.2, c = 5.7, k = 4"
    panel.equations.value = "dq/dt = p\np' = -k*q"
    panel.parameters["k"].value = 9.0
    assert panel.data.truth.equations.text() == {"q": "p", "p": "-9*q"}
    t = panel.data.t
    np.testing.assert_allclose(panel.data.truth.x[:, 0], np.cos(3 * t) + np.sin(3 * t) / 3, atol=1e-6)


@pytest.mark.parametrize(
    ("control", "value", "sentence"),
    [
        ("equations", "x = 1", "line of its own"),
        ("equations", "x' = 1\nx' = 2", "two equations for x"),
        ("equations", "x' = __import__('os').getpid()", "__import__"),
        ("equations", "x' = x**2", "blows up"),
        ("constants", "a 1", "a name and a value"),
        ("start", "1, two, 3", "'two' is not a number"),
        ("start", "1, 2", "one number for each"),
        ("seed", -1, "seed must be"),
    ],
)
def test_bad_input_is_a_sentence_and_the_last_record_stays(panel, control, value, sentence):
    panel.system.value = "typed"
    before = panel.data
    getattr(panel, control).value = value
    assert panel.data is before
    assert isinstance(panel.worker.error, wb.InputError) and sentence in panel.worker.message
    assert "wb-stale" in panel.evidence._dom_classes
