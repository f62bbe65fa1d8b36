"""Find the differential equations behind a time series, and see whether they are right."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that `import workbench` is instant.
_HOMES = {
    "Automatic": "methods.automatic",
    "AutomaticPanel": "panels.automatic",
    "Cancelled": "progress",
    "DataPanel": "panels.data_file",
    "Dataset": "data.dataset",
    "DelayAutoencoder": "methods.delay",
    "EntropicPanel": "panels.entropic",
    "EntropicRegression": "methods.entropic",
    "Equations": "dynamics.equations",
    "ExportPanel": "panels.export",
    "InputError": "errors",
    "Lasso": "methods.lasso",
    "Library": "dynamics.library",
    "Model": "fitting.model",
    "STLSQ": "methods.stlsq",
    "SYSTEMS": "dynamics.systems",
    "SimulatorPanel": "panels.simulator",
    "ThresholdPanel": "panels.threshold",
    "TrainerPanel": "panels.trainer",
    "Workbench": "panels.workbench",
    "Workspace": "storage.workspace",
    "conditional_mutual_information": "methods.entropic",
    "discover": "methods.discovery",
    "example": "data.examples",
    "export": "storage.exports",
    "load": "data.loading",
    "mutual_information": "methods.entropic",
    "reopen": "storage.saving",
    "save": "storage.saving",
    "simulate": "dynamics.simulator",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
