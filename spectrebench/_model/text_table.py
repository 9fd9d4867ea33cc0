"""One table of text, shown in a terminal, a notebook or Markdown. Cells are never markup."""

import html
import io
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"([=~?!] )?[-+<]?\d|untested$|$")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|$~&]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(printable(text).split()))


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    footnote: str = ""

    def retitled(self, title: str) -> "TextTable":
        return replace(self, title=title)

    def without_empty_columns(self) -> "TextTable":
        kept = [place for place in range(len(self.header)) if any(row[place] for row in self.rows)]
        header, *rows = ([row[place] for place in kept] for row in (self.header, *self.rows))
        return replace(self, header=header, rows=rows)

    def _numeric_columns(self) -> list[bool]:
        return [
            column > 0 and all(_NUMERIC.match(row[column]) for row in self.rows) for column in range(len(self.header))
        ]

    def narrow(self, width: int) -> str:
        """Within `width`, for which only the first column's cells are broken."""
        title, footnote = (textwrap.fill(text, width, break_on_hyphens=False) for text in (self.title, self.footnote))
        return replace(self, title=title, footnote=footnote).text(width, breaks_figures=False)

    def text(self, width: int = 160, breaks_figures: bool = True) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(
            box=box.SIMPLE_HEAD,
            show_header=any(self.header),
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),
        )
        for name, numeric in zip(self.header, self._numeric_columns(), strict=True):
            table.add_column(
                Text(printable(name)),
                justify="right" if numeric else "left",
                overflow="fold",
                no_wrap=bool(table.columns) and not breaks_figures,
            )
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        buffer = io.StringIO()
        Console(file=buffer, width=width, color_system=None, force_jupyter=False).print(table)
        # Our own characters are ASCII, so that any of Windows' code pages can hold them.
        plain = buffer.getvalue().replace("\N{BOX DRAWINGS LIGHT HORIZONTAL}", "-").replace(" \N{MICRO SIGN}s", " us")
        lines = [line.rstrip() for line in plain.splitlines()]
        if self.title:
            lines.insert(0, printable(self.title))
        if self.footnote:
            lines.append(self.footnote)
        return "\n".join(lines)

    def _tabulated(self, style: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        from tabulate import tabulate

        sides = ["right" if numeric else "left" for numeric in self._numeric_columns()] if rows else None
        # One long cell would pad every line of its column.
        return re.sub(" {2,}", " ", tabulate(rows, header, style, colalign=sides, disable_numparse=True))

    def html(self) -> str:
        table = self._tabulated("html", self.header if any(self.header) else (), self.rows)
        # Jupyter sets cells to the right unless they say otherwise.
        table = re.sub("<(t[dh])>", r'<\1 style="text-align: left;">', table)
        if self.title:
            caption = f'<caption style="text-align:left;caption-side:top">{html.escape(self.title)}</caption>'
            table = table.replace("<table>", f"<table>{caption}")
        return table + (f"<p><small>{html.escape(self.footnote)}</small></p>" if self.footnote else "")

    def markdown(self) -> str:
        header, *rows = ([escape_markdown(cell) for cell in row] for row in (self.header, *self.rows))
        lines = [self._tabulated("pipe", header, rows)]
        if self.title:
            lines.insert(0, f"**{escape_markdown(self.title)}**\n")
        if self.footnote:
            lines.append(f"\n{escape_markdown(self.footnote)}")
        return "\n".join(lines)


def notebook_html(content: str) -> str:
    """Wrap HTML so that Jupyter does not read `$` in users' text as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


@dataclass(frozen=True, repr=False)
class Document:
    """Tables that display themselves."""

    tables: Sequence[TextTable]

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self.tables)

    def _repr_html_(self) -> str:
        return notebook_html("".join(table.html() for table in self.tables))
