"""The panel that sets every method's result on one record side by side."""

from dataclasses import replace
from html import escape
from typing import Any

from workbench.data.dataset import Dataset
from workbench.dynamics.library import Library
from workbench.panels import controls as ui
from workbench.panels.clickable import Clickable
from workbench.panels.panel import Panel
from workbench.panels.stage import VERDICTS
from workbench.plots.typesetting import equations_html
from workbench.progress import Progress
from workbench.studies.compare import Entry, MethodComparison, compare_methods, usual_methods
from workbench.studies.scene import Scene

MOST_TYPESET = 30  # terms: a longer model is a wall of text


class ComparePanel(Panel):
    """Terms, errors, forecast horizon, verdict and time for each method. `result` holds the comparison.

    Parameters
    ----------
    source
        A record, or a workbench, simulator or data panel to follow.
    library
        The candidate terms. A workbench supplies its own.
    """

    def __init__(self, source: Any, library: Library | None = None, *, embedded: bool = False) -> None:
        super().__init__(embedded=embedded)
        self._source, self._library = source, library
        self._bench = source if hasattr(source, "scene") else None
        self._asked: Any = None
        self.latest: MethodComparison | None = None
        self.delay = ui.toggle("Also the delay autoencoder", "It takes many seconds.")
        self.table, self.equations = Clickable(self._put_on_stage), ui.markup("", "wb-gallery")
        hint = (
            "Forecast error: what short forecasts miss, as a share of the change. "
            "Horizon: how long a typical one holds."
        )
        self.controls.children = [self.delay]
        self.evidence.children = [
            ui.card("Every method on this record", hint, self.table, wide=True),
            ui.card("What each one found", "", self.equations, wide=True),
        ]
        self.watch(self.refresh, self.delay)
        if not embedded:
            self.add_class("wb-study")
            if not isinstance(source, Dataset):
                source.listeners.append(self.refresh)
            self.attempt(self.refresh)

    @property
    def result(self) -> MethodComparison | None:
        """The comparison on the screen, once the work in hand is done."""
        self.wait()
        return self.latest

    def refresh(self) -> None:
        bench, source = self._bench, self._source
        data = bench.scene.source if bench else source if isinstance(source, Dataset) else source.latest
        library, methods = (
            bench.scene.library if bench else self._library,
            usual_methods(delay=self.delay.value),
        )
        if data is None:
            return self.worker.cancel("There is no record yet.")
        if (data, library, methods) == self._asked and self.worker.state in ("idle", "busy"):
            return None
        self._asked = (data, library, methods)
        self._take(MethodComparison(()))
        ui.flag(self.evidence, "wb-live", True)

        def work(progress: Progress) -> MethodComparison:
            return compare_methods(Scene(data).data(), library, methods, progress=progress)

        return self.worker.submit(work, self._take, preview=self._take, stage="Fitting")

    def _take(self, comparison: MethodComparison) -> None:
        self.latest, table = comparison, comparison.table()
        rows = [self._row(entry, cells) for entry, cells in zip(comparison, table.rows, strict=True)]
        rows += [
            f'<td class="wb-waiting" colspan="{len(table.header) + 1}">{escape(title)}</td>'
            for title in list(self._asked[2])[len(rows) :]
        ]
        header = "".join(f"<th>{title}</th>" for title in (*table.header, ""))
        lines = "".join(f"<tr>{cells}</tr>" for cells in (header, *rows))
        self.table.value = f'<table class="wb-table wb-compare">{lines}</table>'
        self.equations.value = "".join(
            f"<section><h4>{escape(e.title)}</h4>{_found(e)}</section>" for e in comparison
        )

    def _row(self, entry: Entry, cells: Any) -> str:
        shown = [f'<b class="wb-{c}">{VERDICTS[c]}</b>' if c in VERDICTS else escape(c) for c in cells]
        button = (
            f'<button data-key="{escape(entry.title)}" title="Put this method on the screen">Show</button>'
        )
        return "".join(f"<td>{cell}</td>" for cell in (*shown, button if self._bench and entry.model else ""))

    def _put_on_stage(self, title: str) -> None:
        if (bench := self._bench) and title in self._asked[2]:
            self.attempt(lambda: bench.show(replace(bench.scene, method=self._asked[2][title]), train=True))


def _found(entry: Entry) -> str:
    if entry.model is None:
        return f'<p class="wb-waiting">{escape(entry.failure)}</p>'
    if entry.model.equations.size > MOST_TYPESET:
        return f'<p class="wb-waiting">{entry.model.equations.size} terms: too many to read.</p>'
    return equations_html(entry.model.equations, entry.comparison)
