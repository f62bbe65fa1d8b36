"""Typed formulas into sums of terms. The text is parsed, never evaluated."""

import ast
import math
import operator
from collections.abc import Callable, Collection

from workbench.dynamics.terms import FUNCTIONS, Sum, Term, call, number, symbol
from workbench.errors import InputError

MAX_CHARACTERS = 20_000
MAX_POWER = 100
_OPERATORS: dict[type, Callable[[Sum, Sum], Sum]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
# Other spellings that people type, and the signs that come with text pasted from a paper.
_ALIASES = {"ln": "log", "arctan": "atan"}
_SIGNS = str.maketrans({"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "²": "**2", "³": "**3"})


def parse(text: str, names: Collection[str]) -> Sum:
    """Read a formula in the given names, numbers, `+ - * / **`, `pi`, `sqrt` and `FUNCTIONS`."""
    if not isinstance(text, str):
        raise InputError(f"A formula must be text, such as 'x*y'; got {text!r}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A formula may hold {MAX_CHARACTERS:,} characters; this one has {len(text):,}.")
    try:
        return _build(ast.parse(text.translate(_SIGNS).strip(), mode="eval").body, names)
    except InputError as error:
        reason = str(error)
    except SyntaxError:
        reason = "check the brackets, and write products with *, as in 2*x*y"
    except (RecursionError, MemoryError):
        reason = "it is nested too deeply"
    except (ArithmeticError, ValueError):
        reason = "part of it is not a finite real number"
    shown = text if len(text) <= 80 else text[:77] + "..."
    raise InputError(f"Cannot read {shown!r}: {reason}.")


def parse_term(text: str, names: Collection[str]) -> Term:
    """Read a formula as one library term."""
    formula = parse(text, names)
    if not formula.parts:
        raise InputError(f"The term {text!r} is zero everywhere: leave it out.")
    return formula.as_term()


def _build(node: ast.expr, names: Collection[str]) -> Sum:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return _checked(number(float(value)))
        case ast.Name(id=name) if name in names:
            return symbol(name)
        case ast.Name(id="pi"):
            return number(math.pi)
        case ast.Name(id=name):
            raise InputError(f"{name!r} is not one of {', '.join(names)}")
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_build(operand, names)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _build(operand, names)
        case ast.BinOp(left=left, op=ast.Div(), right=ast.BinOp(left=base, op=ast.Pow(), right=power)) if (
            isinstance(power, ast.Constant)
        ):  # the square in a/(1 + x)**2 is not multiplied out
            return _checked(_build(left, names) * _build(base, names) ** -_build(power, names))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _checked(_OPERATORS[type(op)](_build(left, names), _build(right, names)))
        case ast.Call(func=ast.Name(id="sqrt"), args=[argument], keywords=[]):
            return _build(argument, names) ** number(0.5)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in (
            *FUNCTIONS,
            *_ALIASES,
        ):
            return call(_ALIASES.get(name, name), _build(argument, names))
    raise InputError(f"use only numbers, names, + - * / ** and the functions sqrt, {', '.join(FUNCTIONS)}")


def _checked(formula: Sum) -> Sum:
    for term, weight in formula.parts:
        if not math.isfinite(weight):
            raise OverflowError
        if any(abs(power) > MAX_POWER for _, power in term.factors):
            raise InputError(f"powers may not pass {MAX_POWER}")
    return formula
