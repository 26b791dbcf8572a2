"""Test how well automatic radiology-report metrics agree with radiologists."""

import lazy_loader

# The public names are listed in `__init__.pyi`, and each is imported on first access.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
