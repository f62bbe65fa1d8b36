"""Time and memory of every method and its verdict, from 1,000 to 1,000,000 samples and 2 to 6 variables.

uv run --group benchmark python benchmarks/scaling.py
"""

import argparse
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import psutil
from timing import duration

import workbench as wb

SIZES = (1_000, 10_000, 100_000, 1_000_000)
RING = "abcdef"
# Lorenz's 1996 model on a ring of six sites.
SIX = {
    name: f"({RING[(i + 1) % 6]} - {RING[i - 2]})*{RING[i - 1]} - {name} + 8" for i, name in enumerate(RING)
}
SYSTEMS = {
    2: {"system": "van_der_pol", "dt": 0.02},
    3: {"system": "lorenz"},
    6: {"system": SIX, "start": [8.5, 1, 3, -2, 4, 0], "dt": 0.01},
}
METHODS = ("Automatic", "STLSQ", "Lasso", "EntropicRegression", "DelayAutoencoder")


def measure(name: str, variables: int, samples: int) -> str:
    """One cell of the table: the fit, the verdict and the process's peak memory."""

    def record(count: int) -> wb.Dataset:
        data = wb.simulate(**SYSTEMS[variables], samples=count, noise=0.01)
        return data.select(data.names[0]) if name == "DelayAutoencoder" else data

    method = getattr(wb, name)()
    assert wb.discover(wb.simulate(samples=2_000)).verdict  # loads the kernels
    data, peak, done = record(samples), 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    model = wb.discover(data, method=method)
    fitted = time.perf_counter()
    assert model.verdict
    judged = time.perf_counter()
    done.set()
    wrong = "" if name == "DelayAutoencoder" or model.compare(data).exact else " ✗"
    return f"{duration(fitted - began)} + {duration(judged - fitted)}, {peak / 1e6:.0f} MB{wrong}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    options = parser.parse_args()
    print(f"| Method | Variables | {' | '.join(f'{size:,}' for size in options.sizes)} |")
    print("|---" * (len(options.sizes) + 2) + "|")
    # A process for each cell, so that one's memory does not count against the next.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in options.methods:
            for variables in [3] if name == "DelayAutoencoder" else SYSTEMS:
                cells = [pool.submit(measure, name, variables, size).result() for size in options.sizes]
                print(f"| {name} | {variables} | {' | '.join(cells)} |", flush=True)
