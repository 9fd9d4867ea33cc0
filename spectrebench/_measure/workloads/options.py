"""What a suite file and a user can set, whichever tool runs. Each driver adds its own keys to these."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from spectrebench._model.validation import Count, Name, Seconds, Size, Strict


class Options(Strict):
    """What a user can set for a run. None leaves it to the suite.

    A driver's subclass adds its tool's options. Each becomes a key of a plan, and `run` has it as an argument.
    """

    repeats: Count | None = None
    runtime: Seconds | None = None
    size: Size | None = None
    warmup: bool | None = None
    quick: bool = False
    directory: str | None = None
    device: Name | None = None
    count_entries: bool = False


class QuickKeys(Strict):
    """What `--quick` puts in place of a suite's defaults."""

    repeats: Count | None = None
    runtime: Seconds | None = None
    size: Size = 32 * 2**20


class SuiteKeys(Strict):
    """The top of a suite file."""

    name: Name | None = None
    description: str = ""
    tool: str = "fio"
    repeats: Count = 5
    runtime: Seconds = 5
    size: Size | None = None
    warmup: bool = True
    quick: QuickKeys = QuickKeys()
    workloads: Annotated[list[dict[str, Any]], Field(min_length=1)]


@dataclass(frozen=True)
class Settings:
    """A suite's defaults with the user's options laid over them."""

    repeats: int
    runtime: float
    size: int | None
    warmup: bool
