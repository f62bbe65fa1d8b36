"""The few lines of Python that reproduce what is on the screen."""

import html
from collections.abc import Callable

from workbench.panels import controls as ui
from workbench.panels.panel import Panel


class CodePanel(Panel):
    def __init__(self, code: Callable[[], str], *, embedded: bool = False) -> None:
        super().__init__(embedded=embedded)
        self._code, self.text = code, ui.markup("", "wb-code")
        hint = "These lines give the result above. Click to select them all."
        self.evidence.children = [ui.card("The same in Python", hint, self.text, wide=True)]

    def refresh(self) -> None:
        self.text.value = f"<pre>{html.escape(self._code())}</pre>"
