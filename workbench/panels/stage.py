"""The attractors, the equations and the verdict of one model."""

from typing import Any

import ipywidgets as widgets

from workbench.panels import controls as ui


class Stage(widgets.Box):
    def __init__(self) -> None:
        super().__init__()
        self.forecast_card = ui.column()

    def follow(self, panel: Any) -> None:
        pass

    def workers(self) -> list[Any]:
        return []
