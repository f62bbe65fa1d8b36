"""Found equations against the true ones, term by term."""

import math
from dataclasses import dataclass
from typing import Literal

from workbench.dynamics.equations import Equations
from workbench.dynamics.terms import Term
from workbench.errors import InputError

Status = Literal["right", "missing", "spurious"]


@dataclass(frozen=True)
class TermComparison:
    """One term of one equation, with its found and its true coefficient."""

    equation: str
    term: Term
    found: float
    true: float

    @property
    def status(self) -> Status:
        return "spurious" if not self.true else "right" if self.found else "missing"


@dataclass(frozen=True)
class Comparison:
    """Every term that either system holds."""

    terms: tuple[TermComparison, ...]

    @property
    def right(self) -> tuple[TermComparison, ...]:
        return self._with("right")

    @property
    def missing(self) -> tuple[TermComparison, ...]:
        return self._with("missing")

    @property
    def spurious(self) -> tuple[TermComparison, ...]:
        return self._with("spurious")

    @property
    def exact(self) -> bool:
        """Whether both hold the same terms, whatever their coefficients."""
        return len(self.right) == len(self.terms)

    @property
    def coefficient_error(self) -> float:
        """‖Ξ − Ξ_true‖ / ‖Ξ_true‖, in the Frobenius norm."""
        error = math.hypot(*(entry.found - entry.true for entry in self.terms))
        return error / (math.hypot(*(entry.true for entry in self.terms)) or 1.0)

    def __str__(self) -> str:
        counts = f"{len(self.right)} right, {len(self.missing)} missing, {len(self.spurious)} spurious"
        return f"{counts}; coefficient error {100 * self.coefficient_error:.2g}%"

    __repr__ = __str__

    def _with(self, status: Status) -> tuple[TermComparison, ...]:
        return tuple(entry for entry in self.terms if entry.status == status)


def compare(found: Equations, truth: Equations) -> Comparison:
    """Match the terms of two systems in the same variables."""
    if set(found.names) != set(truth.names):
        raise InputError(
            f"Equations in {', '.join(found.names)} cannot be compared term by term "
            f"with equations in {', '.join(truth.names)}."
        )
    entries = []
    for name in found.names:
        ours, theirs = (dict(system.expanded.sides[name].parts) for system in (found, truth))
        entries += [TermComparison(name, t, ours.get(t, 0.0), theirs.get(t, 0.0)) for t in ours | theirs]
    return Comparison(tuple(entries))
