"""The error for bad input, and the checks that settings share."""

import math
from collections.abc import Collection
from numbers import Integral, Real


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what, where and what to do."""


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, inclusive: bool = True
) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    if isinstance(value, Real) and math.isfinite(value):
        number = float(value)
        if low <= number <= high if inclusive else low < number < high:
            return
    limits = []
    if low > -math.inf:
        limits.append(f" at least {low:g}" if inclusive else f" above {low:g}")
    if high < math.inf:
        limits.append(f" at most {high:g}" if inclusive else f" below {high:g}")
    raise InputError(f"{name} must be a finite number{' and'.join(limits)}; got {value!r}.")


def check_count(name: str, value: object, low: int = 0, high: int | None = None) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if not (isinstance(value, Integral) and low <= int(value) and (high is None or int(value) <= high)):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {span}; got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse anything but one of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
