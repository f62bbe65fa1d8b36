"""A slider that holds exactly the value it was given.

The stock sliders round a value that is set from Python to their step, and send it back as if the user had
moved them. A threshold of 0.055 from a link or a lesson would silently become 0.056.
"""

import math
from typing import Any

import traitlets

from workbench.errors import InputError
from workbench.panels.gadget import Gadget, script


class Slider(Gadget):
    """`step` is in decades if `log`. `readout` is "number" or "percent", and can be typed in.

    A value beyond the ends moves them, and an end that is moved past the value moves the value.
    """

    _esm = script("slider.js")
    value = traitlets.Union([traitlets.Int(), traitlets.Float()]).tag(sync=True)
    min = traitlets.Union([traitlets.Int(), traitlets.Float()]).tag(sync=True)
    max = traitlets.Union([traitlets.Int(), traitlets.Float()]).tag(sync=True)
    step = traitlets.Float(1.0).tag(sync=True)
    whole = traitlets.Bool(False).tag(sync=True)
    log = traitlets.Bool(False).tag(sync=True)
    readout = traitlets.Enum(["number", "percent"], "number").tag(sync=True)
    description = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)

    @traitlets.validate("value")
    def _check(self, proposal: Any) -> float:
        value = proposal["value"]
        if not math.isfinite(value) or (self.log and value <= 0):
            raise InputError(f"This slider takes only finite numbers{' above 0' * self.log}; got {value!r}.")
        return round(value) if self.whole else float(value)

    @traitlets.observe("value", "min", "max")
    def _keep_in_range(self, change: Any) -> None:
        if change["name"] == "value":
            with self.hold_sync():
                self.min, self.max = min(self.min, self.value), max(self.max, self.value)
        elif self.comm is not None:
            self.value = (max if change["name"] == "min" else min)(self.value, change["new"])
