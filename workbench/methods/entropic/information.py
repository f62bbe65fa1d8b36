"""Estimators of mutual information, in nats.

With nₓ the number of other points strictly closer in x than the k-th neighbour is in the joint space:

    I(x; y)     = ψ(k) + ψ(n) - mean[ψ(n_x + 1) + ψ(n_y + 1)]              (Kraskov, Stögbauer, Grassberger)
    I(x; y | z) = ψ(k) - mean[ψ(n_xz + 1) + ψ(n_yz + 1) - ψ(n_z + 1)]      (Frenzel, Pompe)

The first is the second with an empty z. The histogram estimator is H(xz) + H(yz) - H(xyz) - H(z).
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from workbench.arrays import Floats, Ints, frozen
from workbench.errors import InputError, check_choice, check_count
from workbench.methods.entropic.counting import count_within, scan, spans

Kind = Literal["neighbours", "histogram"]
Norm = Literal["max", "euclidean", "manhattan"]
KINDS = ("neighbours", "histogram")
POWERS = {"max": math.inf, "euclidean": 2.0, "manhattan": 1.0}
MAX_NEIGHBOURS = 100
MAX_BINS = 1_000
LONGEST_SCAN = 10_000  # points: a scan takes time n^(5/3), and from about here trees are faster
ROUNDING = 1e-11  # of a variable's range: values closer than this are one level
SPREAD = 0.3  # of the gap to the next level: enough to hide the lattice, and the levels still stand apart


def mutual_information(
    x: ArrayLike,
    y: ArrayLike,
    *,
    neighbours: int = 2,
    estimator: Kind = "neighbours",
    bins: int = 16,
    norm: Norm = "max",
    seed: int = 0,
) -> float:
    """I(x; y) in nats: how much knowing one variable tells about the other.

    Parameters
    ----------
    x, y
        Samples, of shape (n,) or (n, columns). Distances are taken in the units given, so
        variables of like size give the best estimate.
    neighbours, norm
        The k and the distance of the nearest-neighbour estimator. It can come out slightly below zero.
    estimator, bins
        "histogram" counts samples in `bins` equal bins a column instead. It is biased upwards.
    seed
        Seeds the spreading of tied values, which lets quantised and discrete values be used as they are.
    """
    return Estimator(estimator, neighbours, bins, norm).checked({"x": x, "y": y}, seed)


def conditional_mutual_information(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    *,
    neighbours: int = 2,
    estimator: Kind = "neighbours",
    bins: int = 16,
    norm: Norm = "max",
    seed: int = 0,
) -> float:
    """I(x; y | z) in nats: how much y tells about x that z has not. Options as in `mutual_information`."""
    return Estimator(estimator, neighbours, bins, norm).checked({"x": x, "y": y, "z": z}, seed)


@dataclass(frozen=True)
class Estimator:
    """One way to estimate information."""

    kind: Kind
    neighbours: int
    bins: int
    norm: Norm

    def __post_init__(self) -> None:
        check_choice("estimator", self.kind, KINDS)
        check_count("neighbours", self.neighbours, 1, MAX_NEIGHBOURS)
        check_count("bins", self.bins, 2, MAX_BINS)
        check_choice("norm", self.norm, POWERS)

    def checked(self, variables: dict[str, ArrayLike], seed: int) -> float:
        """The estimate for x, y and perhaps z as a user gives them: unchecked, tied or constant."""
        check_count("seed", seed)
        tables = [_table(name, values) for name, values in variables.items()]
        lengths = [len(table) for table in tables]
        if len(set(lengths)) > 1:
            raise InputError(f"{', '.join(variables)} must have the same number of samples; got {lengths}.")
        if lengths[0] <= self.neighbours:
            raise InputError(
                f"Too few samples: {self.neighbours} neighbours need {self.neighbours + 1}; got {lengths[0]}."
            )
        rng = np.random.default_rng(seed)
        x, y, *given = (
            [self.untied(column, rng.uniform(-1, 1, len(column))) for column in table.T if np.ptp(column) > 0]
            for table in tables
        )
        z = given[0] if given else []
        if not x or not y:
            return 0.0
        if len(x) == len(y) == 1 and len(z) <= 1:
            return self(x[0], y[0], *z)
        return self._of_columns(x, y, z)

    def untied(self, values: Floats, jitter: Floats) -> Floats:
        """Tied values spread towards the next level by `jitter`, which is uniform on (-1, 1).

        The levels can still be told apart, so the information is the same. A tiny noise would not do:
        on a lattice the distances tie too, and the estimate can be out by a whole nat.
        """
        if self.kind == "histogram":
            return values
        ordered = np.sort(values)
        gaps = np.diff(ordered)
        rounding = ROUNDING * (ordered[-1] - ordered[0])
        if gaps.min() > rounding:
            return values
        ends = np.flatnonzero(gaps > rounding)
        room = np.minimum(np.r_[np.inf, gaps[ends]], np.r_[gaps[ends], np.inf]) if len(ends) else np.ones(1)
        room[np.diff(np.r_[-1, ends, len(gaps)]) == 1] = 0.0
        return (
            values
            - ordered[len(values) // 2]
            + SPREAD * jitter * room[np.searchsorted(ordered[ends], values)]
        )

    def __call__(self, x: Floats, y: Floats, z: Floats | None = None) -> float:
        """I(x; y | z) for scalars without ties."""
        if self.kind == "histogram" or self.norm != "max" or len(x) > LONGEST_SCAN:
            return self._of_columns([x], [y], [] if z is None else [z])
        psi = _digamma(len(x))
        order = np.argsort(x if z is None else z)
        x, y = x[order], y[order]
        radii, (in_xz, in_yz, in_z) = scan(x, y, x if z is None else z[order], self.neighbours)
        if z is None:
            first, last = spans(np.sort(y), y, radii)
            in_yz, in_z = last - first, len(x)
        return float(psi[self.neighbours] - (psi[in_xz] + psi[in_yz] - psi[in_z]).sum() / len(x))

    def _of_columns(self, x: list[Floats], y: list[Floats], z: list[Floats]) -> float:
        if self.kind == "histogram":
            bx, by, bz = ([_bin(column, self.bins) for column in columns] for columns in (x, y, z))
            return _entropy(bx + bz) + _entropy(by + bz) - _entropy(bx + by + bz) - _entropy(bz)
        from scipy.spatial import KDTree

        joint, power = np.column_stack(x + y + z), POWERS[self.norm]
        psi, tree = _digamma(len(joint)), KDTree(joint, balanced_tree=False)
        radii = np.empty(len(joint))
        # In the tree's own order, one query follows another through the same leaves.
        radii[tree.indices] = tree.query(joint[tree.indices], [self.neighbours + 1], p=power)[0][:, 0]

        def log_density(columns: list[Floats]) -> float:
            counts = count_within(np.column_stack(columns), radii, power) if columns else len(joint)
            if columns and power < math.inf:
                counts = counts - 1  # a round ball always takes in the k-th neighbour too
            return float(np.mean(psi[counts])) - _log_ball(len(columns), power)

        in_joint = float(psi[self.neighbours]) - _log_ball(joint.shape[1], power)
        return in_joint + log_density(z) - log_density(x + z) - log_density(y + z)


def _table(name: str, values: ArrayLike) -> Floats:
    table = np.asarray(values)
    if table.dtype.kind not in "biuf" or table.ndim not in (1, 2):
        raise InputError(
            f"{name} must be real numbers of shape (samples,) or (samples, columns); "
            f"got {table.dtype} values of shape {table.shape}."
        )
    if not np.isfinite(table).all():
        row = np.argwhere(~np.isfinite(table))[0, 0]
        raise InputError(f"{name} is missing or infinite in row {row}: drop that row from every variable.")
    return (table[:, None] if table.ndim == 1 else table).astype(float, copy=False)


@lru_cache(maxsize=4)
def _digamma(largest: int) -> Floats:
    """ψ(m) at index m, from ψ(m + 1) = ψ(m) + 1/m. A point counts itself, so ψ(0) is given as ψ(1)."""
    return frozen(np.cumsum(np.r_[-np.euler_gamma, 0.0, 1 / np.arange(1, largest)]))


def _log_ball(dimension: int, power: float) -> float:
    """The log volume of a norm's unit ball over that of the cube. In the max norm it is zero."""
    return dimension * math.lgamma(1 + 1 / power) - math.lgamma(1 + dimension / power)


def _bin(values: Floats, bins: int) -> Ints:
    low, spread = values.min(), np.ptp(values) or 1.0
    return np.minimum(((values - low) * (bins / spread)).astype(np.int64), bins - 1)


def _entropy(columns: list[Ints]) -> float:
    if not columns:
        return 0.0
    cells = columns[0]
    for column in columns[1:]:
        cells = cells * (column.max() + 1) + column
        if cells.max() > 16 * len(
            cells
        ):  # number only the occupied cells, or the table would outgrow the data
            cells = np.unique(cells, return_inverse=True)[1]
    counts = np.bincount(cells)
    shares = counts[counts > 0] / len(cells)
    return float(-shares @ np.log(shares))
