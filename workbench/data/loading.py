"""`load`: a file into a Dataset."""

from pathlib import Path

from workbench.data.dataset import Dataset


def load(source: str | Path) -> Dataset:
    """Read comma-separated text whose first column is time."""
    import pandas as pd

    table = pd.read_csv(source, comment="#", skipinitialspace=True)
    return Dataset(table.iloc[:, 0].to_numpy(), table.iloc[:, 1:].to_numpy(), names=list(table.columns[1:]))
