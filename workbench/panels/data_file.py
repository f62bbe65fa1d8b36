"""The panel that opens the user's own measurements."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from workbench.data.dataset import Dataset
from workbench.data.examples import EXAMPLES, fetch
from workbench.data.loading import Reading, interpret, naming
from workbench.data.options import Format, split_options
from workbench.data.readers.files import read_bytes, read_table
from workbench.data.table import ChoiceNeeded, Parts, Table
from workbench.errors import InputError
from workbench.panels import controls as ui
from workbench.panels.data_controls import DataControls, in_panel_words
from workbench.panels.data_preview import DataPreview
from workbench.panels.panel import SourcePanel
from workbench.panels.upload import Upload
from workbench.plots.trajectories import time_figure
from workbench.storage.archive import is_saved, is_saved_file
from workbench.storage.workspace import Workspace


@dataclass(frozen=True, eq=False)
class _Request:
    """What to read and how. `tables` keeps the last parse, so that a new choice of columns is quick."""

    source: Any
    name: str
    options: dict[str, Any]
    example: str = ""
    tables: dict[Format, Table] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Outcome:
    """As far as a request got. A table that cannot be interpreted is still shown, to choose from."""

    table: Table | None = None
    parts: Parts | None = None
    reading: Reading | None = None
    figure: Any = None
    error: InputError | None = None


class DataPanel(SourcePanel):
    """Upload a file, see its table, plot and audit, and pick its columns and range. `data` is the record.

    Parameters
    ----------
    data
        Anything that `load` takes, or a Dataset, to start with. `options` are those of `load`.
    host_files
        Whether a path on the machine that runs the kernel may be typed. Never for a shared server.

    Attributes
    ----------
    on_workspace
        Called with a saved workspace or model that is opened here. By default only its data are taken.
    """

    def __init__(
        self, data: Any = None, *, embedded: bool = False, host_files: bool = True, **options: Any
    ) -> None:
        super().__init__(embedded=embedded)
        self.on_workspace: Callable[[Workspace], None] = lambda workspace: self.adopt(workspace.data)
        self.upload = Upload(lambda name, content: self.load(content, name=name), self.worker.fail)
        self.examples = ui.choice(
            "Example", "", {"Or choose one…": ""} | {e.title: name for name, e in EXAMPLES.items()}
        )
        self.choices, self.preview = DataControls(self, self.update), DataPreview()
        self._request: _Request | None = None
        self._origins: WeakKeyDictionary[Dataset, _Request] = WeakKeyDictionary()
        self.controls.children = [self.upload, self.examples, *self.choices.widgets]
        if embedded:  # the cards are then behind a tab
            self.controls.children = [*self.controls.children, self.preview.brief]
        self.evidence.children = self.preview.cards
        self.watch(self._choose_example, self.examples)
        if host_files:
            self.path = ui.text("Path", "A file on the machine that runs Python.")
            self.controls.children = [*self.controls.children, ui.fold("Open by path", self.path)]
            self.watch(self._type_path, self.path)
        if not embedded:
            self.side.children = [ui.heading("Your data"), self.controls]
        if data is not None:
            self.load(data, **options)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that make `load` read the file as the panel does."""
        return dict(self._request.options) if self._request else {}

    @property
    def loading(self) -> str:
        """A line of Python that gives the record on the screen."""
        request = self._origins.get(self.latest) if self.latest else None
        if request is None or not request.name:
            return 'data = wb.load("your-file.csv")'
        defaults = EXAMPLES[request.example].options if request.example else {}
        options = dict.fromkeys(defaults) | request.options
        given = [f"{name}={value!r}" for name, value in options.items() if value != defaults.get(name)]
        call, first = ("example", request.example) if request.example else ("load", request.name)
        return f"data = wb.{call}({', '.join([repr(first), *given])})"

    def load(self, source: Any, *, name: str = "", **options: Any) -> None:
        """Read anything that `load` takes, or reopen a saved file. `name` labels bytes."""
        is_path = isinstance(source, str | os.PathLike)
        if isinstance(source, Dataset):
            self.adopt(source)
        elif is_saved_file(source) if is_path else isinstance(source, bytes) and is_saved(source):
            self._reopen(source, name)
        else:
            content = read_bytes(source) if hasattr(source, "read") else source
            self._submit(_Request(content, name or (str(source) if is_path else ""), options))

    def load_example(self, name: str) -> None:
        example = EXAMPLES[name]
        self._submit(_Request(None, example.title, dict(example.options), example=name))

    def update(self, **options: Any) -> None:
        """Change some options of `load`, and read again. None leaves an option to be worked out."""
        if self._request is None:
            raise InputError("Open a file first.")
        merged = {
            name: value for name, value in (self._request.options | options).items() if value is not None
        }
        self._submit(replace(self._request, options=merged))

    def adopt(self, data: Dataset) -> None:
        """Show a record that is already read, and publish that very record at once."""
        columns = [f"column {k + 2}" for k in range(len(data.names + data.input_names))]
        states, inputs = columns[: len(data.names)], columns[len(data.names) :]
        options = {"time": "column 1", "states": states, "inputs": inputs, "run": "none", "repair": False}
        request = self._origins.get(data) or _Request(data, "", options)
        outcome = _read(request, data)
        with self.quietly():
            self._request = request
            self._show(request, outcome)
            self.worker.clear()
        self.publish(data)

    def _choose_example(self) -> None:
        if self.examples.value:
            self.load_example(self.examples.value)

    def _type_path(self) -> None:
        if path := self.path.value.strip(" \"'"):
            self.load(path)

    def _reopen(self, source: Any, name: str) -> None:
        from workbench.storage.saving import reopen

        def work(_progress: object) -> Workspace:
            with naming(name):
                saved = reopen(source)
            return saved if isinstance(saved, Workspace) else Workspace.of(saved)

        self.worker.submit(work, lambda workspace: self.on_workspace(workspace), stage="Reopening")

    def _submit(self, request: _Request) -> None:
        def done(outcome: _Outcome) -> None:
            with self.quietly():
                self._show(request, outcome)
            if outcome.reading is None:
                raise InputError(in_panel_words(str(outcome.error)))
            self._origins[outcome.reading.data] = request
            self.worker.clear()
            self.publish(outcome.reading.data)

        self._request = request
        self.worker.submit(
            lambda _: _read(request), done, stage=f"Reading {Path(request.name).name or 'the data'}"
        )

    def _show(self, request: _Request, outcome: _Outcome) -> None:
        reading, error = outcome.reading, in_panel_words(str(outcome.error or ""))
        self.upload.caption = Path(request.name).name
        self.examples.value = request.example
        self.choices.show(request.options, outcome.table, reading, outcome.parts, error)
        notes = [in_panel_words(note) for note in reading.data.notes] if reading else [error]
        self.preview.show(outcome.table, reading.roles if reading else None, outcome.figure, notes)


def _read(request: _Request, known: Dataset | None = None) -> _Outcome:
    """`known` is the record that the request is already known to give."""
    table = None
    try:
        with naming(Path(request.name).name):
            format_, choices = split_options(request.options)
            if format_ not in request.tables:
                parsed = read_table(fetch(request.example) if request.example else request.source, format_)
                request.tables.clear()
                request.tables[format_] = parsed
            table = request.tables[format_]
            if request.example:
                table = replace(table, notes=(EXAMPLES[request.example].credit, *table.notes))
            reading = interpret(table, choices)
    except InputError as error:
        parts = error.parts if isinstance(error, ChoiceNeeded) else table.parts if table else None
        return _Outcome(table, parts, error=error)
    reading = replace(reading, data=known) if known else reading
    return _Outcome(table, table.parts, reading, time_figure(reading.data))
