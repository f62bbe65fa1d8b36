"""What the benchmarks share: a median time, and a line that reports it."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`, after one call that warms caches and compiles."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def duration(taken: float) -> str:
    return f"{taken * 1e3:.3g} ms" if taken < 1 else f"{taken:.3g} s"


def against_budget(name: str, taken: float, budget: float) -> None:
    print(f"{name}: {duration(taken)}, {taken / budget:.2f} of its budget of {duration(budget)}", flush=True)


def against_peer(name: str, ours: float, theirs: float) -> None:
    print(f"{name}: {duration(ours)} beside {duration(theirs)}, {theirs / ours:.1f}x", flush=True)
