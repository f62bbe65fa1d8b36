import base64
import gc
import json
import random
import threading
import tracemalloc
from dataclasses import replace

import ipywidgets
import numpy as np
import pytest

import workbench as wb
from workbench.panels.catalogue import METHODS, TABS
from workbench.studies.scene import Scene, Simulation

SMALL = Scene(Simulation(samples=2_000, noise=0.01), wb.Library(degree=2), wb.STLSQ(0.1))
SCENES = [
    SMALL,
    Scene(Simulation("lorenz", samples=1_500, seed=4, outliers=0.01), None, wb.Lasso(0.001)),
    Scene(Simulation({"q": "p", "p": "-k*q"}, parameters={"k": 2.5}, samples=900), None, wb.STLSQ()),
    Scene(
        Simulation(scheme="euler", derivatives=True, lagged=True, samples=2_000),
        wb.Library(6, 2, extra=["sin(x)"], without=["y*z"], forbid={"x": ["1"]}),
        wb.STLSQ(0.055),
    ),
]


@pytest.fixture(scope="module")
def shared():
    return wb.Workbench(SMALL)


@pytest.fixture
def bench(shared):
    shared.reset()
    shared.wait()
    return shared


def same(first, second):
    return first.equations.text(None) == second.equations.text(None)


def test_it_opens_on_a_finished_example():
    bench = wb.Workbench()
    bench.wait()
    assert bench.model.compare(bench.data).exact and bench.stage.current
    assert bench.tabs.panels == {}


def test_an_example_made_of_sines_brings_them_but_a_scene_keeps_its_library(bench):
    bench.simulator.system.value = "thomas"
    assert bench.model.compare(bench.data).exact and bench.terms.trig.value
    bench.simulator.system.value = "lorenz"
    assert bench.model.library == SMALL.library
    bench.scene = replace(SMALL, source=Simulation("pendulum", samples=1_000))
    assert bench.model.library == SMALL.library


def test_the_sines_of_an_example_do_not_pass_to_a_file():
    bench = wb.Workbench(SMALL)
    bench.simulator.system.value = "pendulum"
    assert bench.model.library.trig
    bench.source.value = "Your own"
    bench.reader.load(wb.simulate("lorenz", samples=500).replace(truth=None))
    assert bench.model.names == ("x", "y", "z") and bench.model.library == SMALL.library
    bench.source.value = "Simulated"
    assert bench.model.library.trig


@pytest.mark.parametrize("scene", SCENES)
def test_a_scene_its_link_and_its_python_all_give_the_same_model(bench, scene, capsys):
    bench.scene = scene
    assert same(bench.model, scene.fit()) and bench.scene == scene
    link, namespace = bench.toolbar.link, {}
    exec(bench.python(), namespace)
    assert same(namespace["model"], bench.model)
    bench.reset()
    assert bench.scene == SMALL
    bench.toolbar.receive({"link": link})
    assert bench.scene == scene and same(bench.model, namespace["model"])


def link_of(described):
    return base64.urlsafe_b64encode(json.dumps(described).encode()).decode()


@pytest.mark.parametrize(
    "link",
    [
        "%%%",
        "ü",
        "A" * 20_000,
        link_of([1]),
        link_of({"simulation": None}),
        link_of({"simulation": {"samples": 10**7}}),
        link_of({"simulation": {"transient": 1e5}}),
        link_of({"simulation": {"noise": "loud"}}),
        link_of({"simulation": {"observe": [[1]]}}),
        link_of({"simulation": {"system": {"x": "open('f')"}}}),
        link_of({"simulation": {"system": {"<img src=x>": "1"}}}),
        link_of({"simulation": {}, "method": {"name": "os.system"}}),
        link_of({"simulation": {}, "library": {"degree": 10**6}}),
        link_of({"simulation": {"seed": 9}, "library": {"extra": [1]}}),
    ],
    ids=lambda link: str(len(link)),
)
def test_a_bad_link_gets_a_sentence_and_changes_nothing(bench, link):
    model = bench.model
    bench.toolbar.receive({"link": link})
    assert isinstance(bench.worker.error, wb.InputError)
    assert bench.scene == SMALL and bench.model is model


def test_a_file_opens_with_the_default_method_and_its_own_names(tmp_path):
    data = wb.simulate("van_der_pol", samples=2_000)
    path = tmp_path / "circuit.csv"
    np.savetxt(path, np.c_[data.t, data.x], delimiter=",", header="t,charge (C),<b>current</b>", comments="")
    bench = wb.Workbench(path)
    bench.wait()
    assert bench.model.method == wb.Automatic() and bench.model.equations.size == 4
    assert [trace.name for trace in bench.stage.attractors.figure.data] == ["Data", "Recovered"]
    assert "<b>current" not in bench.stage.attractors.figure.layout.yaxis.title.text
    assert "circuit.csv" in bench.python() and not hasattr(bench.reader, "path")


def test_a_saved_workspace_reopens_without_fitting_again(bench, tmp_path):
    bench.scene = SCENES[1]
    path = wb.save(bench, tmp_path / "talk.workbench")
    saved = wb.reopen(path)
    for again in (wb.Workbench(saved), wb.Workbench(path)):
        again.wait()
        assert again.scene == SCENES[1] and same(again.model, bench.model) and again.stage.current
    assert wb.Workbench(saved).model is saved.model


def test_a_method_keeps_its_result_while_another_is_looked_at(bench):
    first = bench.model
    bench.method_menu.value = "entropic"
    assert isinstance(bench.model.method, wb.EntropicRegression)
    bench.method_menu.value = "stlsq"
    assert bench.model is first


def test_a_hidden_tab_catches_up_when_it_is_opened(bench):
    code = bench.tabs.select("Show the Python")
    bench.tabs.select("Evidence")
    bench.panel.threshold.value = 0.321
    bench.wait()
    assert "0.321" not in code.text.value
    assert "0.321" in bench.tabs.select("Show the Python").text.value
    bench.tabs.select("Evidence")


def change_something(bench, rng):
    """One thing that a user might do. Returns whether it came during training."""
    simulator, panel = bench.simulator, bench.panel
    training = panel.manual and panel.worker.busy
    sliders = [simulator.noise, simulator.outliers, *simulator.parameters.values()]
    sliders += [getattr(panel, name) for name in ("threshold", "alpha") if hasattr(panel, name)]
    menus = [
        simulator.system,
        simulator.derivatives,
        simulator.scheme,
        simulator.observe_only,
        bench.stage.view,
    ]
    kind = rng.choices(
        ["slide", "menu", "library", "method", "tab", "run", "reset"], [10, 3, 2, 2, 1, 2, 0.3]
    )[0]
    if kind == "slide":
        slider = rng.choice(sliders)
        slider.value = slider.min + (slider.max - slider.min) * rng.random() ** 2
    elif kind == "menu":
        menu = rng.choice(menus)
        menu.index = rng.randrange(len(menu.options))
    elif kind == "library":
        bench.terms.degree.value, bench.terms.trig.value = rng.randint(1, 3), rng.random() < 0.3
    elif kind == "method":
        bench.method_menu.value = rng.choice(list(METHODS))
    elif kind == "tab":
        bench.tabs.select(rng.choice(["Evidence", "Same attractor?", "Show the Python", "Export"]))
    elif kind == "run":
        panel.stop() if panel.worker.busy and rng.random() < 0.3 else panel.run()
    else:
        bench.reset()
    if bench.panel.manual and kind == "method":
        bench.panel.run()
    threading.Event().wait(rng.choice([0, 0, 0.005, 0.05]))
    return training


def settle_and_check(bench):
    """Whatever is shown as current is what the controls give; whatever is not is marked."""
    if bench.panel.manual:
        bench.panel.refresh() if not bench.panel.worker.busy else bench.panel.stop()
    bench.wait(300)
    if not bench.stage.current:
        assert "wb-stale" in bench.stage._dom_classes or "No model yet" in bench.stage.equations.value
    elif not bench.panel.manual:
        np.testing.assert_array_equal(bench.latest_data.x, bench.scene.data().x)
        assert bench.latest.method == bench.scene.method
        fresh = bench.scene.fit().equations
        np.testing.assert_allclose(bench.latest.equations.coefficients, fresh.coefficients, rtol=1e-6)
        assert f"wb-{bench.latest.verdict}" in bench.stage.verdict.value


def at_rest(bench):
    """Every panel on the same small scene, so that what they hold can be compared."""
    for key in METHODS:
        bench.reset()
        bench.method_menu.value = key
        bench.wait(300)
    bench.reset()
    bench.wait(300)
    gc.collect()
    return sum(isinstance(item, ipywidgets.Widget) for item in gc.get_objects())


@pytest.mark.slow
def test_a_thousand_random_changes_leave_no_error_stale_result_or_growth(monkeypatch):
    bench = wb.Workbench(replace(SMALL, source=Simulation(samples=1_000, noise=0.01)))
    crashes, rng, during_training = [], random.Random(0), 0
    fail = type(bench.worker).fail

    def record(worker, error):
        crashes.extend([] if isinstance(error, wb.InputError) else [error])
        fail(worker, error)

    monkeypatch.setattr(type(bench.worker), "fail", record)
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    for title in TABS.keys() & {"Same attractor?", "Show the Python", "Export"}:
        bench.tabs.select(title)

    def burst(changes):
        nonlocal during_training
        for count in range(1, changes + 1):
            during_training += change_something(bench, rng)
            if count % 50 == 0:
                settle_and_check(bench)
        return at_rest(bench)

    widgets = burst(600)
    tracemalloc.start()
    try:
        burst(100)
        held = tracemalloc.get_traced_memory()[0]
        assert burst(300) == widgets
        assert tracemalloc.get_traced_memory()[0] - held < 5e6
    finally:
        tracemalloc.stop()
    assert crashes == [] and during_training >= 10
