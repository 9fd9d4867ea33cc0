"""A table's time column, in whichever way its dates are spelled."""

import re
from typing import Any

import pandas as pd

from spectrebench._model.errors import FormatError

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})[./-]\d{2,4}")
# A spreadsheet counts days from here. Numbers outside this range are something else.
_SPREADSHEET_EPOCH, _PLAUSIBLE_DAYS = pd.Timestamp("1899-12-30", tz="UTC"), (30_000, 80_000)


def parse(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if pd.api.types.is_datetime64_any_dtype(column):
        return column
    codes, cells = pd.factorize(column)
    texts = [str(cell) for cell in cells]
    day_first = _day_comes_first(texts)
    moments = pd.to_datetime([_moment(text, day_first) for text in texts], utc=True)
    return pd.Series(moments.array.take(codes, allow_fill=True), index=column.index)


def _day_comes_first(texts: list[str]) -> bool:
    dates = [match for match in map(_DAY_AND_MONTH.match, texts) if match]
    proofs = {True for date in dates if int(date[1]) > 12 or date[2] == "."}
    proofs |= {False for date in dates if int(date[3]) > 12}
    unclear = [date[0] for date in dates if int(date[1]) != int(date[3])]
    if unclear and len(proofs) != 1:
        raise FormatError(f"in the date {unclear[0]}, either number could be the day. Write dates like 2026-01-31.")
    return True in proofs


def _moment(text: str, day_first: bool) -> pd.Timestamp:
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text) and _PLAUSIBLE_DAYS[0] < float(text) < _PLAUSIBLE_DAYS[1]:
            return _SPREADSHEET_EPOCH + pd.Timedelta(days=float(text))
        if re.fullmatch(r"\d*[.,]?\d*", text):
            raise ValueError(text)
        day_first = day_first and bool(_DAY_AND_MONTH.match(text))
        return pd.to_datetime(text, utc=True, dayfirst=day_first, format="mixed")
    except (ValueError, OverflowError) as error:
        raise FormatError(
            f"its column time holds {text!r}, which is not a date. Write it like 2026-01-31, or rename the column."
        ) from error
