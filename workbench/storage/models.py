"""A model in the saved format. Every key here is a promise to later releases."""

from typing import Any

from workbench.data.dataset import Dataset
from workbench.fitting.model import Model
from workbench.fitting.verdict import Judgement
from workbench.storage import settings
from workbench.storage.kinds import read_value, write_value
from workbench.storage.records import Document, read_equations, sentences, write_equations

NO_EVIDENCE = (
    "The method's evidence was saved in a form that this release does not read. Fit again to see it."
)
VERDICTS = ("supported", "approximate", "unsupported")


def write_model(model: Model) -> Document:
    """All but its data. The verdict is kept, so that a later release shows the one that was reported."""
    return {
        "type": "delay" if type(model).__name__ == "DelayModel" else "plain",
        "equations": write_equations(model.equations),
        "method": settings.method_to_json(model.method),
        "library": settings.library_to_json(model.library),
        "fit_notes": model.fit_notes,
        "verdict": model.verdict,
        "verdict_notes": model.judgement.notes,
        "horizon": write_value(model.judgement.horizon),
        "skill": write_value(model.judgement.skill),
        "evidence": write_value(model.evidence),
    }


def read_model(saved: Document, data: Dataset) -> Model:
    if saved["verdict"] not in VERDICTS:
        raise ValueError("its verdict is unknown")
    parts: dict[str, Any] = {
        "method": settings.method_from_json(saved["method"]),
        "library": settings.library_from_json(saved["library"]),
        "fit_notes": sentences(saved["fit_notes"]),
    }
    build = Model
    if saved["type"] == "delay":  # its evidence holds its networks, so it cannot do without
        from workbench.methods.delay.model import DelayModel

        build, parts["evidence"] = DelayModel, read_value(saved["evidence"])
    else:
        try:
            parts["evidence"] = read_value(saved["evidence"])
        except (KeyError, TypeError):
            parts["fit_notes"] += (NO_EVIDENCE,)
    model = build(read_equations(saved["equations"]), data, **parts)
    horizon, skill = float(read_value(saved["horizon"])), read_value(saved["skill"])
    vars(model)["judgement"] = Judgement(saved["verdict"], sentences(saved["verdict_notes"]), horizon, skill)
    return model
