"""What the data panel shows of a file: its table, its plot and its audit."""

import html
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from workbench.data.roles import Roles
from workbench.data.table import Column, Table, counted
from workbench.panels import controls as ui
from workbench.panels.plot import Plot
from workbench.plots.theme import blank

TOP_ROWS, MOST_COLUMNS, LONGEST_CELL = 7, 40, 28


class DataPreview:
    def __init__(self) -> None:
        self.table, self.audit = ui.markup("", "wb-preview"), ui.markup("", "wb-audit")
        self.plot = Plot(name="data")
        self.brief = ui.fold("Audit", self.audit)
        self.cards = [
            ui.card("Table", "The first rows and the last, under each column's role.", self.table),
            ui.card("Record", "The states and inputs that will be fitted.", self.plot),
            ui.card(
                "Audit", "What was found in the file, and what was done about it.", self.audit, wide=True
            ),
        ]
        self.show(None, None, None, ["No file is open."])

    def show(
        self, table: Table | None, roles: Roles | None, figure: go.Figure | None, notes: Sequence[str]
    ) -> None:
        self.table.value = _table_html(table, roles) if table else ""
        self.plot.figure = figure or blank("Nothing to plot yet.")
        self.brief.titles = [f"Audit: {counted(len(notes), 'note') if notes else 'nothing amiss'}"]
        ui.show(self.brief, roles is not None)
        items = notes or [
            "Nothing was amiss: no missing cells, fault codes, repeats, gaps, jumps or clipping."
        ]
        self.audit.value = f"<ul>{''.join(f'<li>{html.escape(note)}</li>' for note in items)}</ul>"


def _table_html(table: Table, roles: Roles | None) -> str:
    columns, last = table.columns[:MOST_COLUMNS], len(table.rows) - 1
    rows = [
        [table.rows[k], *(_cell(column, k) for column in columns)]
        for k in [*range(min(last, TOP_ROWS)), last]
    ]
    if last > TOP_ROWS:
        rows.insert(-1, ["⋮"] * (len(columns) + 1))
    return ui.table(["row", *(c.key for c in columns)], [["", *(_role(c, roles) for c in columns)], *rows])


def _role(column: Column, roles: Roles | None) -> str:
    if roles is None:
        return ""
    groups = {"time": [roles.time], "run": [roles.run], "state": roles.states, "input": roles.inputs}
    return next((role for role, members in groups.items() if column in members), "set aside")


def _cell(column: Column, row: int) -> str:
    """A number as it was understood, so that a misreading shows; anything else as it was written."""
    if column.cells is not None and (column.kind != "number" or np.isnan(column.values[row])):
        return str(column.cells[row])[:LONGEST_CELL]
    return f"{column.values[row]:.8g}"
