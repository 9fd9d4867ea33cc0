"""The options and the exit code of `--fail-on slower`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from spectrebench._cli.shared import tell
from spectrebench._model.words import listing
from spectrebench._model.workload_names import COMMANDS

if TYPE_CHECKING:
    import pandas as pd


class FailOnSlower(StrEnum):
    slower = "slower"


FailOn = Annotated[FailOnSlower | None, Option(help="Exit 1 on this verdict, and 2 if it cannot tell.")]
ByRatio = Annotated[
    bool, Option("--by-ratio", help="Let --fail-on judge what is not firm by its ratio and --tolerance.")
]
Tolerance = Annotated[float, Option(help="--fail-on passes only what is shown to lose no more than this fraction.")]


def exit_if_slower(slower: "pd.DataFrame") -> None:
    if len(slower):
        is_a_command = slower["workload"] == COMMANDS
        names = slower.loc[is_a_command, "config"] if is_a_command.any() else slower["workload"]
        tell(f"Slower: {listing(names)}.")
        raise Exit(1)
