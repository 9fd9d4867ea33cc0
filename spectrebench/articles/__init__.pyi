from ._beside import beside as beside
from ._examples import example_history as example_history
from ._examples import example_store as example_store
from ._published import about as about
from ._published import claims as claims
from ._published import load as load
