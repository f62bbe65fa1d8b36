"""The panel for sparse regression with one knob: STLSQ's threshold or the Lasso's penalty."""

from typing import Any

from workbench.fitting.model import Model
from workbench.methods.lasso import Lasso
from workbench.methods.stlsq import STLSQ
from workbench.panels import controls as ui
from workbench.panels.coefficients import CoefficientTable
from workbench.panels.method import MethodPanel
from workbench.panels.plot import Plot
from workbench.panels.preparation import ADVICE, DERIVATIVES, derivative_menu, spike_menu
from workbench.plots.threshold import path_figure

RANGES = {"threshold": (1e-4, 100.0), "penalty": (1e-8, 1.0)}
SMALLEST = 1e-12  # stands for zero on a logarithmic slider


class ThresholdPanel(MethodPanel):
    """STLSQ or the Lasso, with the table of coefficients and the threshold path."""

    default_method = STLSQ()

    def build(self) -> None:
        self.kind = ui.choice(
            "Sparsity", "How small terms are removed.", {"Threshold": STLSQ, "Lasso": Lasso}
        )
        self.threshold = ui.log_slider(
            "Threshold", "Smaller coefficients are cut.", 0.1, *RANGES["threshold"]
        )
        self.penalty = ui.log_slider("Penalty", "A larger one leaves fewer terms.", 1e-3, *RANGES["penalty"])
        self.automatic = ui.toggle("Choose it for me", "", True)
        self.derivative, self.despike = derivative_menu(), spike_menu()
        self.width = ui.choice(
            "Window",
            "Samples in a smoothing or weak-form window.",
            {"Automatic": None} | {str(n): n for n in (9, 15, 31, 61, 121, 241)},
        )
        self.adaptive = ui.toggle("Adaptive penalty", "Spares the terms that are large.", True)
        self.refit = ui.toggle("Refit", "Undoes the shrinkage of what is left.", True)
        self.table = CoefficientTable(
            lambda: self.library, lambda library: self.attempt(lambda: self.on_library(library))
        )
        self.path = Plot(name="threshold-path")
        self.path.on_click(lambda point: ui.put(self.knob, float(f"{point['x']:.2g}")))
        more = ui.fold("More options", self.kind, self.adaptive, self.refit, self.despike, self.width)
        self.controls.children = [self.threshold, self.penalty, self.automatic, self.derivative, more]
        self.evidence.children = [
            ui.card(
                "Coefficients",
                "Click one to force that term in or out, and again to release it.",
                self.table,
                wide=True,
            ),
            ui.card(
                "Threshold path",
                "Click at the fewest terms before the error rises.",
                self.path,
            ),
        ]
        self._was_automatic = True
        self.watch(self._take_over, self.threshold, self.penalty)
        self.watch(self._change_mode, self.automatic, self.kind)
        self.watch(self.refresh, self.derivative, self.despike, self.width, self.adaptive, self.refit)

    @property
    def knob(self) -> Any:
        """The slider of the chosen kind."""
        return getattr(self, self.kind.value.knob)

    def read(self) -> STLSQ | Lasso:
        return self._method(automatic=self.automatic.value)

    def write(self, method: STLSQ | Lasso) -> None:
        value = getattr(method, method.knob)
        self.kind.value = type(method)
        self.automatic.value = self._was_automatic = value is None
        if value is not None:
            ui.put(self.knob, value or SMALLEST)
        for name in self._options():
            ui.put(getattr(self, name), getattr(method, name))
        self._show_kind()

    def prepare(self, model: Model) -> None:
        model.evidence.path  # noqa: B018  (cached, for `draw`)

    def draw(self, model: Model) -> None:
        evidence, method = model.evidence, model.method
        if self.automatic.value and type(method) is self.kind.value:
            ui.put(self.knob, evidence.value)
        used = DERIVATIVES[method.settled(model.data).derivative].lower()
        hint = f"In use now: {used}." if method.derivative == "auto" else ADVICE
        ui.describe(self.derivative, "Derivatives", hint)
        truth = self.latest_data.truth if self.latest_data else None
        true_size = truth.equations.size if truth and truth.equations.names == model.names else None
        self.table.draw(model)
        self.path.figure = path_figure(evidence.path, evidence.value, method.knob, true_size)

    def _options(self) -> list[str]:
        return ["derivative", "despike", "width"] + ["adaptive", "refit"] * (self.kind.value is Lasso)

    def _method(self, *, automatic: bool) -> STLSQ | Lasso:
        value = (
            None if automatic else 0.0 if self.knob.value <= SMALLEST else float(f"{self.knob.value:.12g}")
        )
        return self.kind.value(value, **{name: getattr(self, name).value for name in self._options()})

    def _take_over(self) -> None:
        with self.quietly():
            self.automatic.value = False
        self._change_mode()

    def _change_mode(self) -> None:
        """What "Automatic" means depends on who sets the knob, so a change of hands pins it first."""
        with self.quietly():
            if self.data is not None and self.automatic.value != self._was_automatic:
                before = self._method(automatic=self._was_automatic).settled(self.data)
                if self.read().settled(self.data).derivative != before.derivative:
                    ui.put(self.derivative, before.derivative)
                ui.put(self.despike, before.despike)
            self._was_automatic = self.automatic.value
            self._show_kind()
        self.refresh()

    def _show_kind(self) -> None:
        lasso = self.kind.value is Lasso
        ui.show(self.threshold, not lasso)
        for control in (self.penalty, self.adaptive, self.refit):
            ui.show(control, lasso)
