"""The panel of the automatic method: nothing to tune, with its uncertainty and its runners-up."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from workbench.dynamics.comparison import compare
from workbench.dynamics.terms import ONE, Term
from workbench.fitting.model import Model
from workbench.methods.automatic import Automatic, AutomaticEvidence, Estimate, RunnerUp
from workbench.methods.automatic.evidence import HOPELESS
from workbench.panels import controls as ui
from workbench.panels.clickable import Clickable
from workbench.panels.method import MethodPanel
from workbench.panels.plot import Plot
from workbench.plots.automatic import firmness_figure, is_shown, size_figure
from workbench.plots.theme import blank
from workbench.plots.typesetting import PRINTER

ORDERS = {"Decide from the data": None, "First": 1, "Second": 2}
LISTED = 7  # runners-up in the table; the plot has the rest
REFINING = "A first answer is on the screen. Simulations are being fitted to refine it…"


class AutomaticPanel(MethodPanel):
    """The automatic method, live. The first stage's answer shows at once, and is refined in the background.

    `choose(size, rank)` puts a runner-up on the screen, as a click on it does, and `choose()` the best again.
    """

    default_method = Automatic()

    def build(self) -> None:
        self.order = ui.choice("Order", "Second order adds each variable's velocity.", ORDERS)
        self.summary = ui.note()
        self.back = ui.button("Back to the best model", self.choose)
        self.size_plot = Plot(height=280, name="automatic-sizes")
        self.firmness_plot = Plot(height=310, name="automatic-terms")
        self.intervals = ui.markup()
        self.rivals = ui.styled(Clickable(lambda place: self._open(int(place))), "wb-markup", "wb-rivals")
        ui.show(self.back, False)
        self.watch(self.choose, self.order)
        self.size_plot.on_click(lambda point: self._open(point["customdata"]))
        self.controls.children = [self.summary, self.back, ui.fold("More options", self.order)]
        self.evidence.children = [
            ui.card(
                "Error against size",
                "The best model is at the knee. Click a point to try it.",
                self.size_plot,
            ),
            ui.card("Runners-up", "How each differs from the best model.", self.rivals),
            ui.card("Coefficients", "With 95% intervals, which hold if the terms are right.", self.intervals),
            ui.card(
                "In or out", "Each term against the best model that disagrees on it.", self.firmness_plot
            ),
        ]

    def read(self) -> Automatic:
        return replace(self.settings, order=self.order.value)

    def write(self, method: Automatic) -> None:
        ui.put(self.order, method.order)

    def choose(self, size: int | None = None, rank: int = 1) -> None:
        self.update(method=replace(self.read(), size=size, rank=rank))

    def update(self, **changes: Any) -> None:
        # A runner-up belongs to one record and one library.
        moved = (
            changes.get("data", self.data) is not self.data
            or changes.get("library", self.library) != self.library
        )
        if moved and self.latest is not None and self.latest.method == self.read():
            changes.setdefault("method", replace(self.read(), size=None, rank=1))
        super().update(**changes)

    def draw(self, model: Model) -> None:
        evidence = model.evidence
        ui.show(self.back, (model.method.size, model.method.rank) != (None, 1))
        if not isinstance(evidence, AutomaticEvidence):
            self.summary.value, self.intervals.value, self.rivals.value = REFINING, "", ""
            self.size_plot.figure = self.firmness_plot.figure = blank("Refining…")
            return
        noises = ", ".join(
            f"{name} {_share(noise)}" for name, noise in zip(model.data.names, evidence.noise, strict=False)
        )
        self.summary.value = (
            f"There is nothing to tune. Terms kept: {model.equations.size}. Noise found: {noises}."
        )
        self.size_plot.figure, self.firmness_plot.figure = size_figure(model), firmness_figure(model)
        self.intervals.value = _table(
            ["In", "Term", "Value", "95% interval"], map(_interval_row, evidence.estimates)
        )
        self.rivals.value = _rivals_table(evidence.runners_up, model)

    def _open(self, place: int) -> None:
        evidence = self.latest.evidence if self.latest else None
        if isinstance(evidence, AutomaticEvidence) and 0 <= place < len(evidence.runners_up):
            entry = evidence.runners_up[place]
            self.choose(*(() if entry.margin == 0 else (entry.size, entry.rank)))


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    """Cells are markup of our own."""
    head = "".join(f"<th>{title}</th>" for title in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<table class="wb-table"><tr>{head}</tr>{body}</table>'


def _math(markup: str) -> str:
    return f'<span class="wb-math wb-inline">{markup}</span>'


def _term(term: Term) -> str:
    return _math(PRINTER.product(term, 1.0))


def _named(term: Term) -> str:
    return "the constant" if term == ONE else _term(term)


def _share(share: float) -> str:
    return "under 0.01%" if share < 1e-4 else f"{float(f'{100 * share:.2g}'):g}%"


def _interval_row(estimate: Estimate) -> list[str]:
    reach = (estimate.high - estimate.low) / 2
    share = f" ({_share(reach / abs(estimate.value))})" if estimate.value else ""
    where = _math(PRINTER.rate(estimate.equation)) if estimate.equation else "constant"
    return [
        where,
        _term(estimate.term),
        PRINTER.number(estimate.value),
        f"± {PRINTER.number(float(f'{reach:.2g}'))}{share}",
    ]


def _rivals_table(entries: tuple[RunnerUp, ...], model: Model) -> str:
    best = next(entry for entry in entries if entry.margin == 0)
    # The nearest smaller model says most about what the best one needs, however badly it scores.
    leading = sorted(
        entries, key=lambda e: (not is_shown(e, model), (e.size, e.rank) != (best.size - 1, 1), e.margin)
    )
    rows = []
    for entry in sorted(leading[:LISTED], key=lambda entry: entry.margin):
        difference = compare(entry.equations, best.equations)
        changes = [
            f"{verb} {_named(change.term)} in {_math(PRINTER.rate(change.equation))}"
            for verb, terms in (("drop", difference.missing), ("add", difference.spurious))
            for change in terms
        ]
        odds = math.exp(min(abs(entry.margin), HOPELESS) / 2)
        against = "over a million to 1" if entry.margin >= HOPELESS else f"{float(f'{odds:.2g}'):,g} to 1"
        label = "Shown" if is_shown(entry, model) else "Show"
        state = " disabled" * is_shown(entry, model)
        button = f'<button data-key="{entries.index(entry)}"{state}>{label}</button>'
        rows.append(
            [entry.size, ", ".join(changes) or "the best model", against if entry.margin > 0 else "", button]
        )
    return _table(["Terms", "Change", "Odds against", ""], rows)
