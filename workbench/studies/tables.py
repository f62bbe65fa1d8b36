"""A study's result as rows of text, for a terminal and for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True, repr=False)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)

    __repr__ = __str__

    def html(self, *sentences: str) -> str:
        """The table, then a paragraph for each sentence. All of it is escaped."""

        def line(tag: str, cells: Sequence[str]) -> str:
            return (
                "<tr>"
                + "".join(f'<{tag} style="text-align: left">{escape(c)}</{tag}>' for c in cells)
                + "</tr>"
            )

        rows = line("th", self.header) + "".join(line("td", cells) for cells in self.rows)
        return f'<table class="wb-table">{rows}</table>' + "".join(f"<p>{escape(s)}</p>" for s in sentences)

    def _repr_html_(self) -> str:
        return self.html()
