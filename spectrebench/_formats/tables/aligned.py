"""Lines whose columns are set apart by spaces alone, as in a mail."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from spectrebench._formats import numerals

_WIDE_GAP = re.compile(r"\S+(?: \S+)*")
_ANY_GAP = re.compile(r"\S+")
# A remark or a spread belongs to the number before it, however it is padded.
_PADDED = re.compile(r"(?<=\d) *\( *[-+]?[\d.,]+%? *\)|(?<=[\d\w]) *(?:±|\+/?-) +[\d.,]+%?| *\* *[-+]?[\d.]+% *\*")
_GLUE = "\0"


class _Piece(NamedTuple):
    text: str
    start: int
    end: int


def _pieces(line: str, pattern: re.Pattern[str]) -> list[_Piece]:
    glued = _PADDED.sub(lambda found: found[0].replace(" ", _GLUE), line.replace("\t", "\t ").expandtabs())
    return [_Piece(" ".join(found[0].replace(_GLUE, " ").split()), *found.span()) for found in pattern.finditer(glued)]


def _is_row(pieces: list[_Piece]) -> bool:
    """A piece that ends in a separator shows that the spaces are only padding."""
    is_padded = any(piece.text.endswith((",", ";", "|")) for piece in pieces[:-1])
    return len(pieces) > 1 and not is_padded and any(numerals.is_figure(piece.text) for piece in pieces)


def split(lines: list[str]) -> list[list[str]]:
    """The cells of some lines that stand together. A line that is no part of a table is one cell."""
    wide, words = ([_pieces(line, pattern) for line in lines] for pattern in (_WIDE_GAP, _ANY_GAP))
    wide = _with_close_headings_apart(wide, words)
    for pieces in (wide, words, list(map(_with_one_name, words))):
        rows = [number for number, line in enumerate(pieces) if _is_row(line)]
        if rows and (cells := _under_one_header(pieces, rows, lines, is_sure=pieces is wide)):
            return cells
    rows = [number for number, line in enumerate(wide) if _is_row(line)]
    return _by_position(wide, rows) if rows else [[line] for line in lines]


def _with_close_headings_apart(wide: list[list[_Piece]], words: list[list[_Piece]]) -> list[list[_Piece]]:
    """Two headings can be one space apart. The columns of the rows below then show where each one ends."""
    rows = [number for number, line in enumerate(wide) if _is_row(line)]
    if not rows or rows[0] == 0 or len({len(wide[number]) for number in rows}) > 1:
        return wide
    header, spans = rows[0] - 1, _spans([wide[number] for number in rows])
    if not 1 < len(wide[header]) < len(spans):
        return wide
    over_columns = [list(some) for _, some in itertools.groupby(words[header], lambda word: _nearest(word, spans))]
    if len(over_columns) != len(spans):
        return wide
    headings = [_Piece(" ".join(word.text for word in some), some[0].start, some[-1].end) for some in over_columns]
    return [*wide[:header], headings, *wide[header + 1 :]]


def _spans(lines: list[list[_Piece]]) -> list[tuple[int, int]]:
    """Where each column starts and ends, in lines that have a piece for each."""
    return [(min(one.start for one in some), max(one.end for one in some)) for some in zip(*lines, strict=True)]


def _with_one_name(words: list[_Piece]) -> list[_Piece]:
    """`file copy 1850 1757` as a name and two figures."""
    start = len(words)
    while start > 1 and numerals.is_figure(words[start - 1].text):
        start -= 1
    name = _Piece(" ".join(word.text for word in words[:start]), words[0].start, words[start - 1].end)
    return words if start == len(words) else [name, *words[start:]]


def _under_one_header(
    pieces: list[list[_Piece]], rows: list[int], lines: list[str], is_sure: bool
) -> list[list[str]] | None:
    """The cells, if every row has one for each heading of the line above the first."""
    (width, *others), above = {len(pieces[number]) for number in rows}, rows[0] - 1
    if others or above < 0 or len(pieces[above]) != width:
        return None
    if is_sure:
        return None if any(1 < len(line) != width for line in pieces) else _texts(pieces)
    # With single spaces prose looks the same, so every row must end in a figure, and all must stand together.
    if re.search("[,;|]", lines[above]):
        return None
    if rows != list(range(rows[0], len(lines))) or not all(numerals.is_figure(pieces[row][-1].text) for row in rows):
        return None
    return [[line] for line in lines[:above]] + _texts(pieces[above:])


def _texts(pieces: list[list[_Piece]]) -> list[list[str]]:
    return [[piece.text for piece in line] for line in pieces]


def _by_position(pieces: list[list[_Piece]], rows: list[int]) -> list[list[str]]:
    """Each piece in the column that it stands over or under, as the fullest lines show them."""
    widths = Counter(len(pieces[number]) for number in rows)
    above = [line for line in pieces[: rows[0]] if len(line) > 1]
    width = max(*widths, len(above[-1]) if above else 0)
    spans = _spans([line for line in pieces if len(line) == width])
    placed = []
    for line in pieces:
        if len(line) in (1, width):
            places = list(range(len(line)))
        elif any(line is upper for upper in above[:-1]) and (width - 1) % len(line) == 0:
            places = list(range(1, width, (width - 1) // len(line)))  # each spans the headings below it
        else:
            places = [_nearest(piece, spans) for piece in line]
        cells = [""] * width
        for place, piece in zip(places, line, strict=True):
            cells[place] = f"{cells[place]} / {piece.text}" if cells[place] else piece.text
        placed.append(cells)
    return placed


def _nearest(piece: _Piece, spans: list[tuple[int, int]]) -> int:
    overlaps = [min(piece.end, end) - max(piece.start, start) for start, end in spans]
    return overlaps.index(max(overlaps))
