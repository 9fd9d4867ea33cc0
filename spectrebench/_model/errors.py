"""The exception and warning types."""

import html
import json
import warnings
from dataclasses import dataclass
from typing import Any, TypeAlias

from spectrebench._model import notebook
from spectrebench._model.text_table import printable
from spectrebench._model.words import typed

_OPPOSITE_FLAGS = {"--higher-is-better": "--lower-is-better"}


@dataclass(frozen=True)
class Option:
    """An option that an error names. The command spells it as a flag, and Python as a keyword."""

    #: Its name in Python.
    keyword: str
    #: None where only the option itself is meant.
    value: bool | str | list[str] | None = None

    def as_keyword(self) -> str:
        if self.value is None:
            return f"{self.keyword}="
        is_a_truth = isinstance(self.value, bool)
        return f"{self.keyword}={self.value if is_a_truth else json.dumps(self.value, ensure_ascii=False)}"

    def as_flag(self) -> str:
        flag = f"--{self.keyword.replace('_', '-')}"
        if self.value is None or isinstance(self.value, bool):
            return _OPPOSITE_FLAGS[flag] if self.value is False else flag
        return f"{flag} {typed(self.value if isinstance(self.value, str) else ','.join(self.value))}"


@dataclass(frozen=True)
class Call:
    """A command that an error names, with the Python that does the same."""

    #: Without the program's name.
    command: str
    python: str


Part: TypeAlias = "str | Option | Call | SpectrebenchError"


def _in_python(part: str | Option | Call) -> str:
    return part.as_keyword() if isinstance(part, Option) else f"`{part.python}`" if isinstance(part, Call) else part


def _in_a_shell(part: str | Option | Call) -> str:
    if isinstance(part, Call):
        return f"`spectrebench {part.command}`"
    return part.as_flag() if isinstance(part, Option) else part


class SpectrebenchError(Exception):
    """Base of every error that spectrebench raises. The message names the cause and the remedy.

    Examples
    --------
    >>> import spectrebench as sb
    >>> try:
    ...     sb.load("no such folder")
    ... except sb.SpectrebenchError as error:
    ...     print(error)
    There is no store at no such folder. ...
    """

    def __init__(self, *parts: Part) -> None:
        """The message is its parts in a row. Another error among them keeps its options."""
        super().__init__(*(piece for part in parts for piece in (part.args if isinstance(part, Exception) else [part])))

    def __str__(self) -> str:
        return "".join(map(_in_python, self.args))

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"SpectrebenchError: {printable(str(self))}"]


class SpectrebenchWarning(UserWarning):
    """A caveat about a run or an import that did not stop it.

    Examples
    --------
    >>> import warnings
    >>> import spectrebench as sb
    >>> with warnings.catch_warnings(action="ignore", category=sb.SpectrebenchWarning):
    ...     runs = sb.load(sb.articles.example_store())
    """

    def __str__(self) -> str:
        return "".join(map(_in_python, self.args))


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
            "with a header. docs/reference/importing.md lists the formats."
        )


class UnknownDirectionError(InputError):
    """Nothing says whether higher is better for some values."""

    def __init__(self, *before: Part) -> None:
        super().__init__(*before, Option("higher_is_better", True), " or ", Option("higher_is_better", False), ".")


class StoreError(SpectrebenchError):
    """The store cannot be read or written."""


class StoreUnavailableError(StoreError):
    """The store's server does not answer at the moment."""


class TargetError(SpectrebenchError):
    """The measured machine is unreachable, or is not in the state that was asked for."""


class CommandError(SpectrebenchError):
    """A command on the measured machine failed."""


def options_in(error: SpectrebenchError) -> list[Option]:
    return [part for part in error.args if isinstance(part, Option)]


def with_flags(message: SpectrebenchError | Warning | str) -> str:
    """An error or a warning as the command prints it."""
    if isinstance(message, SpectrebenchError | SpectrebenchWarning):
        return "".join(map(_in_a_shell, message.args))
    return str(message)


def warn(*parts: str | Option | Call) -> None:
    warnings.warn(SpectrebenchWarning(*parts), stacklevel=3)


def _show_in_the_notebook(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
    """Ours become a plain note. The usual form is a pink box with the path of our source."""
    if issubclass(category, SpectrebenchWarning):
        notebook.show(f"<p><b>Note.</b> {html.escape(str(message))}</p>", f"Note: {message}")
    else:
        _show_as_usual(message, category, *rest, **more)


_show_as_usual = warnings.showwarning
if notebook.is_running():
    warnings.showwarning = _show_in_the_notebook
