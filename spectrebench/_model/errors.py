"""The exception and warning types."""

import warnings


class SpectrebenchError(Exception):
    """Base of every error that spectrebench raises. The message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     sb.load("no such folder")
    ... except sb.SpectrebenchError as error:
    ...     print(error)
    There is no store at no such folder. ...
    """


class SpectrebenchWarning(UserWarning):
    """A caveat about a run or an import that did not stop it.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=sb.SpectrebenchWarning):
    ...     runs = sb.read("patched.txt", config="patched")
    """


class InputError(SpectrebenchError):
    """An argument, suite, plan or table cannot be used."""


class FormatError(SpectrebenchError):
    """A tool's output holds no trustworthy result."""


class UnknownFormatError(FormatError):
    """A file is no tool's report, and no table."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "it is in an unknown format: neither the output of a tool that spectrebench reads, nor a table "
            "with a header. docs/importing.md lists the formats."
        )


class StoreError(SpectrebenchError):
    """The store cannot be read or written."""


class StoreUnavailableError(StoreError):
    """The store's server does not answer at the moment."""


class TargetError(SpectrebenchError):
    """The measured machine is unreachable, or is not in the state that was asked for."""


class CommandError(SpectrebenchError):
    """A command on the measured machine failed."""


def warn(message: str) -> None:
    warnings.warn(message, SpectrebenchWarning, stacklevel=3)
