"""Delimited text: commas, semicolons, tabs, bars or spaces."""

import csv
import re
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.arrays import Ints
from workbench.data.options import DELIMITERS, Format
from workbench.data.readers.cells import VALUES, kind_of
from workbench.data.readers.grid import Grid, tabulate, tabulate_whole
from workbench.data.readers.header import TOP_ROWS, TYPICAL_ROWS, Row, body_start, filled
from workbench.data.readers.numbers import matches, spell_number
from workbench.data.table import Table, check_shape
from workbench.errors import InputError

_COMMENT = r"^\s*(?:%|@|//|```|#)"
_SPREADSHEET_ERROR = r"^\s*#(?:N/A|DIV/0|VALUE|REF|NUM|NAME|NULL)\b"
_WHOLE_LINE = "\x1f"  # a delimiter that no text holds, for a file of one column
_RUN_TOGETHER = re.compile(r"^[-+.]?[0-9][-+.,:/0-9eE]*[,;|\s]")  # a number, and then a delimiter
_CONTROL = re.compile("[\0-\b\x0e-\x1f]")
_MOST_CONTROL = 0.03  # of the characters of text; a binary file has about a tenth
_LONGEST_CELL = 20  # lines; past this, a quotation mark was left open
_HEADER_CHARACTERS = 100_000
_SAMPLED_CHARACTERS = 2_000  # of a line, to find its delimiter


def decode(content: bytes, encoding: str | None) -> str:
    from bs4.dammit import UnicodeDammit

    known = [encoding] if encoding else []
    return UnicodeDammit(content, known, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_delimited(content: bytes, options: Format) -> Table:
    lines, last_quoted = _lines(decode(content, options.encoding))
    is_comment = matches(lines, _COMMENT)
    is_comment[is_comment] = ~matches(lines.filter(is_comment), _SPREADSHEET_ERROR)
    top = [line[:_HEADER_CHARACTERS] for line in lines[: 2 * TOP_ROWS].to_pylist()]
    is_comment[0] |= re.fullmatch('"?sep=."?', top[0].strip()) is not None  # Excel's hint
    samples = [line[:_SAMPLED_CHARACTERS] for line in compress(top, ~is_comment) if re.search(r"\w", line)]
    delimiter = options.delimiter or _find_delimiter(samples, options.decimal)

    numbers = np.flatnonzero(~is_comment) + 1
    uncommented = lines.filter(~is_comment) if is_comment.any() else lines
    quoted = int(np.searchsorted(numbers, last_quoted, "right"))
    grid = _split(uncommented, numbers, delimiter, quoted).without_blanks()
    if grid.lies_sideways():
        return tabulate_whole(grid, options)

    rows = grid.top()
    start = body_start(rows, options.header)
    above = [row for row in rows if row.number < start]
    width = max(filled(row.cells) for row in rows[len(above) :][:5])
    for k in np.flatnonzero(is_comment[: min(start - 1, len(top))]):
        top[k] = re.sub(r"^\s*([#%/]+ *|@.*)", "", top[k])  # Grace's @ lines never name columns
        above.append(Row(int(k) + 1, _cells(top[k], delimiter), is_comment=True))
    above = [_respaced(row, top, delimiter, width) for row in sorted(above) if any(row.cells)]
    return tabulate(above, grid.where(grid.numbers >= start), options, aligned=delimiter != " ")


def _lines(text: str) -> tuple[Any, int]:
    """The lines as an Arrow array, and the number of the last with a quotation mark, or 0."""
    text = text.rstrip("\0\x1a")  # a logger that loses power pads with zeros, and DOS ends with Ctrl-Z
    if len(_CONTROL.findall(text[:10_000])) > _MOST_CONTROL * len(text[:10_000]):
        raise InputError(
            "It is not text, a spreadsheet, or a NumPy, MATLAB or JSON file. Export it as CSV; "
            'or, if it is text, name its encoding, such as encoding="utf-16-le".'
        )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    lines = pc.split_pattern(pa.array([text]), "\n").flatten()
    check_shape(len(lines) - TOP_ROWS, 0)
    if "#" in text and re.search(r"#(?<=[ \t]#) ", text):  # a comment after the numbers
        lines = pc.replace_substring_regex(lines, r"([0-9])\s+# .*$", r"\1")
    return lines, text.count("\n", 0, text.rfind('"')) + 1 if '"' in text else 0


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.strip().replace("\t", " ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _find_delimiter(lines: list[str], decimal: str | None) -> str:
    """Of those that part most lines and free some numbers, the first to leave the fewest run together."""
    typical = lines[len(lines) // 2 :][-TYPICAL_ROWS:]
    wrecks = {}
    for delimiter in DELIMITERS.values():
        rows = [cells for line in typical if len(cells := _cells(line, delimiter)) > 1]
        cells = [cell for row in rows for cell in row]
        if len(rows) > len(typical) / 3 and sum(kind_of(cell) in VALUES for cell in cells) >= len(rows) / 2:
            broken = sum(kind_of(cell) == "text" and bool(_RUN_TOGETHER.search(cell)) for cell in cells)
            wrecks[delimiter] = round(broken / len(rows))
    best = min(wrecks, key=wrecks.__getitem__, default=_WHOLE_LINE)
    each_is_one_value = all(kind_of(line.strip()) != "text" for line in typical)
    if best in ", " and each_is_one_value:
        one_column = _commas_are_decimal(lines, typical, decimal) if best == "," else _has_units(typical)
        return _WHOLE_LINE if one_column else best
    return best


def _has_units(lines: list[str]) -> bool:
    return all(line.rstrip()[-1].isalpha() for line in lines)


def _commas_are_decimal(lines: list[str], typical: list[str], decimal: str | None) -> bool:
    """Lines such as `1,25` are one column or two. The header tells, or else a first column that counts up."""
    if decimal:
        return decimal == ","
    if any(line.count(",") > 1 or "." in line for line in typical):
        return False
    if words := [line for line in lines[: lines.index(typical[0])] if not spell_number(line.strip())]:
        return len(_cells(words[-1], ",")) == 1
    firsts = [int(match[0]) for line in typical if (match := re.match(r"\s*-?\d+(?=,)", line))]
    if all(a < b for a, b in pairwise(firsts)) or all(a > b for a, b in pairwise(firsts)):
        return False
    raise InputError(
        f"A line such as {typical[0].strip()!r} may hold one number or two. "
        'Give decimal="," for one, or delimiter="," for two.'
    )


def _split(lines: Any, numbers: Ints, delimiter: str, quoted: int) -> Grid:
    """The csv module takes the `quoted` lines, up to the last quotation mark. Arrow is much faster."""
    if delimiter == " ":
        lines = pc.replace_substring(pc.utf8_trim_whitespace(lines), "\t", " ")
    head = [f"{line}\n" for line in lines[:quoted].to_pylist()]
    reader = csv.reader([*head, "\n"], delimiter=delimiter, skipinitialspace=True)
    rows, firsts = [], [0]
    try:
        for cells in reader:
            if reader.line_num > firsts[-1] + 1 and reader.line_num > min(quoted, firsts[-1] + _LONGEST_CELL):
                raise csv.Error
            rows.append(cells)
            firsts.append(reader.line_num)
    except csv.Error as error:
        raise InputError(
            f"Row {numbers[firsts[-1]]} opens a quotation mark that is not closed. Remove it."
        ) from error
    rest = lines[quoted:]
    split = pc.utf8_split_whitespace(rest) if delimiter == " " else pc.split_pattern(rest, delimiter)
    together = pa.concat_arrays([pa.array(rows[:-1], split.type), split])
    return Grid.of(together, np.concatenate([numbers[firsts[:-2]], numbers[quoted:]]))


def _respaced(row: Row, lines: list[str], delimiter: str, width: int) -> Row:
    """Names may hold spaces where spaces part the numbers, and a comment may use another delimiter."""
    if filled(row.cells) == width or row.number > len(lines) or not (row.is_comment or delimiter == " "):
        return row
    line = lines[row.number - 1].strip()
    with_units = re.findall(r"[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?", line)
    for cells in (re.split(r"\s{2,}|\t", line), _cells(line, ","), _cells(line, ";"), with_units):
        if filled(cells) == width:
            return row._replace(cells=cells)
    # More words than columns make a title.
    return row._replace(cells=[line]) if delimiter == " " and len(row.cells) > width else row
