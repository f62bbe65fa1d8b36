"""Array types, and read-only copies for immutable objects to hold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def frozen(values: ArrayLike) -> Floats:
    """A read-only, C-ordered float64 copy."""
    array = np.array(values, dtype=float, order="C")
    array.flags.writeable = False
    return array
