"""What CPU mitigations cost on your machine, which one is responsible, and whether it is real.

`probe` reads a machine's mitigation state. `run` and `experiment` measure, and `read` and
`import_files` take results from other tools. All give one long table of measurements, which
`compare` turns into ratios and verdicts, and `plots` and `report` draw.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from spectrebench._errors import SpectrebenchError, SpectrebenchWarning

if _TYPE_CHECKING:
    from spectrebench import articles, plots
    from spectrebench._bundled import copy_notebooks
    from spectrebench._comparison import Comparison, compare
    from spectrebench._experiment.engine import Experiment, experiment
    from spectrebench._experiment.importing import import_files, read
    from spectrebench._experiment.planning import write_plan
    from spectrebench._experiment.probing import probe
    from spectrebench._experiment.running import list_suites, run
    from spectrebench._report.page import report
    from spectrebench._store.reading import list_runs, load, remove_run
    from spectrebench._system.state import State

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Experiment",
    "SpectrebenchError",
    "SpectrebenchWarning",
    "State",
    "articles",
    "compare",
    "copy_notebooks",
    "experiment",
    "import_files",
    "list_runs",
    "list_suites",
    "load",
    "plots",
    "probe",
    "read",
    "remove_run",
    "report",
    "run",
    "write_plan",
]

# Names load on first use, so that `--help` and `probe` do not wait for pandas.
_HOMES = {
    "Comparison": "_comparison",
    "Experiment": "_experiment.engine",
    "State": "_system.state",
    "compare": "_comparison",
    "copy_notebooks": "_bundled",
    "experiment": "_experiment.engine",
    "import_files": "_experiment.importing",
    "list_runs": "_store.reading",
    "list_suites": "_experiment.running",
    "load": "_store.reading",
    "probe": "_experiment.probing",
    "read": "_experiment.importing",
    "remove_run": "_store.reading",
    "report": "_report.page",
    "run": "_experiment.running",
    "write_plan": "_experiment.planning",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(_import_module(f"spectrebench.{_HOMES[name]}"), name)
        if name in __all__:
            return _import_module(f"spectrebench.{name}")
        raise AttributeError(f"module 'spectrebench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
