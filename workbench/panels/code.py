"""The few lines of Python that reproduce what is on the screen."""

import html
from typing import Any

from workbench.panels import controls as ui
from workbench.panels.panel import Panel


class CodePanel(Panel):
    """Shows the `python()` of a `Workbench`."""

    def __init__(self, bench: Any, *, embedded: bool = False) -> None:
        super().__init__(embedded=embedded)
        self.bench, self.text = bench, ui.markup("", "wb-code")
        hint = "These lines give the result above. Click to select them all."
        self.evidence.children = [ui.card("The same in Python", hint, self.text, wide=True)]

    def refresh(self) -> None:
        self.text.value = f"<pre>{html.escape(self.bench.python())}</pre>"
