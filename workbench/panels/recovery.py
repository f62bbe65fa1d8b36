"""The panel that maps where a method recovers the true terms."""

from typing import Any

from workbench.data.dataset import Dataset
from workbench.errors import InputError, check_count
from workbench.panels import controls as ui
from workbench.panels import typed
from workbench.panels.panel import Panel
from workbench.panels.plot import Plot
from workbench.plots.sweeps import recovery_figure
from workbench.plots.theme import blank
from workbench.progress import Progress
from workbench.studies.recovery import RecoveryMap, recovery_map, suggested_values, vary
from workbench.studies.scene import Scene

MOST_VALUES = 12  # along one axis: more cells cannot hold their counts
MOST_SAMPLES = 100_000  # a longer trial would hold up Stop
MOST_WORKERS = 8  # each is a process of about 200 MB


class RecoveryPanel(Panel):
    """The rate of exact recovery over two settings, filling in live. `result` holds the map.

    Parameters
    ----------
    source
        A `Scene`, or a workbench to follow. There a click on a cell opens one of its trials.
    """

    def __init__(self, source: Any = None, *, embedded: bool = False) -> None:
        from joblib import cpu_count

        super().__init__(embedded=embedded)
        self._source = Scene() if source is None else source
        self._workers = min(MOST_WORKERS, cpu_count() - 1)  # one core stays with the screen
        self._asked: Any = None
        self._opened: Scene | None = None
        self.latest: RecoveryMap | None = None
        self.settings = [ui.choice("Upwards", "", ["noise"]), ui.choice("Across", "", ["samples"])]
        self.values = [ui.text("Values upwards", ""), ui.text("Values across", "")]
        self.repeats = ui.slider("Trials", "In each cell, each with its own seed.", 3, 1, 20, 1)
        self.parallel = ui.toggle("Use several cores", "", self._workers > 1)
        self.map, self.failures = Plot(height=320, name="recovery"), ui.note()
        ui.show(self.parallel, self._workers > 1)
        again = ui.row(ui.button("Run again", lambda: self.attempt(self.run)), self.parallel)
        self.controls.children = [*map(ui.column, self.settings, self.values), ui.column(self.repeats, again)]
        hint = "How many trials gave exactly the true terms."
        hint += "" if isinstance(self._source, Scene) else " Click a cell to open its worst trial."
        self.evidence.children = [
            ui.card("Where does this method break?", hint, self.map, self.failures, wide=True)
        ]
        self.map.on_click(lambda point: self.attempt(lambda: self.choose(point["y"], point["x"])))
        for axis, menu in enumerate(self.settings):
            self.watch(lambda axis=axis: self._change_setting(axis), menu)  # type: ignore[misc]
        self.watch(self.refresh, *self.values, self.repeats)
        if not embedded:
            self.add_class("wb-study")
            if not isinstance(self._source, Scene):
                self._source.listeners.append(lambda: self.attempt(self.refresh))
            self.attempt(self.refresh)

    @property
    def result(self) -> RecoveryMap | None:
        """The map on the screen, once the work in hand is done or stopped."""
        self.wait()
        return self.latest

    def choose(self, row: int, column: int) -> None:
        """Put a cell's worst trial on the workbench, as a click does."""
        if self.latest is not None and not isinstance(self._source, Scene):
            trials = self.latest.cell(row, column)
            worst = max(trials, key=lambda repeat: trials[repeat].wrong or 0, default=0)
            self._source.scene = self.latest.scene(row, column, worst)
            self._opened = self._source.scene

    def refresh(self) -> None:
        """Start a map, unless the one on the screen answers the settings as they stand."""
        scene = self._scene()
        if isinstance(scene.source, Dataset):
            return self._decline("Recovery is counted against the true equations: choose a simulated system.")
        if scene.source.observe or getattr(getattr(self._source, "panel", None), "manual", False):
            return self._decline(
                "Hidden variables have no true terms to count: measure all, and use another method."
            )
        self.set_useful(True)
        self._offer_settings(scene)
        if self._request() != self._asked or self.worker.state == "failed":
            self.run()
        return None

    def run(self) -> None:
        ui.flag(self.evidence, "wb-live", False)
        scene, settings, repeats = self._asked = self._request()
        workers = self._workers if self.parallel.value else 1
        self._take(RecoveryMap(scene, settings, repeats, {}))

        def work(progress: Progress) -> RecoveryMap:
            options = {"repeats": repeats, "n_jobs": workers, "progress": progress}
            return recovery_map(settings, scene.source, scene.library, scene.method, **options)

        self.worker.submit(work, self._take, preview=self._take, stage="Fitting")

    def _scene(self) -> Scene:
        scene = self._source if isinstance(self._source, Scene) else self._source.scene
        return self.latest.base if self.latest is not None and scene == self._opened else scene

    def _request(self) -> Any:
        """The scene, the two settings with their values, and the repeats."""
        scene, settings = self._scene(), {}
        usual = suggested_values(scene)
        for menu, box in zip(self.settings, self.values, strict=True):
            name, values = menu.value, typed.numbers(box.value, f"The values of {menu.value}")
            check_count(f"The number of values of {name}", len(values), 1, MOST_VALUES)
            whole = isinstance(usual[name][0], int)
            settings[name] = [int(value) if whole and value % 1 == 0 else value for value in values]
            for value in reversed(
                settings[name]
            ):  # the scene's own value plays no part, so it ends as the first
                scene = vary(scene, name, value)
        for samples in settings.get("samples", ()):
            check_count("samples", samples, 2, MOST_SAMPLES)
        if len(settings) < 2:
            raise InputError("Choose two different settings.")
        return scene, settings, self.repeats.value

    def _offer_settings(self, scene: Scene) -> None:
        usual = suggested_values(scene)
        with self.quietly():
            for axis, (menu, box) in enumerate(zip(self.settings, self.values, strict=True)):
                name = menu.value
                menu.options = list(usual)
                menu.value = name if name in usual else list(usual)[axis]
                if menu.value != name or not box.value:
                    self._suggest(axis)

    def _suggest(self, axis: int) -> None:
        values = suggested_values(self._scene())[self.settings[axis].value]
        self.values[axis].value = ", ".join(f"{value:g}" for value in values)

    def _change_setting(self, axis: int) -> None:
        with self.quietly():
            self._suggest(axis)
        self.refresh()

    def _decline(self, sentence: str) -> None:
        self._asked = self.latest = None
        self.worker.cancel(sentence)
        self.map.figure, self.failures.value = blank(""), ""
        self.set_useful(False)

    def _take(self, result: RecoveryMap) -> None:
        self.latest = result
        ui.flag(self.evidence, "wb-live", True)
        self.map.figure = recovery_figure(result)
        self.failures.value = "\n".join(
            f"Some trials gave no model: {reason}" for reason in result.failures[:3]
        )
