"""Numbers as people type them: 3487.9, 3.487,9, 3 487,9 or 560 MB/s."""

import re
from collections.abc import Iterable
from unicodedata import normalize

_MISSING = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
_QUANTITY = re.compile(r"([-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d{1,3})?) ?([^\W\d_][\w/ ]{0,15})?")
_GROUP_SPACE = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_FORMS = {
    decimal: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{decimal}\d*)?([eE][-+]?\d+)?")
    for decimal, group in (".,", ",.")
}


def is_missing(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and cell.lower() in _MISSING)


def split(cell: object) -> tuple[str | float, str] | None:
    """A cell's number, still as text unless a workbook gave it, and its unit."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell), ""
    match = _QUANTITY.fullmatch(_GROUP_SPACE.sub("", " ".join(normalize("NFKC", str(cell)).split())))
    return (match[1], match[2] or "") if match and len(match[1]) < 100 else None


def parse(number: str | float, decimal: str) -> float | None:
    if isinstance(number, float):
        return number
    if not _FORMS[decimal].fullmatch(number):
        return None
    return float(number.replace("," if decimal == "." else ".", "").replace(",", "."))


def decimal_mark(numbers: Iterable[str | float], comma_separated: bool) -> tuple[str, str | None]:
    """The decimal mark that the numbers prove, or else a number that could be read either way."""
    ambiguous = None
    for number in (number for number in numbers if isinstance(number, str)):
        point, comma = parse(number, "."), parse(number, ",")
        if (point is None) != (comma is None):
            return ("," if point is None else "."), None
        # In a comma-separated file, 1.234 is how programs write a fraction.
        if point != comma and not (comma_separated and "." in number):
            ambiguous = ambiguous or number
    return ".", ambiguous
