"""What a user can say about a table that leaves something open."""

from dataclasses import dataclass

from spectrebench._model.errors import InputError


@dataclass(frozen=True)
class TableOptions:
    decimal: str | None = None
    unit: str | None = None
    higher_is_better: bool | None = None
    #: The configs in the table: its headings, or the values of one of its columns.
    configs: tuple[str, ...] = ()
    sheet: str | None = None
    #: The config that a flag or the file's path gives, for a table that names none.
    config: str | None = None
    #: The test's name, for a table that names none.
    workload: str = "values"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}. It must be '.' or ','.")
