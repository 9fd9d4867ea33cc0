"""The five 2018 articles: their values, their claims, and your results beside them. Also data to learn from.

The articles' names are akiba, blog, computerbase, tomshardware and vondra.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
