"""Terms and sums as plain text, as LaTeX and as SymPy expressions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from workbench.dynamics.terms import GROUP, ONE, POWER, Call, Factor, Sum, Term

_GREEK = frozenset(
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "  # noqa: SIM905
    "phi chi psi omega Gamma Delta Theta Lambda Sigma Phi Psi Omega".split()
)


@dataclass(frozen=True)
class Printer:
    """Plain text that `parse` reads back. `figures` are significant figures; None keeps every digit."""

    figures: int | None = None
    times = "*"

    def number(self, value: float) -> str:
        return repr(float(value)).removesuffix(".0") if self.figures is None else f"{value:.{self.figures}g}"

    def symbol(self, name: str) -> str:
        return name

    def brackets(self, text: str) -> str:
        return f"({text})"

    def raised(self, base: str, exponent: str, *, compound: bool = False) -> str:
        return f"{base}**({exponent})" if compound else f"{base}**{exponent}"

    def function(self, name: str, argument: str) -> str:
        return f"{name}({argument})"

    def fraction(self, above: str, below: list[str]) -> str:
        return "/".join([above, *below])

    def term(self, term: Term) -> str:
        above = self.times.join(self._power(f, p) for f, p in term.factors if p > 0) or "1"
        below = [self._power(f, -p) for f, p in term.factors if p < 0]
        return self.fraction(above, below) if below else above

    def product(self, term: Term, weight: float) -> str:
        """One part of a sum, without its sign."""
        size = self.number(abs(weight))
        if term == ONE:
            return size
        return self.term(term) if size == "1" else f"{size}{self.times}{self.term(term)}"

    def join(self, parts: Iterable[tuple[str, float]]) -> str:
        """Unsigned products, joined by the signs of their weights."""
        text = "".join(f" {'-' if weight < 0 else '+'} {product}" for product, weight in parts)
        return ("-" if text.startswith(" -") else "") + text[3:] if text else "0"

    def sum(self, formula: Sum) -> str:
        return self.join((self.product(term, weight), weight) for term, weight in formula.parts)

    def _power(self, factor: Factor, power: float) -> str:
        if isinstance(factor, str):
            base = self.symbol(factor)
        elif factor.function == GROUP:
            base = self.brackets(self.sum(factor.arguments[0]))
        elif factor.function == POWER:
            low, high = factor.arguments
            inner = self.sum(low)
            base = self.raised(
                inner if inner.isidentifier() else self.brackets(inner), self.sum(high), compound=True
            )
            base = base if power == 1 else self.brackets(base)
        else:
            base = self.function(factor.function, self.sum(factor.arguments[0]))
        return base if power == 1 else self.raised(base, self.number(power))


class LatexPrinter(Printer):
    """LaTeX for maths mode. Names are identifiers, so an underscore is all that needs escaping."""

    times = r"\,"

    def number(self, value: float) -> str:
        digits, _, exponent = super().number(value).partition("e")
        return rf"{digits}{{\times}}10^{{{int(exponent)}}}" if exponent else digits

    def symbol(self, name: str) -> str:
        if name.endswith("_dot"):
            return rf"\dot{{{self.symbol(name.removesuffix('_dot'))}}}"
        stem = name.rstrip("0123456789")
        index, stem = name[len(stem) :], stem.rstrip("_")
        if stem in _GREEK:
            stem = "\\" + stem
        elif len(stem) != 1:
            stem = r"\mathrm{" + stem.replace("_", r"\_") + "}"
        return f"{stem}_{{{index}}}" if index else stem

    def rate(self, name: str) -> str:
        """The time derivative of a variable."""
        if name.endswith("_dot"):
            return rf"\ddot{{{self.symbol(name.removesuffix('_dot'))}}}"
        letter = self.symbol(name)
        return rf"{letter}'" if letter.startswith(r"\mathrm") else rf"\dot{{{letter}}}"

    def brackets(self, text: str) -> str:
        return rf"\left({text}\right)"

    def raised(self, base: str, exponent: str, *, compound: bool = False) -> str:
        return f"{base}^{{{exponent}}}"

    def function(self, name: str, argument: str) -> str:
        if name == "abs":
            return rf"\left|{argument}\right|"
        command = {"atan": r"\arctan", "sign": r"\operatorname{sign}"}.get(name, "\\" + name)
        return command + self.brackets(argument)

    def fraction(self, above: str, below: list[str]) -> str:
        return rf"\frac{{{above}}}{{{self.times.join(below)}}}"


TEXT = Printer()


def to_sympy(formula: Sum) -> Any:
    """The sum as a SymPy expression, built node by node so that no text is evaluated."""
    import sympy

    def exact(value: float) -> Any:
        return sympy.Integer(int(value)) if value % 1 == 0 else sympy.Float(value)

    def factor(part: Factor) -> Any:
        if not isinstance(part, Call):
            return sympy.Symbol(part)
        arguments = [sympy.Add(*(exact(w) * product(t) for t, w in inner.parts)) for inner in part.arguments]
        if part.function == GROUP:
            return arguments[0]
        return getattr(sympy, {POWER: "Pow", "abs": "Abs"}.get(part.function, part.function))(*arguments)

    def product(term: Term) -> Any:
        return sympy.Mul(*(factor(part) ** exact(power) for part, power in term.factors))

    return sympy.Add(*(sympy.Float(weight) * product(term) for term, weight in formula.parts))
