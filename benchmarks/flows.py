"""The polynomial chaotic flows of the dysts package (William Gilpin, Apache-2.0), as `Equations`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from dysts import flows
from dysts.systems import get_attractor_list

import workbench as wb
from workbench.arrays import Floats

DEGREE, LARGEST = 4, 4
SAMPLES_PER_PERIOD = 200
ROUNDING = 1e-9


@dataclass(frozen=True)
class Flow:
    name: str
    equations: wb.Equations
    start: Floats
    dt: float

    @property
    def degree(self) -> int:
        return max(term.degree for term in self.equations.terms)


def polynomial_flows() -> Iterator[Flow]:
    """Each flow whose right-hand side a polynomial matches to rounding at random points and times."""
    rng = np.random.default_rng(0)
    for name in get_attractor_list("continuous_no_delay"):
        system = getattr(flows, name)()
        if len(system.ic) > LARGEST or not hasattr(system._rhs, "py_func") or "rhs" in vars(type(system)):
            continue
        candidates = wb.Library(DEGREE).candidates("xyzw"[: len(system.ic)])
        x, t = rng.uniform(-2, 2, (300, len(system.ic))), rng.uniform(0, 9, 300)
        with np.errstate(all="ignore"):
            rates = np.array(
                [system._rhs.py_func(*at, when, *system.param_list) for at, when in zip(x, t, strict=True)]
            )
        theta = candidates.evaluate(t, x)
        table = np.linalg.lstsq(theta, np.nan_to_num(rates))[0]
        if (np.abs(theta @ table - rates) <= ROUNDING * np.abs(rates).max(axis=0)).all():
            table[np.abs(table) < ROUNDING * np.abs(table).max(axis=0)] = 0
            equations = candidates.equations(table.T).pruned()
            yield Flow(name, equations, np.array(system.ic), system.period / SAMPLES_PER_PERIOD)
