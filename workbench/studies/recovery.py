"""Where does a method break? Its rate of exact recovery over two settings."""

import dataclasses
import warnings
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from workbench.arrays import Floats
from workbench.dynamics.library import Library
from workbench.dynamics.systems import as_system
from workbench.errors import InputError, check_choice, check_count, check_number
from workbench.methods.discovery import Method, discover
from workbench.progress import Progress, Update, silent
from workbench.studies.bifurcation import usual_range
from workbench.studies.compare import against_truth, as_sentence
from workbench.studies.scene import Scene, Simulation
from workbench.studies.tables import Table

MOST_TRIALS = 100_000
MEASUREMENT = ("noise", "samples", "dt", "outliers", "outlier_size", "transient")
SHARES, COUNTS = ("noise", "outliers"), ("samples", "degree", "seed")
SUGGESTED: dict[str, Sequence[float]] = {
    "noise": (0.0, 0.02, 0.05, 0.1, 0.2),
    "samples": (500, 1_000, 2_000, 5_000),
    "outliers": (0.0, 0.02, 0.05, 0.1, 0.2),
    "degree": (2, 3, 4, 5),
    "threshold": (0.003, 0.01, 0.03, 0.1, 0.3),
    "penalty": (1e-5, 1e-4, 1e-3, 0.01, 0.1),
    "alpha": (0.5, 0.9, 0.99, 0.999),
}

Place = tuple[int, int, int]  # row, column and repeat


@dataclass(frozen=True)
class Trial:
    """How one fit went: its `wrong` terms, missing or spurious, or else the `failure` that left no model."""

    wrong: int | None = None
    failure: str = ""

    @property
    def recovered(self) -> bool:
        return self.wrong == 0


@dataclass(frozen=True, eq=False, repr=False)
class RecoveryMap:
    """The trials that are finished, by (row, column, repeat). Rows follow the first of the `settings`."""

    base: Scene
    settings: Mapping[str, Sequence[Any]]
    repeats: int
    trials: Mapping[Place, Trial]

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.settings.values()
        return len(rows), len(columns)

    @property
    def rates(self) -> Floats:
        """The share of each cell's fits with exactly the true terms. NaN where no trial has given a model."""
        rates = np.full(self.shape, np.nan)
        for row, column in np.ndindex(self.shape):
            if fits := [trial.recovered for trial in self.cell(row, column).values() if not trial.failure]:
                rates[row, column] = np.mean(fits)
        return rates

    @property
    def failures(self) -> list[str]:
        """Each different reason for which a trial gave no model."""
        return list(dict.fromkeys(trial.failure for trial in self.trials.values() if trial.failure))

    def cell(self, row: int, column: int) -> dict[int, Trial]:
        """One cell's finished trials, by repeat."""
        places = ((row, column, repeat) for repeat in range(self.repeats))
        return {place[2]: self.trials[place] for place in places if place in self.trials}

    def scene(self, row: int, column: int, repeat: int = 0) -> Scene:
        """The scene of one trial, to fit again or to hand to `Workbench`."""
        scene = self.base
        for (name, values), index in zip(self.settings.items(), (row, column), strict=True):
            scene = vary(scene, name, values[index])
        seed = _simulation(scene).seed
        check_count("seed", seed)
        return vary(scene, "seed", seed + repeat)

    def score(self, row: int, column: int) -> str:
        """Such as "3/5". It is "failed" if no trial gave a model, and empty before the first."""
        trials = self.cell(row, column).values()
        fits = [trial.recovered for trial in trials if not trial.failure]
        return f"{sum(fits)}/{len(fits)}" if fits else "failed" if trials else ""

    def table(self) -> Table:
        (down, rows), (across, columns) = self.settings.items()
        lines = [
            [value_text(down, v), *(self.score(r, c) for c in range(len(columns)))]
            for r, v in enumerate(rows)
        ]
        return Table([f"{down} \\ {across}", *(value_text(across, value) for value in columns)], lines)

    def __str__(self) -> str:
        return "\n".join([str(self.table()), *self.failures])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.table().html(*self.failures)


def recovery_map(
    settings: Mapping[str, Sequence[Any]],
    system: str | Mapping[str, str] | Simulation = "rossler",
    library: Library | None = None,
    method: Method | None = None,
    *,
    repeats: int = 5,
    n_jobs: int = -1,
    progress: Progress = silent,
) -> RecoveryMap:
    """Simulate and fit at every pair of values of two settings, with several seeds.

    The trials run on joblib. Inside `joblib.parallel_config(backend="dask")` they go to a Dask cluster.
    A trial that raises, or whose process dies, is recorded as a failure and the others go on.

    Parameters
    ----------
    settings
        Two names with their values, such as `{"noise": [0, 0.1], "samples": [500, 5000]}`. A name may be an
        argument of `simulate`, a parameter of the system, the library's `degree` or a field of the method.
    system
        A system, or a `Simulation` that also holds the settings that are not varied.
    n_jobs
        The number of workers, as in joblib.
    progress
        Each `Update` carries the map so far.
    """
    base = Scene(system if isinstance(system, Simulation) else Simulation(system), library, method)
    if (
        not isinstance(settings, Mapping)
        or len(settings) != 2
        or not all(np.asarray(v, dtype=object).ndim == 1 and len(v) for v in settings.values())
    ):
        raise InputError(
            'settings must be two names with lists of values: {"noise": [0, 0.1], "samples": [500, 5000]}.'
        )
    if isinstance(method, type):
        raise InputError(
            f"method must be a method's settings, such as wb.{method.__name__}(), not its class."
        )
    check_count("repeats", repeats, 1)
    if not isinstance(n_jobs, Integral) or not n_jobs:
        raise InputError(f"n_jobs must be a number of workers, or -1 for every core; got {n_jobs!r}.")
    plain = {name: [_plain(name, value) for value in values] for name, values in settings.items()}
    result = RecoveryMap(base, plain, repeats, {})
    rows, columns = result.shape
    check_count("The number of trials", rows * columns * repeats, 1, MOST_TRIALS)
    # Every cell gets its first trial before any gets a second, so that the outline shows early.
    scenes = {
        (r, c, k): result.scene(r, c, k) for k, r, c in product(range(repeats), range(rows), range(columns))
    }

    trials: dict[Place, Trial] = {}
    result = replace(result, trials=trials)
    progress(Update("Starting the workers", 0.0, result))
    with closing(_run_all(scenes, n_jobs)) as finished:
        for place, trial in finished:
            trials[place] = trial
            progress(Update(f"Fitted {len(trials):,} of {len(scenes):,}", len(trials) / len(scenes), result))
    return result


def variable_settings(scene: Scene) -> list[str]:
    """The names that `vary` takes for this scene."""
    source, method = _simulation(scene), scene.method
    fields: list[str] = (
        [f.name for f in dataclasses.fields(method)] if dataclasses.is_dataclass(method) else []
    )
    parameters = as_system(source.system, source.parameters).parameters
    return list(dict.fromkeys([*MEASUREMENT, "seed", *parameters, "degree", *fields]))


def suggested_values(scene: Scene) -> dict[str, Sequence[float]]:
    """The numeric settings of a scene that are worth a map, each with values that span its usual range."""
    source = _simulation(scene)
    system = as_system(source.system, source.parameters)
    steps = {"dt": [system.dt * factor for factor in (0.5, 1, 2, 5, 10)]}
    parameters = {
        name: np.linspace(*usual_range(system, name, value), 5).tolist()
        for name, value in system.parameters.items()
    }
    known = variable_settings(scene)
    return {name: values for name, values in (SUGGESTED | steps | parameters).items() if name in known}


def vary(scene: Scene, name: str, value: Any) -> Scene:
    """The scene with one setting changed."""
    check_choice("A setting to vary", name, variable_settings(scene))
    source, method = _simulation(scene), scene.method
    if name in (*MEASUREMENT, "seed"):
        return replace(scene, source=replace(source, **{name: value}))
    if name in as_system(source.system, source.parameters).parameters:
        return replace(scene, source=replace(source, parameters={**source.parameters, name: value}))
    if name == "degree":
        return replace(scene, library=replace(scene.library or Library(), degree=value))
    return replace(scene, method=replace(method, **{name: value}))  # type: ignore[type-var]


def value_text(name: str, value: Any) -> str:
    if name in SHARES:
        return f"{100 * value:.3g}%"
    return f"{value:.3g}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)


def _plain(name: str, value: Any) -> Any:
    """A setting's value as Python has it. Counts may come as floats, from `linspace`."""
    value = value.item() if isinstance(value, np.generic) else value
    if name in SHARES:
        check_number(name, value, 0)
    return int(value) if name in COUNTS and isinstance(value, float) and value.is_integer() else value


def _simulation(scene: Scene) -> Simulation:
    if not isinstance(scene.source, Simulation):
        raise InputError("Recovery is counted against the true equations, so it needs a simulated system.")
    return scene.source


def _run_one(place: Place, scene: Scene) -> tuple[Place, Trial]:
    try:
        data = scene.data()
        comparison = against_truth(discover(data, scene.library, scene.method), data)
    except Exception as error:
        return place, Trial(failure=as_sentence(error))
    if comparison is None:
        return place, Trial(
            failure="The model's variables are not the system's, so its terms cannot be compared."
        )
    return place, Trial(len(comparison.missing) + len(comparison.spurious))


def _run_all(scenes: Mapping[Place, Scene], n_jobs: int) -> Generator[tuple[Place, Trial], None, None]:
    """Each trial as it finishes. When a worker dies, the oldest left runs alone, as the suspect."""
    from joblib import Parallel, delayed

    waiting, alone = dict(scenes), False
    while waiting:
        places = [next(iter(waiting))] if alone else list(waiting)
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        results = parallel([delayed(_run_one)(place, waiting[place]) for place in places])
        try:
            for place, trial in results:
                del waiting[place]
                yield place, trial
            alone = False
        except Exception as error:
            if alone:
                del waiting[places[0]]
                yield places[0], Trial(failure=f"The worker was lost ({type(error).__name__}).")
            alone = not alone
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the trials that a cancel drops
                results.close()
