"""Everything on the screen, as one value that can be saved."""

from dataclasses import dataclass
from typing import Any

from workbench.data.dataset import Dataset
from workbench.errors import InputError
from workbench.fitting.model import Model
from workbench.studies.scene import Scene


@dataclass(frozen=True, eq=False)
class Workspace:
    """Settings, the record that they gave or were used on, and the result if there is one yet."""

    scene: Scene
    data: Dataset
    model: Model | None = None

    @classmethod
    def of(cls, shown: Any) -> "Workspace":
        """From a model, a `Workbench` or a method's panel. The settings are those that gave the result."""
        if isinstance(shown, Model):
            return cls(Scene(shown.data, shown.library, shown.method), shown.data, shown)
        if not hasattr(shown, "latest_data"):
            raise InputError(f"Give a model, a Workbench or a method's panel; got {type(shown).__name__}.")
        record = shown.data
        if record is None:
            raise InputError("There is nothing to save yet. Open a file first.")
        scene = getattr(shown, "scene", None) or Scene(record, shown.library, shown.method)
        model, data = shown.latest, shown.latest_data
        if model is None:
            return cls(scene, record)
        source = scene.source if data is record else data
        return cls(Scene(source, scene.library and model.library, model.method), data, model)
