"""The controls that describe a `Library`."""

import html
from collections.abc import Callable
from dataclasses import replace

from workbench.data.dataset import Dataset
from workbench.dynamics.library import Library
from workbench.dynamics.simulator import Truth
from workbench.dynamics.terms import Term
from workbench.errors import InputError
from workbench.fitting.model import Model
from workbench.panels import controls as ui
from workbench.panels import typed
from workbench.panels.clickable import Clickable
from workbench.panels.panel import Panel
from workbench.plots.typesetting import PRINTER

MAX_CHIPS = 120  # more terms than this are no use to click through


class LibraryPanel(Panel):
    """Calls `changed` with each new library. One left as it starts is None: the method then chooses."""

    def __init__(self, changed: Callable[[Library | None], None], library: Library | None = None) -> None:
        super().__init__(embedded=True)
        degrees = {str(degree): degree for degree in range(1, 7)}
        self.degree = ui.choice(
            "Degree", "The highest degree of a polynomial term.", {"Automatic": None} | degrees
        )
        self.trig = ui.toggle("Sines and cosines", "Of each variable, as a pendulum needs.")
        self.max_power = ui.choice("Power", "The highest power of any one variable.", {"Any": None} | degrees)
        self.extra = ui.text(
            "Your own terms", "With commas between. Time is t.", placeholder="exp(-x), cos(1.2*t)"
        )
        self.unknowns = ui.text("Unknowns", "First guesses of constants in your terms.", placeholder="K = 1")
        self.chips = ui.styled(Clickable(lambda key: self.attempt(lambda: self.switch(key))), "wb-chips")
        self._forced = ui.note()
        self._release = ui.row(
            self._forced, ui.button("Release", self.release, "Let the method decide on every term")
        )
        self._changed, self._library = changed, Library()
        self._variables: tuple[tuple[str, ...], tuple[str, ...]] | None = None
        self._wavy: bool | None = None
        self._found: set[Term] = set()
        more = ui.fold("More terms", self.max_power, self.extra, self.unknowns, self.chips)
        self.controls.children = [self.degree, self.trig, more, self._release]
        self.watch(self._read, self.degree, self.trig, self.max_power, self.extra, self.unknowns)
        self.write(library)

    @property
    def library(self) -> Library | None:
        return None if self._library == Library() else self._library

    def write(self, library: Library | None) -> None:
        """Set the controls, and tell nobody."""
        with self.quietly():
            self._library = library = library or Library()
            for name in ("degree", "trig", "max_power"):
                ui.put(getattr(self, name), getattr(library, name))
            self.extra.value = ", ".join(library.extra)
            self.unknowns.value = typed.write_named_numbers(library.unknowns)
            count = sum(
                len(row) for rows in (library.require, library.forbid, library.fixed) for row in rows.values()
            )
            self._forced.value = f"{count} term{'s are' if count > 1 else ' is'} forced in or out."
            ui.show(self._release, count > 0)
            self.worker.clear()
            self._draw_chips()

    def choose(self, library: Library | None) -> None:
        self.write(library)
        self._changed(self.library)

    def release(self) -> None:
        self.choose(replace(self._library, require={}, forbid={}, fixed={}))

    def switch(self, term: str) -> None:
        """Switch one term off for every equation, or on again."""
        without = [text for text in self._library.without if text != term]
        self.choose(replace(self._library, without=without + [term] * (term not in self._library.without)))

    def forget_record(self) -> None:
        """The library is meant for the record that comes next, whatever the last one held."""
        self._variables = self._wavy = None

    def suit(self, data: Dataset) -> None:
        """Prepare for a record. Choices about variables that it lacks are dropped.

        The sines are ticked for a simulation that is made of them, and unticked on leaving it.
        """
        wavy = _has_waves(data)
        if self._wavy not in (None, wavy):
            self.write(replace(self._library, trig=wavy))
        self._wavy = wavy
        if self._variables not in (None, (data.names, data.input_names)):
            try:
                self._library.candidates(data.names, data.input_names)
            except InputError:
                self.write(Library(self._library.degree, self._library.max_power, trig=self._library.trig))

    def offer(self, model: Model | None) -> None:
        """List the terms in a model's variables, and mark those that it uses."""
        if model is not None:
            self._variables = model.names, model.equations.input_names
            self._found = set(model.equations.pruned().terms)
            self._draw_chips()

    def _read(self) -> None:
        self.choose(
            replace(
                self._library,
                degree=self.degree.value,
                max_power=self.max_power.value,
                trig=self.trig.value,
                extra=typed.items(self.extra.value),
                unknowns=typed.named_numbers(self.unknowns.value, "Unknowns"),
            )
        )

    def _chip(self, term: Term) -> str:
        on = "false" if str(term) in self._library.without else "true"
        state = f'class="{"wb-found" * (term in self._found)}" aria-pressed="{on}"'
        return f'<button data-key="{html.escape(str(term))}" {state}>{PRINTER.term(term)}</button>'

    def _draw_chips(self) -> None:
        if self._variables is None:
            return
        try:
            terms = replace(self._library, without=()).candidates(*self._variables).terms
        except InputError:  # the fit reports it
            return
        chips = "".join(map(self._chip, terms[:MAX_CHIPS]))
        rest = f" The first {MAX_CHIPS} of {len(terms):,} are shown." if len(terms) > MAX_CHIPS else ""
        self.chips.value = (
            f'<b>Single terms</b><i>Click one to switch it off or on.{rest}</i><p class="wb-math">{chips}</p>'
        )


def _has_waves(data: Dataset) -> bool:
    if not isinstance(data.truth, Truth):
        return False
    equations = data.truth.equations.pruned()
    waves = Library(0, trig=True, without=["1"]).candidates(equations.names).terms
    return not set(waves).isdisjoint(equations.terms)
