"""The controls that describe a `Library`."""

from typing import Any

import ipywidgets as widgets


class LibraryControls(widgets.Box):
    def __init__(self, library: Any, changed: Any, attempt: Any) -> None:
        super().__init__()
        self.choose = changed

    def offer(self, model: Any) -> None:
        pass
