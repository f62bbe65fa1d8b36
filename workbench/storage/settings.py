"""A library's and a method's settings, to and from plain JSON."""

import dataclasses
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from workbench.dynamics.library import Library
from workbench.errors import InputError, check_choice

# The keys are part of the saved format and of links, and never change. The classes may move.
METHODS = {
    "automatic": "Automatic",
    "stlsq": "STLSQ",
    "lasso": "Lasso",
    "entropic": "EntropicRegression",
    "delay": "DelayAutoencoder",
}


def method_class(name: str) -> Any:
    """The settings class that goes by this name."""
    check_choice("The method", name, METHODS)
    return getattr(import_module("workbench"), METHODS[name])


def method_name(method: Any) -> str:
    for name, title in METHODS.items():
        if type(method).__name__ == title:
            return name
    raise InputError(f"Only the built-in methods can be saved; got {type(method).__name__}.")


def method_to_json(method: Any) -> dict[str, Any] | None:
    """`{"name": "stlsq", "settings": {"threshold": 0.1, ...}}`."""
    return None if method is None else {"name": method_name(method), "settings": to_json(method)}


def method_from_json(described: Any) -> Any:
    if described is None:
        return None
    if not isinstance(described, Mapping):
        raise InputError(f"A method must be given by its name and settings; got {described!r}.")
    return from_json(method_class(described.get("name", "")), described.get("settings", {}))


def library_to_json(library: Library | None) -> dict[str, Any] | None:
    return to_json(library)


def library_from_json(settings: Any) -> Library | None:
    return None if settings is None else from_json(Library, settings)


def to_json(value: Any) -> Any:
    """Settings as plain values. Defaults are written too, as a later release may change them."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: to_json(getattr(value, field.name))
            for field in dataclasses.fields(value)
            if field.init
        }
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def from_json(kind: Any, settings: Any) -> Any:
    """Build a settings class, whose own checks then run. A setting that is left out takes its default."""
    if not isinstance(settings, Mapping):
        raise InputError(f"The settings of {kind.__name__} must be names with values; got {settings!r}.")
    fields = {field.name: field for field in dataclasses.fields(kind) if field.init}
    for name, value in settings.items():
        check_choice(f"A setting of {kind.__name__}", name, fields)
        if isinstance(fields[name].default, bool):
            check_choice(name, value, (True, False))
    try:
        return kind(
            **{name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}
        )
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"The settings of {kind.__name__} cannot be used: {error}.") from error
