"""Discovery with no settings: a weak-form search, refined by fitting simulations to the data."""

from workbench.methods.automatic.evidence import AutomaticEvidence, Estimate, RunnerUp
from workbench.methods.automatic.method import Automatic

__all__ = ["Automatic", "AutomaticEvidence", "Estimate", "RunnerUp"]
