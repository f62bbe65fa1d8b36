"""The whole screen as one widget."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import ipywidgets as widgets

from workbench.data.dataset import Dataset
from workbench.errors import InputError
from workbench.fitting.model import Model
from workbench.methods.stlsq import STLSQ
from workbench.panels import controls as ui
from workbench.panels.code import CodePanel
from workbench.panels.library import LibraryPanel
from workbench.panels.method import MethodPanel
from workbench.panels.panel import Panel, Root, SourcePanel, Status, messages
from workbench.panels.simulator import SimulatorPanel
from workbench.panels.stage import Stage
from workbench.panels.tabs import Tabs
from workbench.panels.toolbar import Toolbar
from workbench.panels.worker import SCREEN, Worker
from workbench.storage.scenes import scene_from_link, scene_to_link
from workbench.storage.settings import method_name
from workbench.studies.scene import Scene, Simulation

OPENING = Scene(Simulation(noise=0.01), method=STLSQ())
# Panels are named, not imported: each is loaded when it is first asked for.
METHODS = {
    "automatic": ("Automatic", "automatic.AutomaticPanel"),
    "stlsq": ("Threshold", "threshold.ThresholdPanel"),
    "entropic": ("Entropic regression", "entropic.EntropicPanel"),
    "delay": ("Delay autoencoder", "trainer.TrainerPanel"),
}
STUDIES: dict[str, str] = {}


def _panel_class(path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"workbench.panels.{module}"), name)


class Workbench(Panel):
    """Data, library and method on the left; attractors, equations, verdict and evidence on the right.

    Parameters
    ----------
    data
        A record or a `Scene`. The default is the Rössler system, fitted.

    Attributes
    ----------
    simulator, terms, panel
        The panels of the simulator, the library and the chosen method. Their controls can be set from code.
    latest, latest_data
        The model on the screen, and the record behind it with its truth. Unlike `model`, they never wait.
    """

    def __init__(self, data: Dataset | Scene | None = None) -> None:
        super().__init__(embedded=True)
        self.source = ui.segments({"Simulated": "simulated", "Your own": "measured"})
        self.method_menu = ui.choice("Method", "", {title: key for key, (title, _) in METHODS.items()})
        self.simulator = SimulatorPanel(embedded=True)
        self.terms = LibraryPanel(lambda _library: self._feed())
        self.stage = Stage()
        self.toolbar = Toolbar(lambda link: self.attempt(lambda: self.open_link(link)))
        self._panels: dict[str, MethodPanel] = {}
        self._reader: Any = None
        self._train_next = False
        self._source_box, self._method_box, self._evidence_box = (
            ui.column(),
            ui.column(),
            ui.styled(widgets.Box(), "wb-evidence"),
        )
        self._messages, self._drawing = messages(), Status(self.stage.drawer)
        makers: dict[str, Callable[[], Any]] = {title: self._maker(path) for title, path in STUDIES.items()}
        makers["Show the Python"] = lambda: CodePanel(self.python, embedded=True)
        self.tabs = Tabs(("Evidence", self._evidence_box), makers)
        self.stage.fading.append(self._evidence_box)
        self._lay_out()
        self.simulator.listeners.append(self._feed)
        self.watch(self._connect, self.source, self.method_menu)
        self._opening = OPENING if data is None else data if isinstance(data, Scene) else Scene(data)
        self.scene = self._opening

    @property
    def panel(self) -> MethodPanel:
        key = self.method_menu.value
        if key not in self._panels:
            panel = self._panels[key] = _panel_class(METHODS[key][1])(embedded=True)
            panel.on_library = self.terms.choose
            panel.listeners.append(lambda: self._take_result(panel))
            panel.worker.listeners.append(lambda _worker: self._write_link())
        return self._panels[key]

    @property
    def reader(self) -> Any:
        """The panel for your own data."""
        if self._reader is None:
            self._reader = _panel_class("data_file.DataPanel")(embedded=True)
            self._reader.listeners.append(self._feed)
        return self._reader

    @property
    def latest(self) -> Model | None:
        return self.panel.latest

    @property
    def latest_data(self) -> Dataset | None:
        return self.panel.latest_data

    @property
    def data(self) -> Dataset | None:
        """The last good record, once the work in hand is done."""
        return self._supplier.data

    @property
    def model(self) -> Model | None:
        """The last good model, once the work in hand is done. During training, the model so far."""
        self._supplier.worker.wait()
        return self.panel.model

    @property
    def scene(self) -> Scene:
        """The settings as they stand. Assign to it to set every control at once."""
        with SCREEN:
            record = self._supplier.latest if self.source.value == "measured" else None
            return Scene(
                self.simulator.simulation if record is None else record, self.terms.library, self.panel.method
            )

    @scene.setter
    def scene(self, scene: Scene) -> None:
        self.show(scene)

    def show(self, scene: Scene, *, train: bool = False) -> None:
        """Set every control. With `train`, a method that waits for its button starts at once."""
        if not isinstance(scene.source, Simulation | Dataset):
            raise InputError(
                f"Give a Dataset, such as wb.load(...) returns; got {type(scene.source).__name__}."
            )
        with self.quietly():
            self._set_controls(scene)
            self._train_next = train
            if isinstance(scene.source, Dataset):
                self.reader.adopt(scene.source)
            else:
                self.simulator.run()
            self._connect()

    def reset(self) -> None:
        """Go back to the scene that the workbench opened with."""
        self.scene = self._opening

    def open_link(self, link: str) -> None:
        """Show the scene in the part of a link after `#scene=`."""
        self.scene = scene_from_link(link, self._reader.latest if self._reader else None)

    def python(self) -> str:
        """A script that reproduces what is on the screen."""
        return self.scene.python()

    def workers(self) -> list[Worker]:
        return [self._supplier.worker, *self.panel.workers(), *self.stage.workers(), *self.tabs.workers()]

    @property
    def _supplier(self) -> SourcePanel:
        return self.simulator if self.source.value == "simulated" else self.reader

    def _maker(self, path: str) -> Callable[[], Any]:
        return lambda: _panel_class(path)(self, embedded=True)

    def _set_controls(self, scene: Scene) -> None:
        key = "automatic" if scene.method is None else method_name(scene.method)
        if isinstance(scene.source, Simulation):
            self.simulator.write(scene.source)
        self.source.value = "simulated" if isinstance(scene.source, Simulation) else "measured"
        self.method_menu.value = key if key in METHODS else "stlsq"
        self.terms.write(scene.library)
        self.terms.forget_variables()
        self.panel.adopt(scene.method or self.panel.default_method)

    def _connect(self) -> None:
        """Put the chosen source and method on the screen, and stop the work of the others."""
        supplier, panel = self._supplier, self.panel
        for other in self._panels.values():
            if other is not panel and other.worker.busy:
                other.stop()
        self._source_box.children = [supplier.controls]
        self._method_box.children = [panel.controls]
        self._evidence_box.children = [panel.evidence, self.stage.forecast_card]
        self._messages.children = [
            self.status,
            supplier.status,
            self.terms.status,
            panel.status,
            self._drawing,
        ]
        if not supplier.worker.busy:
            self._feed()
        self.stage.follow(panel, supplier.worker, self.terms.worker)
        self.tabs.outdate()

    def _feed(self) -> None:
        """Hand the data and the library to the method."""
        data = self._supplier.latest
        if data is None:
            return
        self.worker.clear()
        self.terms.suit(data.names, data.input_names)
        self.panel.update(data=data, library=self.terms.library)
        if self._train_next and self.panel.manual:
            self.panel.run()
        self._train_next = False

    def _take_result(self, panel: MethodPanel) -> None:
        if panel is self.panel:
            self.terms.offer(panel.latest)
            self.tabs.outdate()
            self.announce()

    def _write_link(self) -> None:
        try:
            self.toolbar.link = scene_to_link(self.scene)
        except InputError:  # the method's own panel says what is wrong with its controls
            return

    def _lay_out(self) -> None:
        title = ui.markup(
            "<h1>Attractor Workbench</h1><p>Find the equations behind a time series</p>", "wb-title"
        )
        reset = ui.button("Reset", lambda: self.attempt(self.reset), "Back to the opening scene")
        self.header = ui.styled(ui.row(title, reset, self.toolbar), "wb-header")
        steps = [
            ui.column(ui.row(ui.heading("Data"), self.source), self._source_box),
            ui.column(ui.row(ui.heading("Library")), self.terms.controls),
            ui.column(ui.row(ui.heading("Method"), ui.styled(self.method_menu, "wb-bare")), self._method_box),
        ]
        self.side = ui.styled(ui.column(*(ui.styled(step, "wb-step") for step in steps)), "wb-side")
        self.main = ui.styled(ui.column(self._messages, self.stage, self.tabs), "wb-main")
        self.children = [Root(self), self.header, ui.styled(widgets.Box([self.side, self.main]), "wb-body")]
        ui.styled(self, "wb-root", "wb-workbench")
