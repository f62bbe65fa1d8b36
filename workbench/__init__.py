"""Find the differential equations behind a time series, and see whether they are right."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so this import is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
