"""The base of every method's panel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from workbench.data.dataset import Dataset
from workbench.dynamics.library import Library
from workbench.dynamics.simulator import simulate
from workbench.fitting.model import Model
from workbench.methods.discovery import discover
from workbench.panels import controls as ui
from workbench.panels.library import LibraryPanel
from workbench.panels.panel import Panel, SourcePanel, Status, messages
from workbench.panels.stage import Stage
from workbench.panels.worker import SCREEN, Worker
from workbench.progress import Progress

_Request = tuple[Dataset | None, Library | None, Any]


class MethodPanel(Panel):
    """One method's controls and evidence. It refits whenever the data, the library or a control changes.

    A subclass sets `default_method`, and writes `build` and `draw`.

    Parameters
    ----------
    data
        A record, or a simulator or data panel to follow. The default is the Rössler system.
    library, method
        The settings to start from.

    Attributes
    ----------
    latest, latest_data
        The model on the screen, and the record behind it with its truth. Unlike `model`, they never wait.
    """

    default_method: ClassVar[Any]
    manual: ClassVar[bool] = False  # whether the work is so long that only `run` starts it
    idle_message: ClassVar[str] = "The settings have changed since this result."

    def __init__(
        self,
        data: Dataset | SourcePanel | None = None,
        library: Library | None = None,
        method: Any = None,
        *,
        embedded: bool = False,
    ) -> None:
        super().__init__(embedded=embedded)
        self.settings = self.default_method
        self.latest: Model | None = None
        self.latest_data: Dataset | None = None
        self.on_library: Callable[[Library | None], None] = lambda library: self.update(library=library)
        self._bound: dict[str, Any] = {}
        self._data: Dataset | None = None
        self._library = library
        self._source = data if isinstance(data, SourcePanel) else None
        self._others: list[Worker] = []
        self._asked: _Request | None = None
        self._answered: _Request | None = None
        self.worker.listeners.append(self._note_answer)
        self.build()
        self.adopt(self.default_method if method is None else method)
        if not embedded:
            self._stand_alone()
            self.update(data=data.data if isinstance(data, SourcePanel) else data or self.example())

    def build(self) -> None:
        """Make the widgets: `bind` the controls, and fill `controls.children` and `evidence.children`."""
        raise NotImplementedError

    def draw(self, model: Model) -> None:
        """Show a model's evidence. `latest_data.truth` is its truth, if there is one."""
        raise NotImplementedError

    def prepare(self, model: Model) -> None:
        """Work out, off the interface thread, whatever `draw` would have to wait for."""

    def preview(self, partial: Any) -> None:
        """Show an `Update.preview`. One that is a model goes on the screen like a result."""
        if isinstance(partial, Model):
            self.show(partial)

    def example(self) -> Dataset:
        """The record for a panel that is given none."""
        return simulate()

    def bind(self, **controls: Any) -> None:
        """Tie controls to the method's fields of the same names."""
        self._bound |= controls
        self.watch(self.refresh, *controls.values())

    def read(self) -> Any:
        """The method that the controls describe. Fields with no control keep their values in `settings`."""
        return replace(self.settings, **{name: control.value for name, control in self._bound.items()})

    def write(self, method: Any) -> None:
        """Set the controls to a method."""
        for name, control in self._bound.items():
            ui.put(control, getattr(method, name))

    def previous(self) -> Model | None:
        """The model whose work the next fit may reuse or continue."""
        return self.latest

    @property
    def method(self) -> Any:
        return self.read()

    @method.setter
    def method(self, method: Any) -> None:
        self.update(method=method)

    @property
    def library(self) -> Library | None:
        return self._library

    @library.setter
    def library(self, library: Library | None) -> None:
        self.on_library(library)

    @property
    def data(self) -> Dataset | None:
        return self._data

    @data.setter
    def data(self, data: Dataset) -> None:
        self.update(data=data)

    @property
    def model(self) -> Model | None:
        """The last good model, once the work in hand is done. During training, the model so far."""
        if not self.manual:
            self.wait()
        return self.latest

    def update(self, **changes: Any) -> None:
        """Change any of `data`, `library` and `method` at once, and refit."""
        with self.quietly():
            self._data = changes.get("data", self._data)
            self._library = changes.get("library", self._library)
            if "method" in changes:
                self.adopt(changes["method"])
        self.attempt(self.refresh)

    def refresh(self) -> None:
        """Answer a change: refit, or for a manual method, say that the result is out of date."""
        request = self._data, self._library, self.read()
        if self.worker.busy and request == self._asked:
            return
        if request == self._answered:
            self._asked = request
            self.worker.clear()
        elif self.manual:
            self.worker.cancel(self.idle_message)
        else:
            self.run()

    def run(self) -> None:
        """Start a fit with the controls as they stand."""
        self.attempt(self._submit)

    def show(self, model: Model, data: Dataset | None = None) -> None:
        """Put a model on the screen."""
        with SCREEN:
            self.latest, self.latest_data = model, self._data if data is None else data
            self._answered = None
            self.announce()
            with self.quietly():
                self.draw(model)

    def restore(self, model: Model, data: Dataset, library: Library | None = None) -> None:
        """Show a saved model with its settings, without fitting again."""
        with self.quietly():
            self._data, self._library = data, library
            self.adopt(model.method)
            self._asked = data, library, self.read()
            self.show(model)
            self.worker.clear()

    def workers(self) -> list[Worker]:
        return [self.worker, *self._others]

    def adopt(self, method: Any) -> None:
        """Set the controls to a method without fitting."""
        with self.quietly():
            self.write(method)
            self.settings = method

    def _submit(self) -> None:
        data, library, method, previous = self._data, self._library, self.read(), self.previous()
        if data is None:
            return
        self._asked = data, library, method

        def fit(progress: Progress) -> Model:
            model = discover(data, library, method, progress=progress, previous=previous)
            self.prepare(model)
            return model

        def show(model: Model) -> None:
            self.show(model, data)

        overtaken = None if self.manual else show
        self.worker.submit(fit, show, preview=self.preview, overtaken=overtaken, stage="Fitting")

    def _note_answer(self, worker: Worker) -> None:
        if worker.state == "idle":
            self._answered = self._asked

    def _stand_alone(self) -> None:
        """Add what `Workbench` would otherwise supply: the library's controls and the stage."""
        self.terms = terms = LibraryPanel(lambda library: self.update(library=library), self._library)
        self.on_library = terms.choose
        self.listeners.append(lambda: terms.offer(self.latest))
        self.stage = stage = Stage()
        source = self._source
        self._others = [*stage.workers(), *([source.worker] if source else [])]
        stage.follow(self, terms.worker, *([source.worker] if source else []))
        self.side.children = [ui.heading("Method"), self.controls, ui.heading("Library"), terms.controls]
        self.main.children = [messages(terms.status, self.status, Status(stage.drawer)), stage, self.evidence]
        self.evidence.children = [*self.evidence.children, stage.forecast_card]

        def follow_source() -> None:
            if source and source.latest:
                terms.suit(source.latest)
                self.update(data=source.latest, library=terms.library)

        if source:
            if first := source.data:
                terms.suit(first)
            source.listeners.append(follow_source)
