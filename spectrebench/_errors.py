"""The exception and warning types."""

import warnings


class SpectrebenchError(Exception):
    """Base of every error that spectrebench raises. The message names the cause and the remedy."""


class SpectrebenchWarning(UserWarning):
    """A caveat about a run or an import that did not stop it."""


class InputError(SpectrebenchError):
    """An argument, suite, plan or table cannot be used."""


class FormatError(SpectrebenchError):
    """A tool's output holds no trustworthy result."""


class StoreError(SpectrebenchError):
    """The store cannot be read or written."""


class TargetError(SpectrebenchError):
    """The measured machine is unreachable, or is not in the state that was asked for."""


class CommandError(SpectrebenchError):
    """A command on the measured machine failed."""


def warn(message: str) -> None:
    warnings.warn(message, SpectrebenchWarning, stacklevel=3)
