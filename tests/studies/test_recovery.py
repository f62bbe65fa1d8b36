import os
from dataclasses import dataclass

import joblib
import numpy as np
import pytest

import workbench as wb
from workbench.studies.recovery import recovery_map
from workbench.studies.scene import Simulation

SETTINGS = {"noise": [0.01, 0.3], "threshold": [0.1, 0.5]}
SHORT = Simulation(samples=3_000)


def sweep(settings=SETTINGS, method=None, **options):
    return recovery_map(
        settings, SHORT, method=method or wb.STLSQ(0.1), **{"repeats": 2, "n_jobs": 1, **options}
    )


@dataclass(frozen=True)
class Fatal:
    """A method that ends its own process at a threshold of 0.5."""

    threshold: float = 0.1

    def fit(self, *arguments):
        if self.threshold == 0.5:
            os._exit(1)
        return wb.STLSQ(self.threshold).fit(*arguments)


def test_only_low_noise_and_a_low_threshold_recover_rossler():
    result = sweep()
    assert result.rates.tolist() == [[1, 0], [0, 0]]
    assert result.score(0, 0) == "2/2"


def test_each_trial_is_a_scene_that_gives_the_same_result():
    result = sweep({"c": [4.0, 5.7], "degree": np.arange(1, 3)})
    for place, trial in result.trials.items():
        scene = result.scene(*place)
        assert scene.source.seed == place[2]
        assert scene.fit().compare(scene.data()).exact == trial.recovered
    assert result.rates[:, 0].tolist() == [0, 0]


def test_counts_may_be_whole_floats_and_repeats_differ_when_the_seed_is_varied():
    result = sweep({"samples": np.linspace(2_000, 3_000, 2), "seed": [10]})
    assert not result.failures
    assert [result.scene(0, 0, repeat).source.seed for repeat in range(2)] == [10, 11]


def test_one_observed_variable_needs_no_list():
    assert Simulation("pendulum", samples=50, observe="theta").run().names == ("theta",)


@pytest.mark.parametrize("option", [{"n_jobs": 0}, {"method": wb.STLSQ}])
def test_bad_options_are_refused_by_name(option):
    with pytest.raises(wb.InputError, match=next(iter(option))):
        sweep(**option)


def test_a_failed_cell_keeps_the_others():
    result = sweep({"a": [0.2, 5.0], "noise": [0.0]})
    assert [result.score(0, 0), result.score(1, 0)] == ["2/2", "failed"]
    assert np.isnan(result.rates[1, 0])
    assert result.failures[0].startswith("Rössler: The solution")


def test_every_cell_has_a_trial_before_any_has_two_and_a_cancel_keeps_them():
    updates = []

    def stop_half_way(update):
        updates.append(update)
        if update.fraction == 0.5:
            raise wb.Cancelled

    with pytest.raises(wb.Cancelled):
        sweep(progress=stop_half_way)
    assert set(updates[-1].preview.trials) == {(row, column, 0) for row in (0, 1) for column in (0, 1)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": [0.1]}, "two names"),
        ({"noise": [], "samples": [100]}, "two names"),
        ({"noise": ["low"], "samples": [100]}, "noise must be"),
        ({"noise": [0.1], "length": [100]}, "'samples'"),
        ({"noise": [0.1], "threshold": [-1]}, "threshold must be"),
        ({"noise": np.zeros(1_000), "samples": np.ones(1_000)}, "number of trials"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message):
    with pytest.raises(wb.InputError, match=message):
        sweep(settings)


@pytest.mark.slow
def test_processes_give_the_same_map_and_one_that_dies_loses_only_its_trial():
    assert sweep(n_jobs=2).trials == sweep().trials
    result = sweep({"noise": [0.01], "threshold": [0.1, 0.5, 0.05]}, Fatal(), n_jobs=2, repeats=1)
    assert [result.score(0, column) for column in range(3)] == ["1/1", "failed", "1/1"]
    assert "worker was lost" in result.failures[0]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_map():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        result = sweep(n_jobs=-1)
        finished = cluster.scheduler.task_prefixes
        assert any("run_one" in name for name in finished)
    assert result.trials == sweep().trials
