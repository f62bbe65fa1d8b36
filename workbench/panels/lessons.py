"""The menu of lessons, and the strip above the stage that talks through the open one."""

from html import escape
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError, check_choice, check_count
from workbench.panels import controls as ui
from workbench.panels.clickable import Clickable
from workbench.panels.panel import Panel
from workbench.panels.worker import SCREEN
from workbench.studies.findings import Findings
from workbench.studies.lessons import LESSONS, Step

if TYPE_CHECKING:
    from workbench.panels.workbench import Workbench

TABS = {"": "Evidence", "attractor": "Same attractor?", "compare": "Compare"}
ORDER = [(key, number) for key, lesson in LESSONS.items() for number in range(len(lesson.steps))]


class LessonPanel(Panel):
    """Sets a workbench to a lesson's scene, and puts that scene's own numbers into its sentences.

    Attributes
    ----------
    place
        The key of the open lesson and the number of its step, or None.
    result
        The sentence on what the fit gave. It is empty until the fit is done.
    """

    def __init__(self, bench: "Workbench", *, embedded: bool = True) -> None:
        super().__init__(embedded=embedded)
        self._bench = bench
        self._scene: Any = None  # as the controls give it back, to notice when the user leaves it
        self._followed: list[Panel] = []
        self._described = False
        self.place: tuple[str, int] | None = None
        self.result = ""
        titles = {f"{k}. {lesson.title}": key for k, (key, lesson) in enumerate(LESSONS.items(), start=1)}
        self.menu = ui.styled(ui.choice("Lessons", "", {"Lessons": ""} | titles), "wb-bare", "wb-lesson-menu")
        self.strip = Clickable(lambda key: self.attempt(lambda: self._press(key)))
        self.controls.children, self.evidence.children = [self.menu], [self.strip]
        ui.styled(self.evidence, "wb-lesson", "wb-hidden")
        self.watch(lambda: self.start(self.menu.value) if self.menu.value else self.dismiss(), self.menu)
        self.worker.listeners.append(lambda _worker: self._draw())

    @property
    def step(self) -> Step | None:
        return None if self.place is None else LESSONS[self.place[0]].steps[self.place[1]]

    def start(self, lesson: str, step: int = 0) -> None:
        """Show a lesson in `LESSONS`, at the step with this number from 0."""
        check_choice("lesson", lesson, LESSONS)
        check_count("step", step, 0, len(LESSONS[lesson].steps) - 1)
        bench, chosen = self._bench, LESSONS[lesson].steps[step]
        with self.quietly():
            self.menu.value, self.place, self.result = lesson, (lesson, step), ""
            self._scene, self._described = None, False
            bench.tabs.select(TABS[""])  # or the open study would start on the scene before
            bench.show(chosen.scene, train=True)
            self._scene = bench.scene
            if bench.panel not in self._followed:
                self._followed.append(bench.panel)
                bench.panel.worker.listeners.append(lambda _worker: self._follow())
            ui.show(self.evidence, True)
            self.worker.clear()

    def dismiss(self) -> None:
        """Put the lesson away, and leave the scene as it is."""
        with self.quietly():
            self.menu.value, self.place = "", None
            ui.show(self.evidence, False)
            self.worker.clear()

    def refresh(self) -> None:
        """The workbench has changed, perhaps away from the lesson's scene."""
        with SCREEN:
            self._draw()

    def _press(self, key: str) -> None:
        if key == "close":
            self.dismiss()
        elif key.isdigit() and int(key) < len(ORDER):
            self.start(*ORDER[int(key)])

    def _follow(self) -> None:
        """Describe the fit, once it is the finished answer to the lesson's own scene."""
        bench, step = self._bench, self.step
        if step is None:
            return
        model, data = bench.latest, bench.latest_data
        settled = bench.panel.worker.state == bench.simulator.worker.state == "idle"
        fresh = settled and data is bench.simulator.latest and not self._described
        if fresh and model and data and self._on_scene():
            self._described, found = True, Findings(model, data)
            self.worker.submit(lambda _progress: step.say(step.result, found), self._take)
        self._draw()

    def _take(self, result: str) -> None:
        self.result = result
        if self.step and self.step.study and self._on_scene():
            self._bench.tabs.select(TABS[self.step.study])

    def _on_scene(self) -> bool:
        try:
            return bool(self._bench.scene == self._scene)
        except InputError:  # controls that describe no method are not the lesson's
            return False

    def _way_back(self) -> str:
        """The label of a button that starts the step afresh, if the screen no longer shows it."""
        if not self._on_scene():
            return "Settings changed: go back"
        working = self._bench.panel.worker.busy or self._bench.simulator.worker.busy
        return "" if working or self._described else "Stopped: run it again"

    def _draw(self) -> None:
        if self.place is None or (step := self.step) is None or self._scene is None:
            return
        here, lesson, way_back = ORDER.index(self.place), LESSONS[self.place[0]], self._way_back()
        steps = "".join(
            f'<button data-key="{position}" aria-pressed="{str(other is step and not way_back).lower()}">'
            f"{escape(other.title)}</button>"
            for position, other in enumerate(lesson.steps, start=here - self.place[1])
        )
        buttons = [f'<button data-key="{here}" class="wb-back">{way_back}</button>'] if way_back else []
        if here + 1 < len(ORDER):
            onward = "Next lesson" if step is lesson.steps[-1] else "Next"
            buttons.append(f'<button data-key="{here + 1}" class="wb-next">{onward} →</button>')
        buttons.append('<button data-key="close" aria-label="Close the lesson">✕</button>')
        waiting = self.worker.message if self.worker.error else "" if way_back else "Working it out…"
        result = escape(self.result) or f'<span class="wb-waiting">{escape(waiting)}</span>'
        setting, suggestion = escape(step.say(step.setting)), escape(step.say(step.suggestion))
        self.strip.value = (
            f"<header><h3>{escape(lesson.title)}</h3><nav>{steps}</nav>{''.join(buttons)}</header>"
            f'<p class="{"wb-left" if way_back else ""}">{setting} <strong>{result}</strong></p>'
            f"<aside><b>Try</b> {suggestion}</aside>"
        )
