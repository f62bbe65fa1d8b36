"""What the audience looks at: the attractors, the equations, the verdict and the forecast of one model."""

import html
import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import ipywidgets as widgets

from workbench.compiling import COMPILING
from workbench.data.dataset import Dataset
from workbench.fitting.model import Model
from workbench.panels import controls as ui
from workbench.panels.plot import Plot
from workbench.panels.worker import SCREEN, Worker
from workbench.plots.trajectories import attractor_figure, forecast_figure
from workbench.plots.typesetting import comparison_html, equations_html, sentence_html
from workbench.progress import Progress, Update
from workbench.studies.alignment import ALIGNED, aligned
from workbench.studies.rollout import Rollout, roll_out

if TYPE_CHECKING:
    from workbench.panels.method import MethodPanel

SETTLE, SETTLE_POLLS = 0.25, 5  # seconds without a change before the verdict is worked out, and looks in them
CUT_SHORT = " The curve shows the part before."
EMPTY = "No term is left, so the model stands still."
TESTING = '<p class="wb-waiting wb-testing">Testing the model against the data…</p>'
NO_VERDICT = '<p class="wb-waiting">Waiting for a finished model.</p>'
REASON_LINES, REASON_WIDTH = 6, 44  # lines of this many characters fill the verdict's card when presenting
ENLARGE = (
    '<details><summary><span class="wb-enlarge">Enlarge</span><span class="wb-shrink">Shrink</span>'
    "</summary></details>"
)
VERDICTS = {"supported": "✓ Supported", "approximate": "≈ Approximate", "unsupported": "✕ Unsupported"}


class Stage(widgets.Box):
    """Shows the latest model of the panel that it follows, and fades while that is out of date."""

    def __init__(self) -> None:
        self.attractors = ui.styled(Plot(height=370, name="attractors"), "wb-attractors")
        self.forecast = Plot(height=280, name="forecast")
        self.view = ui.segments({"Side by side": False, "Overlaid": True})
        self.axes = [ui.styled(widgets.Dropdown(), "wb-axis") for _ in range(3)]
        self.equations, self.outcome = ui.markup("", "wb-scroll"), ui.note()
        self.verdict = ui.markup("", "wb-scroll")
        self.key = ui.markup()
        self.drawer, self.judge = Worker(), Worker()
        self.upstream: list[Worker] = []
        self.forecast_card = ui.card(
            "Forecast", "The model runs freely from the first sample.", self.forecast
        )
        self._axis_menus = ui.styled(ui.row(*self.axes), "wb-hidden")
        self._alignment = ui.styled(ui.note(ALIGNED), "wb-hidden")
        self._panel: MethodPanel | None = None
        self._subject: tuple[Model | None, Dataset] | None = None
        self._judged: Model | None = None
        self._rollout: Rollout | None = None
        self._choosing_axes = False

        tools = ui.styled(ui.row(self._alignment, self._axis_menus, self.view), "wb-view-tools")
        view = ui.styled(
            ui.column(self.attractors, tools, ui.styled(self.outcome, "wb-outcome")), "wb-card", "wb-view"
        )
        equations = ui.column(ui.row(ui.markup("<h3>Equations</h3>", "wb-heading"), self.key), self.equations)
        ui.styled(equations, "wb-card", "wb-equations-card")
        super().__init__(
            [view, equations, ui.styled(ui.card("Verdict", "", self.verdict), "wb-verdict-card")]
        )
        self.add_class("wb-stage")
        self.fading = [self, self.forecast_card]
        self.drawer.listeners.append(self._review)
        self.judge.listeners.append(self._follow_judge)
        for control in (self.view, *self.axes):
            control.observe(self._change_view, "value")

    @property
    def current(self) -> bool:
        """Whether what is shown answers the controls as they stand."""
        behind = [*self.upstream, self.drawer, *([self._panel.worker] if self._panel else [])]
        return all(worker.state == "idle" for worker in behind)

    def follow(self, panel: "MethodPanel", *upstream: Worker) -> None:
        """Show this panel's results from now on. `upstream` are the workers that feed it."""
        with SCREEN:
            self._panel, self.upstream = panel, list(upstream)
            for worker in (panel.worker, *upstream):
                if self._review not in worker.listeners:
                    worker.listeners.append(self._review)
            if self._review not in panel.listeners:
                panel.listeners.append(self._review)
            self._review()

    def workers(self) -> list[Worker]:
        return [self.drawer, self.judge]

    def _review(self, _worker: Worker | None = None) -> None:
        """Bring the drawing, the fading and the verdict in line with the panel."""
        panel = self._panel
        if panel is None or panel.data is None:
            return
        # A manual method may never answer new data, so its old model gives way to that data alone.
        outdated = panel.latest_data is None or (panel.manual and panel.latest_data is not panel.data)
        subject = (None, panel.data) if outdated else (panel.latest, panel.latest_data or panel.data)
        if subject != self._subject:
            self._subject = subject
            self._draw(*subject)
        model, live = subject[0], panel.manual and panel.worker.busy
        for part in self.fading:
            ui.flag(part, "wb-stale", model is not None and not self.current and not live)
        ui.flag(panel.evidence, "wb-live", live)
        if model is not self._judged:
            if self.current and model is not None:
                self._judged = model
                self.judge.submit(lambda progress: _judge(model, progress), self._show_verdict)
            else:
                self._judged = None
                self.judge.clear()
        if self._judged is None or self.judge.busy:
            coming = not live and (self.judge.busy or self.drawer.busy or panel.worker.busy)
            self.verdict.value = TESTING if coming and model is not None else NO_VERDICT

    def _draw(self, model: Model | None, data: Dataset) -> None:
        def run(_progress: Progress) -> tuple[Rollout, bool]:
            rollout = roll_out(model, data)
            laid = aligned(rollout, model.names, data) if model and hasattr(model, "decode") else None
            return laid or rollout, laid is not None

        def show(result: tuple[Rollout, bool]) -> None:
            self._rollout = rollout = result[0]
            ui.show(self._alignment, result[1])
            self._offer_axes(rollout.labels)
            self._plot(rollout)
            self._write(model, data, rollout)

        self.drawer.submit(run, show, overtaken=show, stage="Simulating the model")

    def _plot(self, rollout: Rollout) -> None:
        axes = [menu.index for menu in self.axes] if len(rollout.labels) > len(self.axes) else None
        # With no model yet, its half stays empty: dropping it would make the page jump.
        both = replace(rollout, path=rollout.measured[:0]) if rollout.path is None else rollout
        self.attractors.figure = attractor_figure(both, axes, overlay=self.view.value)
        self.forecast.figure = forecast_figure(rollout, axes)

    def _write(self, model: Model | None, data: Dataset, rollout: Rollout) -> None:
        if model is None:
            self.equations.value = '<p class="wb-waiting">No model yet.</p>'
            self.key.value = self.outcome.value = ""
            return
        known = data.truth is not None and set(model.names) == set(data.truth.equations.names)
        comparison = model.compare(data) if known else None
        self.equations.value = equations_html(model.equations, comparison)
        self.key.value = comparison_html(comparison) if comparison else ""
        if not model.equations.size:
            self.outcome.value = EMPTY
        elif not rollout.reason and (escape := rollout.escape) is not None:
            self.outcome.value = f"The model is far outside the data by t = {escape:.4g}."
        else:
            drawn = rollout.path is not None and len(rollout.path) > 0
            self.outcome.value = rollout.reason + (CUT_SHORT if rollout.reason and drawn else "")

    def _offer_axes(self, labels: tuple[str, ...]) -> None:
        ui.show(self._axis_menus, len(labels) > len(self.axes))
        if len(labels) > len(self.axes) and labels != self.axes[0].options:
            self._choosing_axes = True
            for position, menu in enumerate(self.axes):
                menu.options = labels
                menu.index = position
            self._choosing_axes = False

    def _change_view(self, _change: object) -> None:
        with SCREEN:
            if self._rollout is not None and not self._choosing_axes:
                self._plot(self._rollout)

    def _show_verdict(self, model: Model) -> None:
        word = f'<p class="wb-verdict wb-{model.verdict}">{VERDICTS[model.verdict]}</p>'
        notes = "".join(f"<li>{sentence_html(note, model.equations)}</li>" for note in model.notes)
        wordy = sum(math.ceil(len(note) / REASON_WIDTH) for note in model.notes) > REASON_LINES
        self.verdict.value = f"{word}{ENLARGE * wordy}<ul>{notes}</ul>"

    def _follow_judge(self, judge: Worker) -> None:
        if judge.message == COMPILING:
            self.verdict.value = f'<p class="wb-waiting wb-testing">{COMPILING}…</p>'
        elif judge.error is not None:
            self.verdict.value = f'<p class="wb-waiting">No verdict: {html.escape(judge.message)}</p>'


def _judge(model: Model, progress: Progress) -> Model:
    """Work out the verdict, unless the model is replaced at once: it would slow a moving slider."""
    for _ in range(SETTLE_POLLS):
        time.sleep(SETTLE / SETTLE_POLLS)
        progress(Update("Testing the model", 0.0))
    model.assess(progress)
    return model
