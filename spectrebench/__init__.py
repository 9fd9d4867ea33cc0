"""What CPU mitigations cost on your machine, which one is responsible, and whether it is real.

`probe` reads a machine's mitigation state. `run` and `experiment` measure, and `read` and
`import_files` take results from other tools. All give one long table of measurements, which
`compare` turns into ratios and verdicts, and `plots` and `report` draw.
"""

import lazy_loader as _lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each loads on first use, so `--help` does not wait for pandas.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
