"""A user's own table as measurements, with an account of how it was read."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from unicodedata import normalize

import numpy as np
import pandas as pd

from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content, Usage
from spectrebench._formats.tables import cells, melting, sheets, vocabulary
from spectrebench._formats.tables.blocks import Block, find_blocks
from spectrebench._formats.tables.columns import map_distinct
from spectrebench._formats.tables.fingerprints import row_fingerprints
from spectrebench._formats.tables.grids import Grid
from spectrebench._formats.tables.ledger import Ledger
from spectrebench._formats.tables.naming import SECTION
from spectrebench._formats.tables.questions import read_or_ask
from spectrebench._formats.tables.roles import decide_shape, role_given
from spectrebench._formats.tables.text import SPACES
from spectrebench._model.completion import complete
from spectrebench._model.directions import direction_in_name
from spectrebench._model.errors import FormatError, Option
from spectrebench._model.frames import cells_at, combine, spread
from spectrebench._model.schema import from_json
from spectrebench._model.units import direction
from spectrebench._model.words import counted, listing

_TEST = ("host", "device", "config", "workload", "metric", "parameters", "threads", "size")
# An unsigned counter that went below zero lands just under one of these.
_COUNTER_LIMITS = (2.0**32, 2.0**63, 2.0**64)


def read_workbook(data: bytes, options: TableOptions) -> Content:
    grids, hidden = sheets.from_workbook(data)
    if options.sheet is not None:
        chosen = [name for name in grids if name.casefold() == options.sheet.casefold()]
        if not chosen:
            raise FormatError(f"it has no sheet {options.sheet!r}. Choose from: {listing(grids, 20)}.")
    else:
        visible = [name for name in grids if name not in hidden]
        chosen = [name for name in visible if _holds_results(grids[name])] or visible[:1]
    if len(chosen) != 1:
        raise FormatError(
            f"it has {len(chosen)} sheets with tables ({listing(chosen, 20)}). Choose one with ",
            Option("sheet", "NAME"),
            ".",
        )
    ledger = Ledger()
    if others := [name for name in grids if name != chosen[0]]:
        ledger.leave_out(f"the sheet {listing(others)}", f"{chosen[0]} is the one that is read")
    content = read_grid(grids[chosen[0]], options, ledger)
    return replace(content, used=content.used | {"sheet"})


def _holds_results(grid: Grid) -> bool:
    try:
        return any(map(_is_evident, find_blocks(grid, Ledger())))
    except FormatError:
        return False


def _is_evident(block: Block) -> bool:
    """Two columns may be a list of facts about the machine, unless a heading or their units say otherwise."""
    last = block.columns[-1]
    is_measured = len(last.quantities) == len(last.sample) and (
        last.spelled_unit or vocabulary.CONFIG_NAME.search(last.title)
    )
    return block.has_key_heading or len(block.columns) > 2 or bool(is_measured)


def is_plainly_a_table(grid: Grid) -> bool:
    """Whether a file that is not named as a table is one, and does not merely happen to split into cells."""
    try:
        blocks = find_blocks(grid, Ledger())
    except FormatError:
        return False
    if grid.separator == SPACES:  # many programs print columns, and head the first with NAME
        headings = [column.heading for block in blocks for column in block.columns]
        return any(vocabulary.standard_name(heading) in ("workload", "config") for heading in headings)
    return any(block.has_key_heading or len(block.columns) == 1 for block in blocks)


def read_grid(grid: Grid, options: TableOptions, ledger: Ledger | None = None) -> Content:
    so_far = ledger or Ledger()
    blocks = _result_tables(find_blocks(grid, so_far), so_far)
    return read_or_ask(lambda options: _read_blocks(blocks, grid, options, Ledger(list(so_far.entries))), options)


def _read_blocks(blocks: list[Block], grid: Grid, options: TableOptions, ledger: Ledger) -> Content:
    shapes = [decide_shape(block, options, ledger) for block in blocks]
    figures = [one.column for shape in shapes for one in shape.figures]
    decimal = options.decimal or cells.decimal_mark(figures, comma_separated=grid.separator == ",")
    melted = [melting.melt(*pair, options, decimal, ledger) for pair in zip(blocks, shapes, strict=True)]
    if not (frames := [part.frame for part in melted if len(part.frame)]):
        left_out = listing(
            f"{entry.what} ({entry.meaning})" for entry in ledger.entries if entry.usage is Usage.LEFT_OUT
        )
        raise FormatError(f"it holds no measurement, once these are left out: {left_out}.")
    frame = melting.concatenated(frames)
    parameters = [name for part in melted for name in part.parameters]
    parameters += [name for name in ("device", "threads", "size") if name in frame and frame[name].nunique() > 1]
    parameters += _settle_sections(frame, options)
    if "format_version" not in frame:  # which marks an export of our own
        for column in {"config", "workload"} & set(frame.columns):
            _refuse_two_spellings(column, frame[column].unique())
        frame = frame.rename(columns={"run": "source_run"})  # in a user's table it usually counts repeats
    _void_bad_values(frame, ledger)
    _direct_by_parameters(frame)

    names_configs = "config" in frame
    completed = complete(frame if names_configs else frame.assign(config=""), options.higher_is_better)
    lines, completed.index = completed.index, pd.RangeIndex(len(completed))
    is_list = all(len(block.columns) == 1 for block in blocks)
    layouts = listing(shape.meaning.value for shape in shapes if shape.figures)
    given = {f"column {role_given(column, options)}" for block in blocks for column in block.columns}
    return Content(
        frame=completed if names_configs else completed.drop(columns="config"),
        format="one number a line" if is_list else f"a table with {layouts}",
        places=lines,
        fingerprints=partial(row_fingerprints, blocks),
        is_table=not is_list,
        parameters=list(dict.fromkeys(parameters)),
        labels=[name for part in melted for name in part.labels],
        ledger=list(dict.fromkeys(ledger.entries)),
        used=_options_used(frame, options, is_list) | given,
    )


def _direct_by_parameters(frame: pd.DataFrame) -> None:
    """A column that tells tests apart can say what was measured, as with a cell that reads `latency`."""
    if "parameters" not in frame or "higher_is_better" in frame:
        return
    codes, first = combine(frame, ["parameters", "metric", "unit"])
    directions = []
    for parameters, metric, unit in zip(
        *(cells_at(frame, name, first) for name in ("parameters", "metric", "unit")), strict=True
    ):
        words = [str(cell) for cell in from_json(parameters).values() if vocabulary.MEASURE.fullmatch(str(cell))]
        is_settled = direction(metric or "", unit or "") is not None
        directions.append(None if is_settled else direction_in_name(" ".join(words)))
    if any(one is not None for one in directions):
        frame["higher_is_better"] = spread(directions, codes)


def _options_used(frame: pd.DataFrame, options: TableOptions, is_list: bool) -> frozenset[str]:
    kinds = frame[["metric", "unit"]].take(combine(frame, ["metric", "unit"])[1]).to_numpy()
    undirected = any(direction("" if pd.isna(metric) else metric, unit) is None for metric, unit in kinds)
    used = {
        "decimal": True,
        "configs": not is_list,
        "unit": any(unit == options.unit for _, unit in kinds),
        "higher_is_better": undirected
        and not ("higher_is_better" in frame and frame["higher_is_better"].notna().all()),
    }
    return frozenset(name for name, is_used in used.items() if is_used)


def _result_tables(blocks: list[Block], ledger: Ledger) -> list[Block]:
    """Beside a table that is evidently one of results, the others are not."""
    evident = [block for block in blocks if _is_evident(block)]
    for block in blocks if evident else []:
        if not any(block is one for one in evident):
            ledger.place_lines(block.columns[0].cells.index, Usage.LEFT_OUT, "outside the table")
    return evident or blocks


def _settle_sections(frame: pd.DataFrame, options: TableOptions) -> list[str]:
    """Give titles between the rows their meaning. Returns `section` where they tell tests apart."""
    if SECTION not in frame:
        return []
    sections = frame.pop(SECTION).astype(object).fillna("untitled")
    titles = sections.unique().tolist()
    tests = len(combine(frame, _TEST)[1])
    if len(combine(frame.assign(section=sections.to_numpy()), [*_TEST, "section"])[1]) == tests:
        return []
    if all(vocabulary.NUMBERED_BOOT.fullmatch(title) for title in titles) and "boot" not in frame:
        frame["boot"] = sections.to_numpy()
    elif "config" not in frame and not options.config:
        frame["config"] = sections.to_numpy()
    elif not all((match := vocabulary.NUMBERED_REPEAT.fullmatch(title)) and not match[1] for title in titles):
        frame["section"] = map_distinct(sections, str).array
        melting.add_parameters(frame, ["section"])
        return ["section"]
    return []


def _refuse_two_spellings(column: str, names: Iterable[object]) -> None:
    spellings: dict[str, str] = {}
    for name in map(str, names):
        if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise FormatError(f"the {column}s {other!r} and {name!r} differ only in spelling. Write one name one way.")


def _void_bad_values(frame: pd.DataFrame, ledger: Ledger) -> None:
    """Take the value from rows that carry an error or a wrapped counter."""
    values = frame["value"].to_numpy(float)
    if "error" in frame and (failed := frame["error"].notna().to_numpy() & ~np.isnan(values)).any():
        ledger.place_lines(frame.index[failed], Usage.LEFT_OUT, f"an error: {listing(frame['error'][failed], 2)}")
        frame["value"] = values = np.where(failed, np.nan, values)
    large = np.flatnonzero(values >= 0.99 * _COUNTER_LIMITS[0])
    near_limit = large[np.any([np.abs(values[large] / limit - 0.995) <= 0.005001 for limit in _COUNTER_LIMITS], axis=0)]
    if near_limit.size:
        usual = pd.Series(values).groupby(combine(frame, ["workload", "metric"])[0]).transform("min").to_numpy()
        wrapped = np.zeros(len(frame), bool)
        wrapped[near_limit] = (values[near_limit] > 100 * usual[near_limit]) | (values[near_limit] > 2.0**62)
        if wrapped.any():
            ledger.place_lines(frame.index[wrapped], Usage.LEFT_OUT, counted(int(wrapped.sum()), "wrapped counter"))
            errors = frame["error"].to_numpy(object) if "error" in frame else None
            frame["error"] = np.where(wrapped, "a counter wrapped around, so the value is impossible", errors)  # type: ignore[arg-type]
            frame["value"] = np.where(wrapped, np.nan, values)
