"""The whole screen as one widget."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import ipywidgets as widgets

from workbench.data.dataset import Dataset
from workbench.errors import InputError
from workbench.fitting.model import Model
from workbench.methods.stlsq import STLSQ
from workbench.panels import controls as ui
from workbench.panels.catalogue import METHODS, TABS, panel_class, panel_key
from workbench.panels.lessons import LessonPanel
from workbench.panels.library import LibraryPanel
from workbench.panels.method import MethodPanel
from workbench.panels.panel import Panel, Root, SourcePanel, Status, messages
from workbench.panels.simulator import SimulatorPanel
from workbench.panels.stage import Stage
from workbench.panels.tabs import Tabs
from workbench.panels.toolbar import Toolbar
from workbench.panels.upload import Upload
from workbench.panels.worker import SCREEN, Worker
from workbench.storage.scenes import scene_from_link, scene_to_link
from workbench.storage.workspace import Workspace
from workbench.studies.scene import Scene, Simulation

SIMULATION = Simulation(noise=0.01)
EXAMPLE = Scene(SIMULATION, method=STLSQ())
SIMULATED, MEASURED = "Simulated", "Your own"


class Workbench(Panel):
    """Data, library and method on the left; attractors, equations, verdict and evidence on the right.

    Parameters
    ----------
    data
        A record, a `Scene`, a saved model or workspace, or a file to read with the `options` of `load`.
        The default is the Rössler system, fitted.

    Attributes
    ----------
    simulator, reader, terms, panel
        The panels of the simulator, your own data, the library and the chosen method.
    latest, latest_data
        The model on the screen, and the record behind it with its truth. Unlike `model`, they never wait.
    """

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(embedded=True)
        self.source = ui.segments({SIMULATED: SIMULATED, MEASURED: MEASURED})
        self.method_menu = ui.choice("Method", "", {title: key for key, (title, _) in METHODS.items()})
        self.simulator = SimulatorPanel(SIMULATION, embedded=True)
        self.terms = LibraryPanel(lambda _library: self._feed())
        self.stage = Stage()
        self.tabs = Tabs({title: partial(self._make_tab, path) for title, path in TABS.items()})
        self.toolbar = Toolbar(lambda link: self.attempt(lambda: self.open_link(link)))
        self.lessons = LessonPanel(self, embedded=True)
        self._panels: dict[str, MethodPanel] = {}
        self._reader: Any = None
        self._train_next = False
        self._lay_out()
        self._open_first = partial(self.load, EXAMPLE if data is None else data, **options)
        with SCREEN:
            self.simulator.listeners.append(self._feed)
            self.watch(self._connect, self.source, self.method_menu)
            self._open_first()

    @property
    def panel(self) -> MethodPanel:
        key = self.method_menu.value
        if key not in self._panels:
            panel = self._panels[key] = panel_class(METHODS[key][1])(embedded=True)
            panel.on_library = self.terms.choose
            panel.listeners.append(partial(self._take_result, panel))
            panel.worker.listeners.append(self._write_link)
        return self._panels[key]

    @property
    def reader(self) -> Any:
        if self._reader is None:
            self._reader = panel_class("data_file.DataPanel")(embedded=True, host_files=False)
            ui.styled(self._reader.evidence, "wb-live")  # its table is needed most when reading fails
            self._reader.on_workspace = self.restore
            self._reader.listeners.append(self._take_record)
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
        self._supplier.wait()
        return self.panel.data

    @property
    def model(self) -> Model | None:
        """The last good model, once the work in hand is done. During training, the model so far."""
        self._supplier.wait()
        return self.panel.model

    @property
    def scene(self) -> Scene:
        """The settings as they stand. Assign to it to set every control at once."""
        with SCREEN:
            source = self.simulator.simulation if self._record is None else self._record
            return Scene(source, self.terms.library, self.panel.method)

    @scene.setter
    def scene(self, scene: Scene) -> None:
        self.show(scene)

    def load(self, data: Any, **options: Any) -> None:
        """Show anything that the constructor takes."""
        if isinstance(data, Model | Workspace):
            self.restore(data if isinstance(data, Workspace) else Workspace.of(data))
        elif isinstance(data, Scene | Dataset):
            self.show(data if isinstance(data, Scene) else Scene(data))
        else:
            with self._rearranging():
                self.reader.load(data, **options)
                self._set_controls(MEASURED, None, None)

    def show(self, scene: Scene, *, train: bool = False) -> None:
        """Set every control. With `train`, a method that waits for its button starts at once."""
        with self._rearranging():
            simulated = isinstance(scene.source, Simulation)
            if isinstance(scene.source, Simulation):
                self.simulator.simulation = scene.source
            self._set_controls(SIMULATED if simulated else MEASURED, scene.library, scene.method)
            if not simulated:
                self.reader.adopt(scene.source)
            self._train_next = train

    def restore(self, workspace: Workspace) -> None:
        """Show a saved workspace as it was, without fitting again."""
        scene, data = workspace.scene, workspace.data
        self.lessons.dismiss()
        with self._rearranging():
            if isinstance(scene.source, Simulation):
                self.simulator.adopt(scene.source, data)
                self._set_controls(SIMULATED, scene.library, scene.method)
            else:
                self._set_controls(MEASURED, scene.library, scene.method)
                self.reader.adopt(data)
            if workspace.model is not None:
                self.panel.restore(workspace.model, data, self.terms.library)

    def reset(self) -> None:
        """Go back to what the workbench opened with."""
        self.lessons.dismiss()
        self._open_first()

    def open_link(self, link: str) -> None:
        """Show the scene in the part of a link after `#scene=`."""
        if self._reader and self._reader.worker.busy:  # the link may be meant for the file being read
            self._reader.wait()
        self.show(scene_from_link(link, self._reader and self._reader.latest))
        self.lessons.dismiss()

    def python(self) -> str:
        """A script that reproduces what is on the screen."""
        return self.scene.python() if self._record is None else self.scene.python(self.reader.loading)

    def workers(self) -> list[Worker]:
        parts = (self._supplier, self.panel, self.stage, self.tabs, self.lessons)
        return [worker for part in parts for worker in part.workers()]

    @property
    def _supplier(self) -> SourcePanel:
        return self.simulator if self.source.value == SIMULATED else self.reader

    @property
    def _record(self) -> Dataset | None:
        """The user's own data, if that is what is being fitted. Until there is some, the simulation stays."""
        return self.reader.latest if self.source.value == MEASURED else None

    @contextmanager
    def _rearranging(self) -> Iterator[None]:
        """Change several controls, and act on them once."""
        with SCREEN:
            with self.quietly():
                yield
            self._connect()

    def _make_tab(self, path: str) -> Panel:
        return panel_class(path)(self, embedded=True)

    def _set_controls(self, source: str, library: Any, method: Any) -> None:
        self.source.value, self.method_menu.value = source, panel_key(method)
        self.terms.write(library)
        self.terms.forget_record()
        self.panel.adopt(method or self.panel.default_method)

    def _connect(self) -> None:
        """Put the chosen source and method on the screen, and stop the work of other methods."""
        supplier, panel = self._supplier, self.panel
        for other in self._panels.values():
            if other is not panel and other.worker.busy:
                other.stop()
        self._source_box.children = [supplier.controls, self._no_file]
        self._method_box.children = [panel.controls]
        self._evidence_box.children = [panel.evidence, self.stage.forecast_card]
        self._messages.children = [
            self.status,
            supplier.status,
            self.terms.status,
            panel.status,
            self._drawing,
        ]
        own = {} if supplier is self.simulator else {"Your data": supplier.evidence}
        self.tabs.lead_with({"Evidence": self._evidence_box} | own)
        ui.show(self._no_file, False)  # while a file is being read; `_pass_on` decides after that
        if not supplier.worker.busy:
            self._pass_on()
        self.stage.follow(panel, supplier.worker, self.terms.worker)
        self.tabs.outdate()
        self.lessons.refresh()

    def _feed(self) -> None:
        if not self._quiet:  # while several controls are being set, `_connect` follows
            self._pass_on()

    def _pass_on(self) -> None:
        """Hand the data and the library to the method."""
        ui.show(self._no_file, self.source.value == MEASURED and self._record is None)
        data = self._record or self.simulator.latest
        if data is None:
            return
        self.worker.clear()
        self.terms.suit(data)
        self.panel.update(data=data, library=self.terms.library)
        if self._train_next and self.panel.manual and self.panel.worker.state == "stopped":
            self.panel.run()
        self._train_next = False

    def _take_record(self) -> None:
        """A first file takes the default method, unless the user has set the example's to their liking."""
        if (
            not self._quiet
            and self.panel.method == EXAMPLE.method
            and self.panel.data is self.simulator.latest
        ):
            self.method_menu.value = panel_key(None)
        else:
            self._feed()

    def _take_drop(self, name: str, content: bytes) -> None:
        self.reader.load(content, name=name)
        self.source.value = MEASURED

    def _take_result(self, panel: MethodPanel) -> None:
        if panel is self.panel:
            self.terms.offer(panel.latest)
            self.tabs.outdate()
            self.lessons.refresh()
            self.announce()

    def _write_link(self, _worker: Worker) -> None:
        with suppress(InputError):  # the method's panel says what is wrong with its controls
            self.toolbar.link = scene_to_link(self.scene)

    def _lay_out(self) -> None:
        self._source_box, self._method_box = ui.column(), ui.column()
        self._no_file = ui.styled(ui.note("Until a file is open, the simulation stays on show."), "wb-hidden")
        self._evidence_box = ui.styled(widgets.Box(), "wb-evidence")
        self._messages, self._drawing = messages(), Status(self.stage.drawer)
        self.stage.fading.append(self.tabs)
        title = ui.markup(
            "<h1>Attractor Workbench</h1><p>Find the equations behind a time series</p>", "wb-title"
        )
        reset = ui.button("Reset", lambda: self.attempt(self.reset), "Back to the opening scene")
        steps = [
            ui.column(ui.row(ui.heading("Data"), self.source), self._source_box),
            ui.column(ui.row(ui.heading("Library")), self.terms.controls),
            ui.column(ui.row(ui.heading("Method"), ui.styled(self.method_menu, "wb-bare")), self._method_box),
        ]
        self.side = ui.styled(ui.column(*(ui.styled(step, "wb-step") for step in steps)), "wb-side")
        self.main = ui.styled(
            ui.column(self.lessons.evidence, self._messages, self.stage, self.tabs), "wb-main"
        )
        self.children = [
            Root(self),
            Upload(self._take_drop, self.worker.fail, anywhere=True),
            ui.styled(ui.row(title, self.lessons.controls, reset, self.toolbar), "wb-header"),
            ui.styled(widgets.Box([self.side, self.main]), "wb-body"),
        ]
        ui.styled(self, "wb-root", "wb-workbench")
