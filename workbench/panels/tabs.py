"""Tabs whose panels are built when first opened, and brought up to date only while they show."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets

from workbench.panels import controls as ui
from workbench.panels.worker import SCREEN, Worker


class Tabs(widgets.Box):
    """A `home` that is always there, and a panel with a `refresh` behind each other title."""

    def __init__(self, home: tuple[str, widgets.Widget], makers: Mapping[str, Callable[[], Any]]) -> None:
        self.bar = ui.styled(ui.segments({title: title for title in (home[0], *makers)}), "wb-tab-bar")
        self.panels: dict[str, Any] = {}
        self._makers, self._pages = makers, dict([home])
        self._behind: set[str] = set()
        self._page = ui.styled(ui.column(home[1]), "wb-tab-page")
        super().__init__([self.bar, self._page])
        self.add_class("wb-tabs")
        self.bar.observe(lambda _change: self._open(), "value")

    def select(self, title: str) -> Any:
        """Open a tab, and return its panel."""
        self.bar.value = title
        return self.panels.get(title)

    def outdate(self) -> None:
        """The result has changed."""
        self._behind = set(self.panels)
        self._catch_up()

    def workers(self) -> list[Worker]:
        return [worker for panel in self.panels.values() for worker in panel.workers()]

    def _open(self) -> None:
        with SCREEN:
            title = self.bar.value
            if title not in self._pages:
                panel = self.panels[title] = self._makers[title]()
                self._pages[title] = ui.column(panel.controls, panel.status, panel.evidence)
                self._behind.add(title)
            self._catch_up()
            self._page.children = [self._pages[title]]

    def _catch_up(self) -> None:
        if (title := self.bar.value) in self._behind:
            self._behind.remove(title)
            self.panels[title].attempt(self.panels[title].refresh)
