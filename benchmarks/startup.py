"""How long the import and the command take to start, and what a first run spends compiling."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import against_budget, duration, seconds

import workbench as wb


def python(*arguments: str, **environment: str) -> None:
    subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment
    )


if __name__ == "__main__":
    against_budget("import workbench", seconds(partial(python, "-c", "import workbench")), 0.5)
    with tempfile.TemporaryDirectory() as folder:
        data, path = wb.simulate(samples=1_000, dt=0.05, noise=0.01), Path(folder, "small.csv")
        np.savetxt(path, np.c_[data.t, data.x], delimiter=",", header="t,x,y,z", comments="")
        fit = partial(python, "-m", "workbench", "fit", str(path))
        against_budget("workbench fit, 1,000 rows", seconds(fit), 3.0)
        began = time.perf_counter()
        fit(NUMBA_CACHE_DIR=folder)
        print(f"the same with nothing compiled: {duration(time.perf_counter() - began)}")
