"""The commands, and what becomes of errors."""

import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from spectrebench import __version__
from spectrebench._cli import analysing, history, measuring, recommend, storing
from spectrebench._cli.shared import tell, warn_once
from spectrebench._model.errors import SpectrebenchError, SpectrebenchWarning, with_flags


def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """What CPU mitigations cost on your machine, which one is responsible, and whether it is real."""
    if version:
        print(f"spectrebench {__version__}")
        raise typer.Exit


def make_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    app.command("probe")(measuring.probe)
    app.command("cost")(measuring.cost)
    app.command("suites")(measuring.suites)
    app.command("run")(measuring.run)
    app.command("record", context_settings={"allow_interspersed_args": False})(measuring.record)
    app.command("plan")(measuring.plan)
    app.command("experiment")(measuring.experiment)
    app.command("import")(storing.import_files)
    app.command("runs")(storing.runs)
    app.command("remove")(storing.remove)
    app.command("compare")(analysing.compare)
    app.command("report")(analysing.report)
    app.command("history")(history.history)
    app.command("recommend")(recommend.recommend)
    app.command("inventory")(recommend.inventory)
    app.command("notebooks")(analysing.notebooks)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit 0 on success, 1 when --fail-on trips, 2 on an error and 130 when interrupted."""
    # A closed terminal or a `kill` gets the same clean-up as Ctrl-C, unless nohup asked otherwise.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    words = list(sys.argv[1:] if arguments is None else arguments)
    with warnings.catch_warnings(action="always", category=SpectrebenchWarning):
        warn_once.cache_clear()
        warnings.showwarning = lambda message, *_, **__: warn_once(with_flags(message))
        try:
            make_app()(words, prog_name="spectrebench")
        except SpectrebenchError as error:
            tell(f"Error: {with_flags(error)}")
            sys.exit(2)
        except OSError as error:
            tell(f"Error: Cannot use {error.filename or 'the output'}: {error.strerror or error}.")
            sys.exit(2)
        except Exception as error:
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):  # it cut a library's import short
                sys.exit(130)
            sys.excepthook(*sys.exc_info())
            sys.exit(2)  # Python's own 1 would read as "slower"
