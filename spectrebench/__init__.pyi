from . import articles as articles
from . import plots as plots
from ._compare.comparison import Comparison as Comparison
from ._compare.comparison import compare as compare
from ._compare.report import report as report
from ._history.history import History as History
from ._history.history import history as history
from ._import.importing import import_files as import_files
from ._import.importing import read as read
from ._measure.costing import cost as cost
from ._measure.experiment import Experiment as Experiment
from ._measure.experiment import experiment as experiment
from ._measure.planning import write_plan as write_plan
from ._measure.running import list_suites as list_suites
from ._measure.running import run as run
from ._measure.tracing.record import record as record
from ._model.errors import SpectrebenchError as SpectrebenchError
from ._model.errors import SpectrebenchWarning as SpectrebenchWarning
from ._recommend.recommendation import Recommendation as Recommendation
from ._recommend.recommendation import recommend as recommend
from ._store.runs import list_runs as list_runs
from ._store.runs import load as load
from ._store.runs import remove_run as remove_run
from ._system.state import State as State
from ._targets.probing import probe as probe
from .articles._notebooks import copy_notebooks as copy_notebooks

__version__: str
