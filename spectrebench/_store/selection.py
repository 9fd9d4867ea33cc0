"""Choosing part of a store, or of a frame, by config, suite, host and date."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._model.errors import InputError
from spectrebench._model.words import as_list, listing
from spectrebench._store.names import RunName, slug, stamp

Chosen = str | Iterable[str] | None
Moment = datetime | str | None


@dataclass(frozen=True)
class Selection:
    #: For each of the columns host, config and suite that is restricted, its wanted values.
    names: dict[str, list[str]]
    since: pd.Timestamp | None = None
    until: pd.Timestamp | None = None
    #: Whether rows with no time count as being since any time. They may be the newest.
    keeps_undated: bool = False

    @classmethod
    def of(
        cls,
        host: Chosen = None,
        config: Chosen = None,
        suite: Chosen = None,
        since: Moment = None,
        until: Moment = None,
    ) -> "Selection":
        given = {"host": host, "config": config, "suite": suite}
        names = {column: as_list(values) for column, values in given.items() if values is not None}
        return cls(names, as_moment(since, "since"), as_moment(until, "until"))

    @property
    def is_everything(self) -> bool:
        return not self.names and self.since is None and self.until is None

    @property
    def _window(self) -> tuple[str, str]:
        """The bounds for a run's id, which starts with its time."""
        return "" if self.since is None else stamp(self.since), "~" if self.until is None else stamp(self.until)

    def may_match(self, file: str) -> bool:
        name = RunName.parse(file)
        if name is None:
            return True
        wanted = all(getattr(name, column) in map(slug, values) for column, values in self.names.items())
        return wanted and self._window[0] <= name.started < self._window[1]

    def of_runs(self, table: pa.Table) -> pa.Table:
        for column, values in self.names.items():
            table = table.filter(pc.is_in(table[column], pa.array(values, pa.string())))
        if self.since is not None or self.until is not None:
            run = table["run"].cast(pa.string())
            table = table.filter(pc.and_(pc.greater_equal(run, self._window[0]), pc.less(run, self._window[1])))
        return table

    def of_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The chosen rows, by their own times. A name that matches nothing is an error."""
        for column, values in self.names.items():
            cells = frame[column].astype(str) if column in frame else pd.Series("", frame.index)
            require_present(column, values, cells.dropna().unique())
            frame = frame[cells.isin(values)]
        if self.since is not None or self.until is not None:
            if "time" not in frame or frame["time"].isna().all():
                raise InputError("These measurements have no times, so they cannot be chosen by date.")
            times = pd.to_datetime(frame["time"], utc=True)
            if self.since is not None:
                frame = frame[(times >= self.since) | (times.isna() & self.keeps_undated)]
            frame = frame[times[frame.index] < self.until] if self.until is not None else frame
        return frame


def require_present(column: str, wanted: Iterable[str], present: Iterable[object]) -> None:
    choices = [str(value) for value in present if value]
    if absent := [value for value in wanted if value not in choices]:
        among = f"Choose from: {listing(choices, 20)}." if choices else "The rest of the selection has none."
        raise InputError(f"There is no {column} {listing(absent)} among the chosen measurements. {among}")


def as_moment(moment: Moment, option: str) -> pd.Timestamp | None:
    try:
        return None if moment is None else pd.to_datetime(moment, utc=True, format="ISO8601")
    except ValueError as error:
        raise InputError(f"{option} is {moment!r}. Write it like 2026-01-31 or 2026-01-31T14:00.") from error
