"""Our accuracy and time beside PySINDy and SciPy, in one run.

uv run --group benchmark python benchmarks/peers.py
"""

import argparse
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import pysindy as ps
from flows import Flow, polynomial_flows
from scipy.integrate import solve_ivp
from timing import against_peer, duration, seconds

import workbench as wb
from workbench.arrays import Floats

SAMPLES = 5_000
THRESHOLDS = np.geomspace(0.003, 1, 10)
WEAK_WINDOWS, WEAK_HALF_WIDTHS = 300, (16, 32, 64)
AXES = {"ax_time": 0, "ax_coord": 1}
AUTOMATIC = "Automatic, no settings"


def weak_library(data: wb.Dataset, degree: int, half_width: int = 32) -> ps.WeakPDELibrary:
    np.random.seed(0)  # noqa: NPY002  PySINDy places its windows with NumPy's global generator
    half = half_width * data.step
    return ps.WeakPDELibrary(
        ps.PolynomialLibrary(degree), spatiotemporal_grid=data.t, K=WEAK_WINDOWS, H_xt=half
    )


def pysindy_fit(data: wb.Dataset, degree: int, threshold: float = 0.1) -> Floats:
    return ps.SINDy(ps.STLSQ(threshold), ps.PolynomialLibrary(degree)).fit(data.x, t=data.step).coefficients()


def pysindy_sweep(data: wb.Dataset, degree: int) -> list[Floats]:
    """Ten thresholds on each of finite differences, smoothed differences and three weak forms."""
    plain = np.asarray(ps.PolynomialLibrary(degree).fit_transform(data.x))
    problems = [
        (plain, way(data.x, data.t)) for way in (ps.FiniteDifference(), ps.SmoothedFiniteDifference())
    ]
    for half_width in WEAK_HALF_WIDTHS:
        weak = weak_library(data, degree, half_width)
        theta = np.asarray(weak.fit_transform(data.x))
        problems.append((theta, weak.convert_u_dot_integral(ps.AxesArray(data.x, AXES))))
    return [ps.STLSQ(value).fit(theta, np.asarray(y)).coef_ for theta, y in problems for value in THRESHOLDS]


def contenders(flow: Flow) -> dict[str, Callable[[wb.Dataset], list[wb.Equations]]]:
    """Each gives its answers, and scores if any is right. Those told the degree get it from the truth."""
    candidates = wb.Library(flow.degree).candidates(flow.equations.names)

    def ours(method: object) -> Callable[[wb.Dataset], list[wb.Equations]]:
        return lambda data: [wb.discover(data, wb.Library(flow.degree), method).equations]

    return {
        "EntropicRegression(), told the degree": ours(wb.EntropicRegression()),
        "STLSQ(), told the degree": ours(wb.STLSQ()),
        "PySINDy defaults, told the degree": lambda data: [
            candidates.equations(pysindy_fit(data, flow.degree))
        ],
        "PySINDy, best of 50 settings by the truth": lambda data: [
            candidates.equations(table) for table in pysindy_sweep(data, flow.degree)
        ],
    }


def is_exact(found: wb.Equations, flow: Flow) -> bool:
    def terms(equations: wb.Equations) -> dict[str, set[object]]:
        return {
            name: {(term, w > 0) for term, w in side.parts} for name, side in equations.expanded.sides.items()
        }

    return terms(found) == terms(flow.equations)


def accuracy(levels: list[float], every: int, seed: int) -> None:
    rng, exact, verdicts, times = np.random.default_rng(seed), Counter(), Counter(), defaultdict(list)
    systems = list(polynomial_flows())[::every]
    for flow in systems:
        run = flow.equations.simulate(flow.start, flow.dt * np.arange(2 * SAMPLES))
        t, x = run.t[-SAMPLES:], run.x[-SAMPLES:]
        for level in levels:
            data = wb.Dataset(t, x + level * x.std(axis=0) * rng.normal(size=x.shape), flow.equations.names)
            began = time.process_time()
            model = wb.discover(data)
            verdicts[model.verdict, is_exact(model.equations, flow)] += 1
            times[AUTOMATIC].append(time.process_time() - began)
            exact[AUTOMATIC, level] += is_exact(model.equations, flow)
            for name, answers in contenders(flow).items():
                began = time.process_time()
                found = answers(data)
                times[name].append(time.process_time() - began)
                exact[name, level] += any(is_exact(equations, flow) for equations in found)

    header = " | ".join(f"{level:.0%} noise" for level in levels)
    print(f"\n| Exact, of {len(systems)} flows | {header} | Median CPU time |")
    print("|---" * (len(levels) + 2) + "|")
    for name, taken in times.items():
        counts = " | ".join(str(exact[name, level]) for level in levels)
        print(f"| {name} | {counts} | {duration(np.median(taken))} |")
    for verdict in ("supported", "approximate", "unsupported"):
        print(f"{verdict}: {verdicts[verdict, True]} exact, {verdicts[verdict, False]} not")


def speed() -> None:
    def fresh_fit(data: wb.Dataset, *settings: object) -> wb.Model:
        return wb.discover(wb.Dataset(data.t, data.x), *settings)

    for samples, degree in [(10_000, 3), (10_000, 5), (1_000_000, 3)]:
        data = wb.simulate(samples=samples)
        against_peer(
            f"STLSQ, {samples:,} samples, degree {degree}, beside PySINDy",
            seconds(partial(fresh_fit, data, wb.Library(degree), wb.STLSQ(0.055))),
            seconds(partial(pysindy_fit, data, degree, 0.055), 3),
        )

    def rossler(_: float, state: Floats) -> tuple[float, float, float]:
        x, y, z = state
        return -y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)

    clean = wb.simulate()
    against_peer(
        "10,000 steps of Rössler at 1e-9, beside SciPy's DOP853 at 1e-8",
        seconds(lambda: clean.truth.equations.simulate(clean.x[0], clean.t)),
        seconds(
            lambda: solve_ivp(rossler, clean.t[[0, -1]], clean.x[0], "DOP853", clean.t, rtol=1e-8, atol=1e-8)
        ),
    )
    noisy = wb.simulate(samples=SAMPLES, noise=0.05)
    against_peer(
        "Automatic with its verdict, beside ten thresholds of PySINDy's weak form",
        seconds(lambda: fresh_fit(noisy).verdict),
        seconds(
            lambda: [
                ps.SINDy(ps.STLSQ(v), weak_library(noisy, 3)).fit(noisy.x, t=noisy.t) for v in THRESHOLDS
            ],
            3,
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.01, 0.05, 0.2])
    parser.add_argument("--every", type=int, default=1, help="take every n-th flow, for a quicker run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    speed()
    accuracy(options.noise, options.every, options.seed)
