"""The panel that simulates a known system and measures it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from workbench.data.dataset import Dataset
from workbench.dynamics.printing import greek
from workbench.dynamics.systems import SYSTEMS, System, as_system
from workbench.errors import InputError
from workbench.panels import controls as ui
from workbench.panels import typed
from workbench.panels.panel import SourcePanel
from workbench.panels.plot import Plot
from workbench.panels.worker import SCREEN
from workbench.plots.trajectories import attractor_figure, time_figure
from workbench.plots.typesetting import system_html
from workbench.studies.rollout import roll_out
from workbench.studies.scene import Simulation

TYPED = "typed"
SLIDER_STEPS = 100  # roughly: a step is a power of ten
MAX_VARIABLES, MAX_PARAMETERS = 12, 12
_PLAIN = ("samples", "transient", "noise", "outliers", "outlier_size", "seed", "scheme")
_DERIVATIVES = {"Not recorded": (False, False), "Exact": (True, False), "One step late": (True, True)}


class SimulatorPanel(SourcePanel):
    """A built-in system or typed equations, with noise and outliers. `data` is the record.

    It takes a `Simulation`, or the arguments of `simulate`. `parameters` holds a slider for each name.
    """

    def __init__(
        self,
        system: Simulation | str | Mapping[str, str] = "rossler",
        *,
        embedded: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(embedded=embedded)
        systems = {entry.title: name for name, entry in SYSTEMS.items()} | {"Type your own": TYPED}
        self.system = ui.choice("System", "The equations that make the data.", systems)
        self.equations = ui.text("Equations", "One a line. Click outside to apply.", rows=3)
        self.constants = ui.text(
            "Constants", "Each gets a slider under Parameters.", placeholder="a = 0.2, b = 1"
        )
        self.noise = ui.slider("Noise", "As a share of each variable's spread.", 0.0, 0.0, 0.3, 0.0025, "%")
        self.samples = ui.slider("Samples", "The length of the record.", 10_000, 200, 50_000, 100)
        self.dt = ui.log_slider("Step", "The time between samples.", 0.02, 0.001, 1.0)
        self.outliers = ui.slider(
            "Outliers", "The share of samples with a gross error.", 0.0, 0.0, 0.3, 0.005, "%"
        )
        self.outlier_size = ui.slider("Outlier size", "In standard deviations.", 0.5, 0.1, 5.0, 0.1)
        self.seed = ui.number("Seed", "Another seed gives other noise.", 0)
        self.observe_only = ui.choice("Sensors", "With only one, try the Autoencoder.", {"All": ()})
        self.derivatives = ui.choice("Derivatives", "Recorded beside the states, or not.", _DERIVATIVES)
        self.start = ui.text("Start", "The first value of each variable.")
        self.transient = ui.slider(
            "Transient", "Time that passes before the first sample.", 0.0, 0.0, 200.0, 1.0
        )
        self.scheme = ui.choice(
            "Integrator",
            "Euler takes one crude step a sample.",
            {"Adaptive": "adaptive", "Forward Euler": "euler"},
        )
        self.parameters: dict[str, Any] = {}
        self._pool: list[Any] = []
        self._formula = ui.markup("", "wb-formula")
        self._typing, self._sliders = ui.column(self.equations, self.constants), ui.column()
        self._simulation = Simulation()
        self.worker.cancel()
        self.controls.children = [
            self.system,
            self._typing,
            self.noise,
            ui.fold("Parameters", self._formula, self._sliders, self.start, self.transient, self.scheme),
            ui.fold(
                "Measurement",
                self.samples,
                self.dt,
                self.outliers,
                self.outlier_size,
                self.seed,
                self.observe_only,
                self.derivatives,
            ),
        ]
        self.watch(self._change_system, self.system)
        self.watch(self._change_equations, self.equations, self.constants)
        self.watch(self._read, self.dt, self.start, self.observe_only, self.derivatives)
        self.watch(self._read, *(getattr(self, name) for name in _PLAIN))
        if not embedded:
            self._stand_alone()
        self.simulation = system if isinstance(system, Simulation) else Simulation(system, **settings)

    @property
    def simulation(self) -> Simulation:
        """The settings. Assign to it to set every control at once."""
        return self._simulation

    @simulation.setter
    def simulation(self, simulation: Simulation) -> None:
        with SCREEN:
            running = simulation == self._simulation and self.worker.state in ("idle", "busy")
            self._write(simulation)
            if not running:
                self.run()

    def adopt(self, simulation: Simulation, data: Dataset) -> None:
        """Show these settings with the record that they once gave."""
        self._write(simulation)
        self.worker.clear()
        self.publish(data)

    def _write(self, simulation: Simulation) -> None:
        system = _checked_system(simulation)
        own = not isinstance(simulation.system, str)
        values = {**system.parameters, **simulation.parameters}
        with self.quietly():
            ui.put(self.system, TYPED if own else simulation.system)
            ui.show(self._typing, own)
            self.equations.value = typed.write_equations(system.sides)
            self.constants.value = typed.write_named_numbers(values)
            self._formula.value = system_html(system)
            self._make_sliders(system, values)
            for name in _PLAIN:
                ui.put(getattr(self, name), getattr(simulation, name))
            ui.put(self.dt, system.dt if simulation.dt is None else simulation.dt)
            self.start.value = ", ".join(map(typed.write_number, simulation.start or system.start))
            self.observe_only.options = [("All", ()), *((f"Only {name}", (name,)) for name in system.sides)]
            ui.put(self.observe_only, simulation.observe)
            ui.put(self.derivatives, (simulation.derivatives, simulation.lagged))
            self._simulation = simulation

    def run(self) -> None:
        simulation = self._simulation
        self.worker.submit(
            lambda _: simulation.run(), self.publish, overtaken=self.publish, stage="Simulating"
        )

    def _read(self) -> None:
        values = {name: slider.value for name, slider in self.parameters.items()}
        system = as_system(self._simulation.system, values)
        own = self.system.value == TYPED
        start = typed.numbers(self.start.value, "Start")
        derivatives, lagged = self.derivatives.value
        simulation = replace(
            self._simulation,
            system=typed.equations(self.equations.value) if own else self.system.value,
            parameters={
                name: value for name, value in values.items() if own or value != system.parameters[name]
            },
            start=None if start == system.start else start,
            dt=None if self.dt.value == system.dt else self.dt.value,
            observe=self.observe_only.value,
            derivatives=derivatives,
            lagged=lagged,
            **{name: getattr(self, name).value for name in _PLAIN},
        )
        with self.quietly():
            self.constants.value = typed.write_named_numbers(values)
        self._simulation = simulation
        self.run()

    def _change_system(self) -> None:
        """Keep how the system is measured. Typing starts from the system that was on show."""
        now = self._simulation
        old = as_system(now.system, now.parameters)
        if self.system.value == TYPED:
            values = {**old.parameters, **now.parameters}
            self.simulation = replace(
                now, system=dict(old.sides), parameters=values, start=now.start or old.start, dt=self.dt.value
            )
        else:
            self.simulation = replace(
                now, system=self.system.value, parameters={}, start=None, dt=None, observe=()
            )

    def _change_equations(self) -> None:
        sides, now = typed.equations(self.equations.value), self._simulation
        if list(sides) != list(as_system(now.system).sides):
            now = replace(now, start=None, observe=())
        self.simulation = replace(
            now, system=sides, parameters=typed.named_numbers(self.constants.value, "Constants")
        )

    def _make_sliders(self, system: System, values: Mapping[str, float]) -> None:
        """Sliders are reused, since making and freeing widgets is slow and shows as a flicker."""
        while len(self._pool) < len(values):
            self._pool.append(ui.slider("", "", 0.0, 0.0, 1.0, 0.01))
            self.watch(self._read, self._pool[-1])
        self.parameters = dict(zip(values, self._pool, strict=False))
        for name, slider in self.parameters.items():
            value = values[name]
            low, high = system.ranges.get(name) or sorted((0.0, 2.0 * value or 1.0))
            with slider.hold_sync():
                ui.describe(slider, greek(name), "")
                slider.value = value
                slider.min, slider.max = min(low, value), max(high, value)
                slider.step = 10.0 ** round(math.log10((high - low) / SLIDER_STEPS))
        self._sliders.children = list(self.parameters.values())

    def _stand_alone(self) -> None:
        self.attractor, self.series = Plot(height=340, name="attractor"), Plot(height=340, name="record")
        self.evidence.children = [
            ui.card("State space", "", self.attractor),
            ui.card("Record", "", self.series),
        ]

        def draw() -> None:
            if self.latest is not None:
                self.attractor.figure = attractor_figure(roll_out(None, self.latest))
                self.series.figure = time_figure(self.latest)

        self.listeners.append(draw)


def _checked_system(simulation: Simulation) -> System:
    """The system of a simulation, if the screen can take it."""
    system = as_system(simulation.system, simulation.parameters)
    if len(system.sides) > MAX_VARIABLES or len(system.parameters) > MAX_PARAMETERS:
        raise InputError(
            f"The screen takes {MAX_VARIABLES} equations and {MAX_PARAMETERS} parameters: use wb.simulate."
        )
    system.equations(simulation.parameters)
    return system
