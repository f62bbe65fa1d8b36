"""The deep delay autoencoder: a whole system from one measured variable."""

from workbench.methods.delay.method import DelayAutoencoder
from workbench.methods.delay.model import DelayModel

__all__ = ["DelayAutoencoder", "DelayModel"]
