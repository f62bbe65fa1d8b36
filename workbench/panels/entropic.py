"""The panel of entropic regression: its tolerance, and its search one step at a time."""

import html
from dataclasses import replace
from typing import Any

from workbench.dynamics.terms import ONE, Term
from workbench.fitting.model import Model
from workbench.methods.entropic import EntropicRegression
from workbench.panels import controls as ui
from workbench.panels.method import MethodPanel
from workbench.panels.plot import Plot
from workbench.panels.preparation import derivative_menu, spike_menu
from workbench.plots.entropic import STAGES, search_figure, shuffle_figure, step_figure, term_label

TESTS = {
    "Unconditional": "unconditional",
    "Conditional": "conditional",
    "Every candidate": "every",
}
ESTIMATORS = {"Neighbours": "neighbours", "Histogram": "histogram"}
NORMS = {"Maximum": "max", "Euclidean": "euclidean", "Manhattan": "manhattan"}


class EntropicPanel(MethodPanel):
    """Entropic regression, live.

    `alpha` and `tolerance` are two handles on one number: the last one moved rules.
    `equation` and `step` choose the part of the search that is shown. Steps count from 1.
    """

    default_method = EntropicRegression()

    def build(self) -> None:
        self._direct = False
        self._build_controls()
        self._build_evidence()

    def read(self) -> EntropicRegression:
        return replace(
            super().read(), alpha=self.alpha.value, tolerance=self.tolerance.value if self._direct else None
        )

    def write(self, method: EntropicRegression) -> None:
        super().write(method)
        ui.put(self.alpha, method.alpha)
        self._direct = method.tolerance is not None
        if self._direct:
            ui.put(self.tolerance, method.tolerance)
        self._show_options()

    def draw(self, model: Model) -> None:
        options = [(f"{name}′", name) for name in model.names]
        if list(self.equation.options) != options:
            self.equation.options, self.equation.index = options, 0
        self._draw_search()

    def _build_controls(self) -> None:
        usual = self.default_method
        self.mode = ui.segments({"Improved": "improved", "Classic": "classic"})
        self.alpha = ui.slider(
            "α", "Share of shuffles that a term must beat.", usual.alpha, 0.5, 0.999, 0.001
        )
        self.tolerance = ui.slider(
            "Tolerance", "The information a term must add, in nats.", 0.0, 0.0, 1.0, 0.005
        )
        self.source = ui.note()
        self.shuffles = ui.slider(
            "Shuffles", "More give a steadier tolerance.", usual.shuffles, 20, 1_000, 20
        )
        self.shuffle_test = ui.choice("Shuffle test", "Conditional is the paper's, and slower.", TESTS)
        self.estimator = ui.choice("Estimator", "How information is measured.", ESTIMATORS)
        self.neighbours = ui.slider(
            "Neighbours", "More: less scatter, more bias.", usual.neighbours, 1, 20, 1
        )
        self.norm = ui.choice("Distance", "Between neighbours.", NORMS)
        self.bins = ui.slider("Bins", "For each variable.", usual.bins, 2, 64, 1)
        self.forward = ui.toggle("Forward stage", "Off: only remove terms.", usual.forward)
        self.robust = ui.toggle("Robust final fit", "Discount large residuals.", usual.robust)
        self.derivative, self.despike = derivative_menu(), spike_menu()
        groups = {
            "Information": ("shuffles", "shuffle_test", "estimator", "neighbours", "norm", "bins"),
            "More options": ("forward", "robust", "derivative", "despike"),
        }
        controls = {title: {name: getattr(self, name) for name in names} for title, names in groups.items()}
        for group in controls.values():
            self.bind(**group)
        self.bind(mode=self.mode)
        self.watch(lambda: self._hand_over(direct=False), self.alpha)
        self.watch(lambda: self._hand_over(direct=True), self.tolerance)
        self.watch(self._show_options, self.estimator)
        folds = [ui.fold(title, *group.values()) for title, group in controls.items()]
        self.controls.children = [self.mode, self.alpha, self.tolerance, self.source, *folds]

    def _build_evidence(self) -> None:
        self.equation = ui.segments({})
        self.step = ui.slider("Step", "", 1, 1, 1, 1)
        self.account = ui.markup()
        self.step_plot = Plot(height=290, name="entropic-step")
        self.search_plot = Plot(height=290, name="entropic-search")
        self.shuffle_plot = Plot(height=290, name="entropic-shuffles")
        back = ui.button("◀ Back", lambda: self._go_to(self.step.value - 1), "The step before")
        onward = ui.button("Next ▶", lambda: self._go_to(self.step.value + 1), "The step after")
        self.search_plot.on_click(self._open_point)
        self.watch(self._draw_search, self.equation, self.step)
        self.evidence.children = [
            ui.card(
                "One step",
                "What each candidate adds. ▼ decided the step; ✓ is a true term; “all” is the whole library.",
                ui.row(back, onward),
                self.account,
                self.step_plot,
            ),
            ui.card(
                "The whole search",
                "The information that decided each step. Click one to open it.",
                self.equation,
                self.step,
                self.search_plot,
            ),
            ui.card(
                "Shuffle test", "What the estimator reports when there is nothing to find.", self.shuffle_plot
            ),
        ]

    def _hand_over(self, *, direct: bool) -> None:
        self._direct = direct
        self.refresh()

    def _show_options(self) -> None:
        for control in (self.neighbours, self.norm):
            ui.show(control, self.estimator.value == "neighbours")
        ui.show(self.bins, self.estimator.value == "histogram")

    def _go_to(self, step: int) -> None:
        self.step.value = min(max(step, 1), self.step.max)

    def _open_point(self, point: dict[str, Any]) -> None:
        self._go_to(round(point["x"]))

    def _draw_search(self) -> None:
        model, name = self.latest, self.equation.value
        if model is None:
            return
        steps = model.evidence.steps[name]
        with self.quietly():
            self.step.max = len(steps)
            self._show_tolerance(model, name)
        place = self.step.value - 1
        step = steps[place]
        terms = [model.equations.terms[term] for term in step.before]
        held = ", ".join("the constant" if term == ONE else term_label(term) for term in terms) or "none"
        heading = f"{name}′, step {place + 1} of {len(steps)}. {STAGES[step.stage]}."
        self.account.value = (
            f"<b>{html.escape(heading)}</b> Terms so far: {held}.<br>{html.escape(step.reason)}"
        )
        self.step_plot.figure = step_figure(model, name, place, self._true_terms(name))
        self.search_plot.figure = search_figure(model, name, place)
        self.shuffle_plot.figure = shuffle_figure(model, name, place)

    def _show_tolerance(self, model: Model, name: str) -> None:
        nats, method = model.evidence.tolerance[name], model.method
        if not self._direct:
            ui.put(self.tolerance, nats)
        if method.tolerance is not None:
            self.source.value = f"{nats:.3f} nats, set directly. Move α to go back to the shuffle test."
        else:
            own = "" if method.shuffle_test == "unconditional" else " Each step also has its own."
            self.source.value = f"{nats:.3f} nats for {name}′, from {method.shuffles:,} shuffles.{own}"

    def _true_terms(self, name: str) -> list[Term]:
        truth = self.latest_data.truth if self.latest_data else None
        if truth is None or self.latest is None or set(truth.equations.names) != set(self.latest.names):
            return []
        return [term for term, _ in truth.equations.expanded.sides[name].parts]
