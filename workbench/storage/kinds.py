"""A method's evidence in the saved format: nested values, each object under the name of its kind."""

import dataclasses
import math
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Library
from workbench.dynamics.parsing import parse_term
from workbench.dynamics.terms import Term
from workbench.errors import InputError
from workbench.storage import records, settings

# A file holds only the name on the left, so a class may move. Nothing else is ever built from a file.
KINDS = {
    "candidates": "dynamics.library.Candidates",
    "regression": "fitting.regression.Regression",
    "path evidence": "fitting.path.PathEvidence",
    "thresholding": "methods.stlsq.Thresholding",
    "shrinking": "methods.lasso.Shrinking",
    "entropic evidence": "methods.entropic.evidence.EntropicEvidence",
    "entropic step": "methods.entropic.evidence.EntropicStep",
    "automatic evidence": "methods.automatic.evidence.AutomaticEvidence",
    "estimate": "methods.automatic.evidence.Estimate",
    "runner-up": "methods.automatic.evidence.RunnerUp",
    "delay evidence": "methods.delay.evidence.DelayEvidence",
    "scales": "methods.delay.signal.Scales",
    "embedding": "methods.delay.hankel.Embedding",
    "latent": "methods.delay.evidence.Latent",
    "network": "methods.delay.networks.Network",
}
_NAMES = {f"workbench.{place}": kind for kind, place in KINDS.items()}


def write_value(value: Any) -> Any:
    match value:
        case np.generic():
            return write_value(value.item())
        case float() if not math.isfinite(value):
            return {"kind": "number", "text": repr(value)}
        case None | int() | float() | str() | np.ndarray():
            return value
        case Term():
            return {"kind": "term", "text": str(value), "symbols": sorted(value.symbols)}
        case Equations():
            return {"kind": "equations", **records.write_equations(value)}
        case Dataset():
            return {"kind": "dataset", **records.write_dataset(value)}
        case Library():
            return {"kind": "library", "settings": settings.library_to_json(value)}
        case Mapping():
            return {"kind": "mapping", "items": write_value(list(value.items()))}
        case list() | tuple():
            return [write_value(item) for item in value]
    if type(value).__name__ in settings.METHODS.values():
        return {"kind": "method", "method": settings.method_to_json(value)}
    kind = _NAMES.get(f"{type(value).__module__}.{type(value).__name__}")
    if kind is None:
        raise InputError(
            f"The model holds a {type(value).__name__}, which the saved format has no place for."
        )
    kept = [
        field.name for field in dataclasses.fields(value) if field.init and field.metadata.get("saved", True)
    ]
    return {"kind": kind, "fields": {name: write_value(getattr(value, name)) for name in kept}}


def read_value(saved: Any) -> Any:
    """A list comes back as a tuple."""
    if isinstance(saved, list):
        return tuple(map(read_value, saved))
    if not isinstance(saved, dict):
        return saved
    match saved["kind"]:
        case "number":
            return float(saved["text"])
        case "term":
            return parse_term(saved["text"], saved["symbols"])
        case "equations":
            return records.read_equations(saved)
        case "dataset":
            return records.read_dataset(saved)
        case "library":
            return settings.library_from_json(saved["settings"])
        case "mapping":
            return dict(read_value(saved["items"]))
        case "method":
            return settings.method_from_json(saved["method"])
    return _class(saved["kind"])(**{name: read_value(value) for name, value in saved["fields"].items()})


@cache
def _class(kind: str) -> Any:
    module, _, name = KINDS[kind].rpartition(".")
    return getattr(import_module(f"workbench.{module}"), name)
