"""What users type into a box: lists, numbers, named values and equations. None of it is evaluated."""

import re
from collections.abc import Mapping

from workbench.errors import InputError

_EQUATION = re.compile(r"(?:(?P<primed>\w+)\s*['′’]|d(?P<leibniz>\w+)\s*/\s*dt)\s*=(?P<side>.+)")


def items(text: str) -> tuple[str, ...]:
    """The parts between commas, semicolons and line ends."""
    return tuple(part.strip() for part in re.split(r"[,;\n]", text) if part.strip())


def number(text: str, where: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise InputError(f"{where}: {text.strip()!r} is not a number.") from None


def numbers(text: str, where: str) -> tuple[float, ...]:
    return tuple(number(part, where) for part in items(text))


def named_numbers(text: str, where: str) -> dict[str, float]:
    """`a = 1, b = 2`."""
    values = {}
    for part in items(text):
        name, equals, value = part.partition("=")
        if not equals:
            raise InputError(f"{where}: write {part!r} as a name and a value, such as K = 1.")
        values[name.strip()] = number(value, where)
    return values


def equations(text: str) -> dict[str, str]:
    """One equation a line, as `x' = ...` or `dx/dt = ...`."""
    sides = {}
    for line in items(text):
        if not (match := _EQUATION.fullmatch(line)):
            raise InputError(f"Write each equation on a line of its own, such as x' = -y - z; got {line!r}.")
        name = match["primed"] or match["leibniz"]
        if name in sides:
            raise InputError(f"There are two equations for {name}: keep one.")
        sides[name] = match["side"].strip()
    return sides


def write_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def write_named_numbers(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {write_number(value)}" for name, value in values.items())


def write_equations(sides: Mapping[str, str]) -> str:
    return "\n".join(f"{name}' = {side}" for name, side in sides.items())
