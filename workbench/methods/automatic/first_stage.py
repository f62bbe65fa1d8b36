"""Stage 1: choose each equation's terms in the weak form, by generalised least squares.

    slope @ xᵢ = (average @ Θ(x)) ξᵢ + error

Noise in x reaches the error through both sides. Its covariance is banded, since only overlapping
windows share samples, and the rows are whitened by it before subsets are compared.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky_banded, lapack

from workbench.arrays import Bools, Floats
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Candidates
from workbench.errors import InputError
from workbench.fitting.observations import RESOLVED, Observations, spread_of
from workbench.fitting.regression import factor
from workbench.fitting.subsets import MAX_SIZE, search
from workbench.fitting.tracking import MISFIT_ROWS
from workbench.fitting.velocity import with_velocities
from workbench.fitting.weak_form import WeakForm, weak_form

HALF_WIDTH = 1.8  # paces
NARROWEST, FEWEST_ROWS = 10, 40
POWER, STRIDE = 6, 0.6  # of the bump, and in half-widths: heavier overlap lets noise in Θ bias the fit
ACCURACY = 1e-4  # of the spread: the error of the quadrature, which is no evidence
PASSES = 2  # the covariance depends on the model, so the first pass has to do without
ABOVE_NOISE = 3.0  # mean square of the whitened rows past which no model explains them


def first_stage(
    observations: Observations, candidates: Candidates, costs: Floats
) -> Equations:
    """The best-scoring equations in the weak form."""
    data, level = observations.data, observations.level
    noise = np.where(np.isfinite(observations.noise), observations.noise, level)
    bias = noise if observations.pace >= RESOLVED else np.zeros_like(noise)
    if len(candidates.names) > len(data.names):
        data = with_velocities(data)
        noise = np.hstack([noise, noise / observations.time_scale])
        bias = np.zeros_like(noise)
    noise = np.maximum(noise, ACCURACY * spread_of(data.x))

    wanted = max(NARROWEST, HALF_WIDTH * observations.pace)
    half_width = max(1, int(min(wanted, len(data) / (STRIDE * FEWEST_ROWS))))
    form = weak_form(data, half_width, max(1, round(STRIDE * half_width)), power=POWER)
    t, x = data.t[form.rows], data.x[form.rows]
    equations = candidates.equations(np.zeros(candidates.fixed.shape))
    theta = form.average @ _unbiased_terms(equations, t, x, form.u, bias[form.rows])
    targets = form.slope @ x - theta @ equations.coefficients.T

    table = np.zeros(candidates.fixed.shape)
    for _ in range(PASSES):
        equations = candidates.equations(table)
        for row in np.flatnonzero(candidates.allowed.any(axis=1)):
            allowed = candidates.allowed[row]
            band = _covariance_factor(form, _jacobian_row(equations, row, t, x, form.u), row, noise)
            white = lapack.dtbtrs(band, np.column_stack([theta[:, allowed], targets[:, row]]), uplo="L")[0]
            table[row, allowed] = _best_fit(
                white, costs[allowed], candidates.required[row, allowed], table[row, allowed] != 0
            )
    return candidates.equations(table)


def _best_fit(white: Floats, costs: Floats, required: Bools, seed: Bools) -> Floats:
    regression, rows = factor(white[:, :-1], white[:, -1:]), len(white)
    triangle = np.zeros((len(costs) + 1,) * 2)
    triangle[:-1, :-1], triangle[:, -1] = (
        regression.triangle,
        np.append(regression.projected, regression.unexplained**0.5),
    )
    sizes = (0, min(MAX_SIZE, max(2, rows // 4)))
    subsets = search(triangle, rows, costs, required, seeds=[seed], floor=rows / 4, sizes=sizes)
    best = subsets[0]
    if best.misfit > ABOVE_NOISE * rows and rows > MISFIT_ROWS:
        best = min(subsets, key=lambda s: MISFIT_ROWS * np.log(s.misfit) + costs[s.members].sum())
    return regression.solve(0, best.members)


def _unbiased_terms(equations: Equations, t: Floats, x: Floats, u: Floats, noise: Floats) -> Floats:
    """Θ, with each power of a noisy state replaced by the Hermite polynomial whose mean is that power."""
    theta = equations.term_values(t, x, u)
    if not np.isfinite(theta).all():
        row, column = np.argwhere(~np.isfinite(theta))[0]
        raise InputError(
            f"The term {equations.terms[column]} has no finite value at t = {t[row]:.6g}. "
            "Leave it out of the library, or crop the record."
        )
    hermite = [np.ones(x.T.shape), np.ascontiguousarray(x.T)]
    others = dict(zip(equations.input_names, u.T, strict=True)) | {"t": t}
    for column, term in enumerate(equations.terms):
        powers = {name: int(power) for name, power in term.factors} if term.is_monomial else {}
        if max(powers.values(), default=0) > 1 and not term.symbols & set(equations.constants):
            while len(hermite) <= max(powers.values()):
                hermite.append(hermite[1] * hermite[-1] - (len(hermite) - 1) * noise.T**2 * hermite[-2])
            theta[:, column] = 1.0
            for name, power in powers.items():
                theta[:, column] *= (
                    others[name] ** power if name in others else hermite[power][equations.names.index(name)]
                )
    return theta


def _jacobian_row(equations: Equations, row: int, t: Floats, x: Floats, u: Floats) -> Floats:
    """One right-hand side's derivative by each state, (samples, states)."""
    side = equations.sides[equations.names[row]]
    slopes = Equations.from_sums(
        {name: side.derivative(name) for name in equations.names}, equations.input_names
    )
    slopes = Equations(
        slopes.names, slopes.terms, slopes.coefficients, slopes.input_names, equations.constants
    )
    return np.nan_to_num(slopes.rates(t, x, u), posinf=0.0, neginf=0.0)


def _covariance_factor(form: WeakForm, jacobian: Floats, row: int, noise: Floats) -> Floats:
    """The lower Cholesky factor of the rows' covariance, in LAPACK's banded storage."""
    nodes, deviations = len(form.rows), noise[form.rows]
    to_rows = sparse.csr_array((np.ones(nodes), form.rows, np.arange(nodes + 1)))
    own = (form.slope - form.average * jacobian[:, row]) @ (to_rows * deviations[:, [row]])
    others = np.delete(jacobian * deviations, row, axis=1)
    covariance = (own @ own.T + (form.average * (others**2).sum(axis=1)) @ form.average.T).tocoo()
    below = covariance.row - covariance.col
    band = np.zeros((below.max() + 1, covariance.shape[0]))
    band[below[below >= 0], covariance.col[below >= 0]] = covariance.data[below >= 0]
    band[0] *= 1 + ACCURACY
    return cholesky_banded(band, lower=True)
