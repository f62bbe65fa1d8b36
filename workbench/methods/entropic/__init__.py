"""Entropic regression: terms are chosen by the information that they add."""

from workbench.methods.entropic.information import conditional_mutual_information, mutual_information
from workbench.methods.entropic.method import EntropicRegression

__all__ = ["EntropicRegression", "conditional_mutual_information", "mutual_information"]
