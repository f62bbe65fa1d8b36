"""The table of coefficients, where a click forces a term into or out of one equation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from workbench.dynamics.library import Library
from workbench.dynamics.parsing import parse_term
from workbench.dynamics.terms import Term
from workbench.fitting.model import Model
from workbench.panels.clickable import Clickable
from workbench.plots.typesetting import PRINTER, HtmlPrinter

MAX_COLUMNS = 120  # past this, terms that no equation uses are left out
_SHORT = HtmlPrinter(3)


class CoefficientTable(Clickable):
    """Calls `choose` with the library that a click asks for."""

    def __init__(self, library: Callable[[], Library | None], choose: Callable[[Library], object]) -> None:
        super().__init__(self._press)
        self.add_class("wb-coefficients")
        self._library, self._choose = library, choose
        self._model: Model | None = None

    def draw(self, model: Model) -> None:
        self._model, equations = model, model.equations
        library = model.library or Library()
        marks = {
            (name, term): mark
            for mark, rows in (("out", library.forbid), ("in", library.require), ("in", library.fixed))
            for name in rows
            for term in self._terms(rows, name)
        }
        forced = {term for _, term in marks}
        wanted = equations.coefficients.any(axis=0) | np.array([term in forced for term in equations.terms])
        columns = np.sort(np.argsort(~wanted, kind="stable")[:MAX_COLUMNS])
        rows = ["<th></th>" + "".join(f"<th>{PRINTER.term(equations.terms[k])}</th>" for k in columns)]
        for row, name in enumerate(equations.names):
            cells = (
                _cell(f"{row},{k}", equations.coefficients[row, k], marks.get((name, equations.terms[k])))
                for k in columns
            )
            rows.append(f"<th>{PRINTER.rate(name)}</th>{''.join(cells)}")
        self.value = f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def force(self, name: str, term: Term | str) -> None:
        """Force a term out if it is in and in if it is out, or release it if it is forced."""
        if self._model is None:
            return
        equations, library = self._model.equations, self._library() or Library()
        term = parse_term(term, equations.variables) if isinstance(term, str) else term
        lists = {option: dict(getattr(library, option)) for option in ("require", "forbid")}
        holder = next((rows for rows in lists.values() if term in self._terms(rows, name)), None)
        if holder is not None:
            holder[name] = [
                text for text, t in zip(holder[name], self._terms(holder, name), strict=True) if t != term
            ]
        else:
            rows = lists["forbid" if term in dict(equations.sides[name].parts) else "require"]
            rows[name] = [*rows.get(name, ()), str(term)]
        require, forbid = ({key: texts for key, texts in rows.items() if texts} for rows in lists.values())
        self._choose(replace(library, require=require, forbid=forbid))

    def _terms(self, rows: Mapping[str, Sequence[str] | Mapping[str, float]], name: str) -> list[Term]:
        variables = self._model.equations.variables if self._model else ()
        return [parse_term(text, variables) for text in rows.get(name, ())]

    def _press(self, key: str) -> None:
        row, column = map(int, key.split(","))
        equations = self._model.equations if self._model else None
        if equations and row < len(equations.names) and column < len(equations.terms):
            self.force(equations.names[row], equations.terms[column])


def _cell(key: str, value: float, mark: str | None) -> str:
    tip = f"Forced {mark}. Click to release it." if mark else f"Click to force it {'out' if value else 'in'}."
    classes = "wb-present " * bool(value) + (f"wb-forced-{mark}" if mark else "")
    text = _SHORT.number(value) if value else "✕" if mark else "·"
    return f'<td><button data-key="{key}" class="{classes}" title="{tip}">{text}</button></td>'
