"""The equations as a Python module that needs only NumPy and SciPy."""

from dataclasses import dataclass, field

from workbench.data.names import TIME
from workbench.dynamics.printing import Printer
from workbench.fitting.model import Model
from workbench.storage.runs import first_stretch

_OWN_NAMES = ("np", "state", "u")
_LINE = 100


@dataclass(frozen=True)
class _NumpyPrinter(Printer):
    renamed: dict[str, str] = field(default_factory=dict)

    def symbol(self, name: str) -> str:
        return self.renamed.get(name, name)

    def function(self, name: str, argument: str) -> str:
        return f"np.{'arctan' if name == 'atan' else name}({argument})"


def python_code(model: Model) -> str:
    """A module whose `rhs(t, state)` goes straight into `solve_ivp`, with every digit of each coefficient.

    Names are identifiers and labels are written by `repr`, so no text of the user's can become code.
    """
    equations = model.equations
    renamed = {}
    for name in set(_OWN_NAMES) & set(equations.variables) - (set() if equations.input_names else {"u"}):
        renamed[name] = f"{name}_"
        while renamed[name] in equations.variables:
            renamed[name] += "_"
    printer = _NumpyPrinter(renamed=renamed)

    def unpacked(names: tuple[str, ...]) -> str:
        return ", ".join(map(printer.symbol, names)) if len(names) > 1 else f"({printer.symbol(names[0])},)"

    driven = bool(equations.input_names)
    stretch = first_stretch(model)
    body = [f"{unpacked(equations.names)} = np.asarray(state, dtype=float)"]
    if driven:
        body.append(f"{unpacked(equations.input_names)} = np.atleast_1d(u({TIME}))")
    body += [f"{printer.symbol(name)} = {value!r}" for name, value in equations.constants.items()]
    body.append("return np.array([")
    for name, side in equations.sides.items():
        first, *rest = _wrapped(printer.sum(side))
        body += [f"    # {name}'", f"    {first}", *(f"    {line}" for line in rest)]
        body[-1] += ","
    body.append("])")

    inputs = f"; `u({TIME})` gives the value of each of INPUTS" if driven else ""
    lines = [
        f'"""Equations found by Attractor Workbench. Its verdict on them: {model.verdict}."""',
        "",
        "import numpy as np",
        "",
        f"STATES = {stretch.labels!r}",
        *([f"INPUTS = {model.data.input_labels!r}"] * driven),
        f"START = {stretch.x[0].tolist()!r}  # the first complete sample of the data",
        f"SPAN = {(float(stretch.t[0]), float(stretch.t[-1]))!r}",
        "",
        "",
        f"def rhs({TIME}, state{', u' * driven}):",
        f'    """The rate of change of each of STATES{inputs}."""',
        *(f"    {line}" for line in body),
        "",
        "",
        'if __name__ == "__main__":',
        "    from scipy.integrate import solve_ivp",
        "",
        *(
            [
                f"    def u({TIME}):",
                f"        return {stretch.u[0].tolist()!r}  # put your own input here",
                "",
            ]
            if driven
            else []
        ),
        f'    solution = solve_ivp(rhs, SPAN, START, {"args=(u,), " * driven}method="LSODA", '
        "rtol=1e-9, atol=1e-12)",
        '    print(f"At t = {solution.t[-1]:g}:", dict(zip(STATES, solution.y[:, -1].tolist())))',
    ]
    return "\n".join(lines) + "\n"


def _wrapped(formula: str) -> list[str]:
    """Lines that break only before a plus or a minus."""
    lines = [""]
    for part in formula.replace(" + ", "\n+ ").replace(" - ", "\n- ").split("\n"):
        if lines[-1] and len(lines[-1]) + len(part) > _LINE:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".strip()
    return lines
