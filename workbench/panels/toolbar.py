"""The tools that belong to the page: its link, presenter mode and the theme."""

from collections.abc import Callable
from typing import Any

import traitlets

from workbench.panels.gadget import Gadget, script


class Toolbar(Gadget):
    """`link` is what "Copy link" puts after `#scene=`. `open_link` gets any that the page is given."""

    _esm = script("toolbar.js")
    link = traitlets.Unicode().tag(sync=True)
    presenting = traitlets.Bool(False).tag(sync=True)

    def __init__(self, open_link: Callable[[str], object]) -> None:
        super().__init__()
        self._open_link = open_link
        self.add_class("wb-toolbar")

    def receive(self, message: dict[str, Any]) -> None:
        self._open_link(str(message.get("link")))
