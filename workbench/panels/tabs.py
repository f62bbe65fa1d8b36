"""Tabs whose panels are built when first opened, and brought up to date only while they show."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets

from workbench.panels import controls as ui
from workbench.panels.worker import SCREEN, Worker


class Tabs(widgets.Box):
    """Some ready pages, then a panel with a `refresh` behind each other title."""

    def __init__(self, makers: Mapping[str, Callable[[], Any]]) -> None:
        self.bar = ui.styled(ui.segments({}), "wb-tab-bar")
        self.panels: dict[str, Any] = {}
        self._makers = makers
        self._pages: dict[str, widgets.Widget] = {}
        self._behind: set[str] = set()
        self._page = ui.styled(ui.column(), "wb-tab-page")
        super().__init__([self.bar, self._page])
        self.add_class("wb-tabs")
        self.bar.observe(lambda _change: self._open(), "value")

    def lead_with(self, pages: Mapping[str, widgets.Widget]) -> None:
        """Put these pages before the panels. The open tab stays open if it is still there."""
        self._pages |= pages
        titles, shown = (*pages, *self._makers), self.bar.value
        if titles != self.bar.options:
            self.bar.options = titles
            self.bar.value = shown if shown in titles else titles[0]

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
            if title in self._makers and title not in self.panels:
                panel = self.panels[title] = self._makers[title]()
                self._pages[title] = ui.column(panel.controls, panel.status, panel.evidence)
                self._behind.add(title)
            self._catch_up()
            self._page.children = [self._pages[title]] if title else []

    def _catch_up(self) -> None:
        if (title := self.bar.value) in self._behind:
            self._behind.remove(title)
            self.panels[title].attempt(self.panels[title].refresh)
