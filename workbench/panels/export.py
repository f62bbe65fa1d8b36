"""The panel that hands a result to the user's browser as files."""

import html
import uuid
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from workbench.errors import InputError
from workbench.fitting.model import Model
from workbench.panels import controls as ui
from workbench.panels.gadget import Gadget, script
from workbench.panels.panel import Panel
from workbench.panels.worker import SCREEN, Worker
from workbench.storage.code import python_code
from workbench.storage.exports import EXPORTS
from workbench.storage.latex import latex
from workbench.storage.saving import SUFFIX, saved_bytes
from workbench.storage.tables import samples_csv
from workbench.storage.workspace import Workspace


class Download(Gadget):
    """Makes the browser save a file. Nothing is written on the machine that runs the kernel."""

    _esm = script("download.js")

    def offer(self, name: str, content: bytes) -> None:
        self.send({"name": name, "id": uuid.uuid4().hex}, [content])


class ExportPanel(Panel):
    """Download buttons for a model, or for whatever a `Workbench` or a method's panel shows.

    `buttons` holds them by kind: those of `export`, "data" and "workspace".
    """

    def __init__(self, source: Any, *, embedded: bool = False) -> None:
        super().__init__(embedded=embedded)
        if not isinstance(source, Model) and not hasattr(source, "latest_data"):
            raise InputError(f"Give a model, a Workbench or a method's panel; got {type(source).__name__}.")
        self.source, self.download = source, Download()
        self.buttons: dict[str, widgets.Button] = {}
        self._wanted: deque[tuple[str, Callable[[], bytes]]] = deque()
        self._writer = Worker()
        self._writer.listeners.append(self._follow_writer)
        self.latex, self.python = (
            ui.markup("", "wb-code", "wb-listing"),
            ui.markup("", "wb-code", "wb-listing"),
        )
        rows = [
            self._row(kind, entry.title, entry.description, entry.file_name, partial(_exported, kind))
            for kind, entry in EXPORTS.items()
        ]
        rows += [
            self._row(
                "data",
                "Data",
                "the record as it was fitted, as CSV",
                "data.csv",
                lambda w: samples_csv(w.data),
            ),
            self._row(
                "workspace",
                "Workspace",
                "data, settings and result, to reopen",
                f"workspace{SUFFIX}",
                saved_bytes,
            ),
        ]
        hint = "For an image fit for a slide, point at any plot and click its camera."
        downloads = [ui.styled(widgets.Box(rows), "wb-downloads"), self.download]
        listings = [
            ui.card("LaTeX", "Click to select it all.", self.latex),
            ui.card("Python", "It needs only NumPy and SciPy.", self.python),
        ]
        self.evidence.children = [ui.card("Download", hint, *downloads, wide=True), *listings]
        if not embedded:
            self.side.children = [
                ui.heading("Export"),
                ui.note("Each button saves a file through your browser."),
            ]
            if not isinstance(source, Model):
                source.listeners.append(self.refresh)
            self.refresh()

    def refresh(self) -> None:
        """Show the LaTeX and the Python of the model on the screen."""
        model = self.source if isinstance(self.source, Model) else self.source.latest
        for kind in EXPORTS:
            self.buttons[kind].disabled = model is None
        if model is None:
            self._show(["No model yet."] * 2)
        else:
            self._writer.submit(lambda _: [latex(model), python_code(model)], self._show)

    def workers(self) -> list[Worker]:
        return [self.worker, self._writer]

    def _send_wanted(self, _progress: object) -> None:
        """A worker answers only its newest request, so clicks wait in a queue that any request empties."""
        while self._wanted:
            name, make = self._wanted.popleft()
            content = make()
            with SCREEN:
                self.download.offer(name, content)

    def _follow_writer(self, writer: Worker) -> None:
        for listing in (self.latex, self.python):
            ui.flag(listing, "wb-outdated", writer.state != "idle")
        if writer.error is not None:
            self._show([writer.message] * 2)

    def _show(self, listings: list[str]) -> None:
        self.latex.value, self.python.value = (f"<pre>{html.escape(text)}</pre>" for text in listings)

    def _row(
        self, kind: str, title: str, hint: str, name: str, make: Callable[[Workspace], bytes]
    ) -> widgets.Box:
        def start() -> None:
            self._wanted.append((name, partial(make, Workspace.of(self.source))))
            self.worker.submit(self._send_wanted, lambda _: None, stage=f"Making {name}")

        self.buttons[kind] = ui.button(title, lambda: self.attempt(start), primary=kind == "workspace")
        return ui.row(self.buttons[kind], ui.note(hint))


def _exported(kind: str, workspace: Workspace) -> bytes:
    if workspace.model is None:
        raise InputError("There is no model to export yet.")
    return EXPORTS[kind].make(workspace.model, workspace.data)
