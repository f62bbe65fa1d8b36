"""The bifurcation diagram of the simulator's system, where a click sets the parameter."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset
from workbench.dynamics.systems import as_system
from workbench.errors import InputError
from workbench.panels import controls as ui
from workbench.panels import typed
from workbench.panels.panel import Panel
from workbench.panels.plot import Plot
from workbench.panels.simulator import SimulatorPanel
from workbench.plots.sweeps import bifurcation_figure, portrait_figure
from workbench.plots.theme import blank
from workbench.progress import Progress
from workbench.studies.bifurcation import VALUES, Bifurcation, bifurcation, usual_range

FIRST_COLUMNS = 12  # enough to show the outline


class BifurcationPanel(Panel):
    """How the attractor changes with one parameter. `result` holds the diagram.

    Parameters
    ----------
    source
        A workbench or a simulator panel, whose parameter a click sets. Or a system, as for `simulate`.
    """

    def __init__(self, source: Any = "rossler", *, embedded: bool = False) -> None:
        super().__init__(embedded=embedded)
        self._bench = source if hasattr(source, "simulator") else None
        given = source.simulator if self._bench else source
        self.simulator = given if isinstance(given, SimulatorPanel) else SimulatorPanel(given, embedded=True)
        self.latest: Bifurcation | None = None
        self._system: Any = None
        self._asked: Any = None
        self.parameter = ui.choice("Parameter", "The others stay as the simulator has them.", [""])
        self.variable = ui.choice("Peaks of", "The variable that is drawn upwards.", [""])
        self.span = ui.text("From, to", "")
        self.diagram, self.portrait = Plot(height=400, name="bifurcation"), Plot(height=400, name="portrait")
        hint = "One branch is a cycle, two a doubled one, a smear chaos. Click to set the parameter."
        self.controls.children = [self.parameter, self.variable, self.span]
        self.evidence.children = [
            ui.card("Bifurcation diagram", hint, self.diagram),
            ui.card("At the marked value", "The later half of the record.", self.portrait),
        ]
        self.evidence.add_class("wb-bifurcation")
        self.diagram.on_click(lambda point: self.attempt(lambda: self.choose(point["x"])))
        self.watch(self._change_parameter, self.parameter)
        self.watch(self.refresh, self.span, self.variable)
        self.simulator.listeners.append(self._draw)
        if not embedded:
            self.add_class("wb-study")
            self.simulator.listeners.append(lambda: self.attempt(self.refresh))
            self.attempt(self.refresh)

    @property
    def result(self) -> Bifurcation | None:
        """The diagram on the screen, once the work in hand is done."""
        self.wait()
        return self.latest

    def choose(self, value: float) -> None:
        """Give the simulator this value of the parameter, as a click does."""
        now = self.simulator.simulation
        self.simulator.simulation = replace(
            now, parameters={**now.parameters, self.parameter.value: round(value, 10)}
        )

    def refresh(self) -> None:
        simulation, values = self.simulator.simulation, self._values()
        if self._bench and isinstance(self._bench.scene.source, Dataset):
            return self._decline("A bifurcation diagram needs equations to vary: choose a simulated system.")
        if not values:
            return self._decline("These equations have no parameter: give one of their numbers a name.")
        self.set_useful(True)
        if self._system != (simulation.system, list(values)):
            self._offer_choices()
        name, span = self.parameter.value, typed.numbers(self.span.value, "From, to")
        if len(span) != 2 or not span[0] < span[1]:
            raise InputError("From, to: give two numbers with the smaller first, such as 2, 12.")
        others = {key: value for key, value in values.items() if key != name}
        asked = (simulation.system, name, span, others, simulation.start, simulation.dt)
        if asked == self._asked and self.worker.state in ("idle", "busy"):
            return self._draw()
        self._asked, self.latest = asked, None
        ui.flag(self.evidence, "wb-live", False)

        def work(progress: Progress) -> Bifurcation:
            grid = np.linspace(*span, VALUES)
            fixed: dict[str, Any] = {"parameters": values, "start": simulation.start, "dt": simulation.dt}
            return bifurcation(simulation.system, name, grid, progress=progress, **fixed)

        return self.worker.submit(work, self._take, preview=self._preview, stage=f"Varying {name}")

    def _values(self) -> dict[str, float]:
        simulation = self.simulator.simulation
        return {**as_system(simulation.system, simulation.parameters).parameters, **simulation.parameters}

    def _offer_choices(self) -> None:
        simulation = self.simulator.simulation
        system = as_system(simulation.system, simulation.parameters)
        self._system = (simulation.system, list(system.parameters))
        with self.quietly():
            self.parameter.options, self.variable.options = list(system.parameters), list(system.sides)
            # In Rössler and Lorenz alike, the parameter with the widest range is the one that books vary.
            self.parameter.value = max(system.parameters, key=lambda name: np.ptp(self._range(name)))
            self.variable.index = 0
            self._write_span()

    def _range(self, name: str) -> tuple[float, float]:
        simulation = self.simulator.simulation
        return usual_range(as_system(simulation.system, simulation.parameters), name, self._values()[name])

    def _write_span(self) -> None:
        self.span.value = ", ".join(f"{end:.4g}" for end in self._range(self.parameter.value))

    def _change_parameter(self) -> None:
        with self.quietly():
            self._write_span()
        self.refresh()

    def _decline(self, sentence: str) -> None:
        self._asked = self.latest = None
        self.worker.cancel(sentence)
        self.diagram.figure = self.portrait.figure = blank("")
        self.set_useful(False)

    def _preview(self, diagram: Bifurcation) -> None:
        """Thousands of dots are slow to draw, so wait until there are twice as many columns."""
        drawn = 0 if self.latest is None else np.isfinite(self.latest.exponents).sum()
        if np.isfinite(diagram.exponents).sum() >= 2 * max(drawn, FIRST_COLUMNS / 2):
            self._take(diagram)

    def _take(self, diagram: Bifurcation) -> None:
        self.latest = diagram
        ui.flag(self.evidence, "wb-live", True)
        self._draw()

    def _draw(self) -> None:
        diagram, data = self.latest, self.simulator.latest
        if diagram is None or data is None or self._system[0] != self.simulator.simulation.system:
            return
        variable, truth = self.variable.value, data.truth
        self.diagram.figure = bifurcation_figure(diagram, variable, self._values().get(diagram.parameter))
        if variable in truth.equations.names:
            self.portrait.figure = portrait_figure(truth.t, truth.x, truth.equations.names, variable)
