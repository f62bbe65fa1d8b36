"""The panel that asks whether the model has the same attractor."""

import html
from typing import Any

from workbench.data.dataset import Dataset
from workbench.fitting.model import Model
from workbench.panels import controls as ui
from workbench.panels.panel import Panel
from workbench.panels.plot import Plot
from workbench.plots import long_run
from workbench.progress import Progress
from workbench.studies.attractor import AttractorComparison, compare_attractors

PLOTS = {
    "Return map": (
        "Chaos draws a curve, and a cycle a few points.",
        long_run.return_map_figure,
    ),
    "Poincaré section": ("Where the variable rises through its mean.", long_run.section_figure),
    "Spectrum": ("Chaos puts power between the lines.", long_run.spectrum_figure),
    "Histogram": ("The time spent at each value.", long_run.histogram_figure),
}
TONES = {"same": "wb-supported", "near": "wb-approximate", "different": "wb-unsupported"}


class AttractorPanel(Panel):
    """A model's long run against the truth's, or against the data. `result` holds the comparison.

    Parameters
    ----------
    source
        A model, or a workbench or method panel to follow.
    data
        With a model: the simulated record that carries its truth.
    """

    def __init__(self, source: Any, data: Dataset | None = None, *, embedded: bool = False) -> None:
        super().__init__(embedded=embedded)
        self._source, self._data = source, data
        self.latest: AttractorComparison | None = None
        self.variable = ui.choice("Seen through", "The variable in the table and the plots.", {"": None})
        self.summary = ui.markup("", "wb-answer")
        self.plots = {title: Plot(height=250, name=title.split()[-1].lower()) for title in PLOTS}
        self.evidence.add_class("wb-long-run")
        self.controls.children = [self.variable]
        self.evidence.children = [
            ui.card("Is it the same attractor?", "", self.summary),
            *(ui.card(title, PLOTS[title][0], plot) for title, plot in self.plots.items()),
        ]
        self.watch(self._draw, self.variable)
        if not embedded:
            self.add_class("wb-study")
            if not isinstance(source, Model):
                source.listeners.append(self.refresh)
            self.attempt(self.refresh)

    @property
    def result(self) -> AttractorComparison | None:
        """The comparison on the screen, once the work in hand is done."""
        self.wait()
        return self.latest

    def refresh(self) -> None:
        source = self._source
        model, data = (
            (source, self._data) if isinstance(source, Model) else (source.latest, source.latest_data)
        )
        if model is None:
            self.worker.cancel("There is no model yet.")
            return

        def work(progress: Progress) -> AttractorComparison:
            comparison = compare_attractors(model, data, progress=progress)
            comparison.marks()  # cached, so that drawing holds nothing up
            return comparison

        self.worker.submit(work, self._take, stage="Following the model")

    def _take(self, comparison: AttractorComparison) -> None:
        before, self.latest = self.latest, comparison
        chosen = (
            before is not None and before.names == comparison.names and self.variable.value != before.clearest
        )
        if not chosen:
            with self.quietly():
                self.variable.options = list(zip(comparison.labels, comparison.names, strict=True))
                self.variable.value = comparison.clearest
        self._draw()

    def _draw(self) -> None:
        if (comparison := self.latest) is None:
            return
        variable, tone = self.variable.value, TONES[comparison.likeness]
        notes = "".join(f'<p class="wb-waiting">{html.escape(note)}</p>' for note in comparison.notes)
        answer = f'<p class="wb-verdict {tone}">{html.escape(comparison.summary)}</p>'
        self.summary.value = answer + comparison.table(variable).html() + notes
        for title, plot in self.plots.items():
            plot.figure = PLOTS[title][1](comparison, variable)
