"""What all panels share: controls, evidence, a worker and a line that says what it is doing."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from workbench.data.dataset import Dataset
from workbench.panels import controls as ui
from workbench.panels.gadget import STATIC, Gadget, resend, script
from workbench.panels.worker import SCREEN, Worker, wait_for
from workbench.plots.typesetting import STYLE

_SHEETS = sorted(STATIC.glob("*.css"), key=lambda sheet: sheet.name != "style.css")  # the others add to it


class Root(Gadget):
    """Puts the CSS on the page, and has its panel sent afresh once it shows.

    Voila's page misses the updates that a worker sends while it is still building its widgets.
    """

    _esm = script("root.js")
    _css = STYLE + "".join(sheet.read_text(encoding="utf-8") for sheet in _SHEETS)

    def __init__(self, panel: widgets.Widget) -> None:
        super().__init__()
        self._panel = panel

    def receive(self, message: dict[str, Any]) -> None:
        resend(self._panel)


class Status(widgets.Box):
    """A worker's progress with a Stop button, or its error. It takes no room when all is well."""

    def __init__(self, worker: Worker, stop: Callable[[], object] | None = None) -> None:
        self._line = ui.markup()
        super().__init__([self._line, ui.button("Stop", stop or worker.cancel)])
        worker.listeners.append(self._follow)
        self._follow(worker)

    def _follow(self, worker: Worker) -> None:
        bar = (
            f'<progress value="{worker.fraction:.3f}"></progress>'
            if worker.fraction
            else "<progress></progress>"
        )
        sentence = html.escape(worker.message)
        if worker.state != "idle":
            self._line.value = f"{sentence}…{bar}" if worker.busy else f'<span role="alert">{sentence}</span>'
        self._dom_classes = ("wb-status", f"wb-{worker.state}")


def messages(*statuses: Status) -> widgets.Box:
    """Statuses that float above the results, so that nothing jumps when one appears."""
    return ui.styled(widgets.Box(statuses), "wb-messages")


class Panel(widgets.Box):
    """Controls beside their evidence. A subclass fills `controls.children` and `evidence.children`.

    Shown alone, a panel lays itself out. `Workbench` builds it `embedded`, and places `controls`, `status`
    and `evidence` itself. The evidence fades whenever it is not the answer to the controls as they stand.
    """

    def __init__(self, *, embedded: bool = False) -> None:
        super().__init__()
        self.embedded = embedded
        self.controls = ui.styled(ui.column(), "wb-controls")
        self.evidence = ui.styled(widgets.Box(), "wb-evidence")
        self.worker = Worker()
        self.status = Status(self.worker, self.stop)
        self.listeners: list[Callable[[], None]] = []
        self._quiet = False
        self.worker.listeners.append(
            lambda worker: ui.flag(self.evidence, "wb-stale", worker.state != "idle")
        )
        if not embedded:
            self.side = ui.styled(ui.column(self.controls), "wb-side")
            self.main = ui.styled(ui.column(messages(self.status), self.evidence), "wb-main")
            self.children = [Root(self), ui.styled(widgets.Box([self.side, self.main]), "wb-body")]
            self.add_class("wb-root")

    def watch(self, handler: Callable[[], object], *controls: widgets.Widget) -> None:
        """Call `handler` when one of these controls changes. If it raises, the page shows the error."""

        def changed(_change: object) -> None:
            with SCREEN:
                if not self._quiet:
                    self.attempt(handler)

        for control in controls:
            control.observe(changed, "value")

    def attempt(self, action: Callable[[], object]) -> None:
        """Run `action`, and show any error as a sentence: an exception in a callback would show nowhere."""
        with SCREEN:
            try:
                action()
            except Exception as error:
                self.worker.fail(error)

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Set controls without calling their handlers."""
        with SCREEN:
            before, self._quiet = self._quiet, True
            try:
                yield
            finally:
                self._quiet = before

    def announce(self) -> None:
        """Tell the `listeners` that there is a new result."""
        for listener in self.listeners:
            listener()

    def set_useful(self, useful: bool) -> None:
        """Hide the controls and the evidence while the panel has nothing to work on. Its status says why."""
        ui.show(self.controls, useful)
        ui.show(self.evidence, useful)

    def stop(self) -> None:
        """What the Stop button does."""
        self.worker.cancel()

    def workers(self) -> list[Worker]:
        """All that `wait` waits for."""
        return [self.worker]

    def wait(self, timeout: float | None = None) -> None:
        """Return when the panel shows the answer to its controls, or an error."""
        wait_for(self.workers, timeout)


class SourcePanel(Panel):
    """A panel that makes a record. A subclass hands each new one to `publish`."""

    latest: Dataset | None = None

    @property
    def data(self) -> Dataset | None:
        """The last good record, once the work in hand is done."""
        self.worker.wait()
        return self.latest

    def publish(self, data: Dataset) -> None:
        with SCREEN:
            self.latest = data
            self.announce()
