"""Cells of text into numbers, however people write them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.arrays import Bools, Floats, Ints
from workbench.data.names import split_unit
from workbench.data.table import Column, listed, quoted, with_unit
from workbench.errors import InputError

_MISSING = re.compile(
    r"|[+-]?(nan|inf|infinity|∞)|n[/.]?a\.?|nat|null|none|nil|missing|<na>|#[\w/]+[!?]?|[-–—.?*]+", re.I
)
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_PLAIN = rf"^[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+){_EXPONENT}$"
_GROUPED = "[1-9][0-9]{{0,2}}(?:[{}][0-9]{{3}})+"
_WITH_MARK = {
    mark: rf"^[+-]?(?:(?:[0-9]+|{_GROUPED.format(other)})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"
    for mark, other in (".,", ",.")
}
_WRITTEN = re.compile(
    rf"(?P<sign>[+-]?)(?P<digits>{_GROUPED.format(' ’')}(?:[.,][0-9]*)?|[0-9][0-9.,]*|[.,][0-9]+)"
    r"(?:[eEdD](?P<exponent>[+-]?[0-9]+))?(?P<minus>-?) ?(?P<unit>(?:[^\W\d]|[%‰°℃])[^\s,;:]{0,11})?"
)
_LOOKALIKES = str.maketrans("−–‐－＋．\u00a0\u202f\u2009'０１２３４５６７８９", "----+.   ’0123456789")


@dataclass(frozen=True)
class _Tidied:
    """A column's cells with nothing left but sign, digits, marks and exponent. Other cells are null."""

    digits: Any
    units: Counter[str]
    values: Floats | None = None  # if every cell is a number as programs write them


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def spell_number(cell: str) -> tuple[str, str] | None:
    """`−1 234,5 mV` gives ("-1234,5", "mV"), and text that is no number gives None."""
    cell = cell.translate(_LOOKALIKES)
    if cell[:1] == "(" and cell[-1:] == ")":  # an accountant's minus sign
        cell = "-" + cell[1:-1]
    if not (match := _WRITTEN.fullmatch(cell)):
        return None
    digits = (match["minus"] or match["sign"]) + re.sub("[ ’]", "", match["digits"])
    digits += f"e{match['exponent']}" if match["exponent"] else ""
    return (
        (digits, match["unit"] or "") if any(re.match(form, digits) for form in _WITH_MARK.values()) else None
    )


def number_columns(
    labels: list[str | None], columns: list[Any], rows: Ints, decimal: str | None
) -> list[Column]:
    """Read columns together, since one may show what a comma or a point means in another."""
    tidied = [_tidy(cells) for cells in columns]
    marked = any(t.values is None and matches(t.digits, r",|\..*\.").any() for t in tidied)
    if marked or decimal == "," or any(_may_group_with_points(t.digits) for t in tidied):
        values = _by_decimal_mark([t.digits for t in tidied], rows, decimal)
    else:
        values = [_floats(t.digits) if t.values is None else t.values for t in tidied]
    return [_column(*parts) for parts in zip(labels, values, columns, tidied, strict=True)]


def matches(cells: Any, pattern: str) -> Bools:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _floats(digits: Any) -> Floats:
    return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)


def _tidy(cells: Any) -> _Tidied:
    try:
        _floats(cells[:100])  # a cast that fails is slow, so try a few first
        return _Tidied(cells, Counter(), _floats(cells))
    except pa.ArrowInvalid:
        odd = ~matches(cells, _PLAIN)
    distinct = cells.filter(odd).dictionary_encode()
    spelled = [spell_number(cell) or (None, "") for cell in distinct.dictionary.to_pylist()]
    digits = pa.array([digits for digits, _ in spelled], cells.type).take(distinct.indices)
    return _Tidied(pc.replace_with_mask(cells, odd, digits), Counter(unit for _, unit in spelled if unit))


def _may_group_with_points(digits: Any) -> bool:
    """Whether a column goes like 987, 1.012, 1.250, and never like 1.25."""
    return all(
        matches(part, r"^[+-]?[0-9]{1,3}(\.[0-9]{3})?$").all() for part in (digits[:50], digits[-50:])
    ) and bool(matches(digits, r"^[+-]?[0-9]{3}$").any() and matches(digits, r"\.").any())


def _by_decimal_mark(columns: list[Any], rows: Ints, decimal: str | None) -> list[Floats]:
    fits = [{mark: matches(digits, form) for mark, form in _WITH_MARK.items()} for digits in columns]
    votes = [
        {mark: np.count_nonzero(fit[mark] & ~fit[other]) for mark, other in (".,", ",.")} for fit in fits
    ]
    in_file = {mark for vote in votes for mark in vote if vote[mark]}
    values = []
    for digits, fit, vote in zip(columns, fits, votes, strict=True):
        shown = {decimal} if decimal else {mark for mark in vote if vote[mark]} or in_file
        if not decimal and not any(vote.values()) and _may_group_with_points(digits):
            shown &= {","}  # points elsewhere in the file do not make 987, 1.012 likely
        if len(shown) != 1:
            marks = "[.,]" if shown or _may_group_with_points(digits) else ","
            doubtful = fit["."] & fit[","] & matches(digits, marks)
            if doubtful.any():
                first = int(doubtful.argmax())
                raise InputError(
                    f"In row {rows[first]}, the mark in {digits[first]} may start the decimals or part the thousands. "
                    'Say which mark starts decimals: decimal="," or decimal=".".'
                )
        comma = fit[","] if shown == {","} else fit[","] & ~fit["."]
        as_comma = pc.replace_substring(pc.replace_substring(digits, ".", ""), ",", ".")
        as_point = pc.if_else(fit["."], pc.replace_substring(digits, ",", ""), None)
        values.append(_floats(pc.if_else(comma, as_comma, as_point)))
    return values


def _column(label: str | None, values: Floats, cells: Any, tidied: _Tidied) -> Column:
    """A unit that the cells share moves to the label. A stray one leaves its cell in doubt."""
    if not tidied.units:
        return Column(label, values, cells=cells)
    title, stated = split_unit(label or "")
    suffixed = matches(cells, r"[^0-9.,)\-]$|[^0-9.,eEdD+\- (][0-9\-]+$") & ~np.isnan(values)
    if list(tidied.units) != [stated] and suffixed.sum() < np.count_nonzero(~np.isnan(values)) / 2:
        return Column(label, np.where(suffixed, np.nan, values), cells=cells)
    if len(tidied.units) > 1:
        problem = (
            f"its cells are in different units, {listed(map(quoted, tidied.units))}. Convert them to one."
        )
        return Column(label, values, cells=cells, problem=problem)
    return Column(label and with_unit(title, next(iter(tidied.units))), values, cells=cells)
