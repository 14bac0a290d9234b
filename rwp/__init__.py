"""Semi-supervised distributionally robust learning with the Robust Wasserstein Profile.

One convention holds everywhere: ``X`` has all rows, and a missing ``y`` marks an unlabeled row.
"""

import lazy_loader

__version__ = "0.2.0"

# Names load on first use, so that `import rwp` costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
