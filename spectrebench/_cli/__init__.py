"""The command line. Each command imports the library only when it runs, so that help is quick."""

import gc
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from spectrebench import __version__
from spectrebench._cli import analysing, measuring, storing
from spectrebench._cli.shared import tell, warn_once
from spectrebench._errors import SpectrebenchError, SpectrebenchWarning

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("probe")(measuring.probe)
app.command("suites")(measuring.suites)
app.command("run")(measuring.run)
app.command("plan")(measuring.plan)
app.command("experiment")(measuring.experiment)
app.command("import")(storing.import_files)
app.command("runs")(storing.runs)
app.command("remove")(storing.remove)
app.command("compare")(analysing.compare)
app.command("report")(analysing.report)
app.command("notebooks")(analysing.notebooks)


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """What CPU mitigations cost on your machine, which one is responsible, and whether it is real."""
    if version:
        print(f"spectrebench {__version__}")
        raise typer.Exit


def _dispatch(words: list[str]) -> None:
    if words in (["probe"], ["probe", "--json"]):  # parsing options would take longer than the probe itself
        measuring.probe(as_json=len(words) > 1)
        sys.exit(0)
    app(words, prog_name="spectrebench")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit 0 on success, 1 when --fail-on trips, 2 on an error and 130 when interrupted."""
    # A closed terminal or a `kill` gets the same clean-up as Ctrl-C, unless nohup asked otherwise.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    with warnings.catch_warnings(action="always", category=SpectrebenchWarning):
        warn_once.cache_clear()
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        try:
            _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        except SpectrebenchError as error:
            tell(f"Error: {error}")
            sys.exit(2)
        except Exception:
            sys.excepthook(*sys.exc_info())
            sys.exit(2)  # Python's own 1 would read as "slower"


def start() -> None:
    """`main` in a process of its own, where sweeping the libraries' objects would take a quarter of the time."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()
