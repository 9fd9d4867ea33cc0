"""Charts. Each takes measurements or a comparison and an optional `ax`, draws, and returns the axes.

None changes matplotlib's global style. `before_after` and `largest_drop` return tables.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
