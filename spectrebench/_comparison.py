"""`compare`, and the result that it returns."""

import html
import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from spectrebench._display import TextTable, escape_markdown, notebook_html, printable
from spectrebench._errors import FormatError, InputError
from spectrebench._stats import advice, wording
from spectrebench._stats.analysis import (
    DEFAULT_BY,
    SUMMARY_COLUMNS,
    TABLE_COLUMNS,
    Analysis,
    analyse,
    prepared,
)
from spectrebench._stats.caveats import caveats
from spectrebench._stats.factors import ALL_WORKLOADS, Factors, effects, shares
from spectrebench._stats.fairness import examine
from spectrebench._stats.inference import Thresholds
from spectrebench._storage_names import kind_of
from spectrebench._store.location import is_uri
from spectrebench._store.reading import load_compact
from spectrebench._text import PathLike, listing, read_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison:
    """Every config against one baseline, as `compare` returns it. A ratio below 1 is slower."""

    def __init__(self, _analysis: Analysis) -> None:
        self._analysis = analysis = _analysis
        fairness = examine(analysis)
        self.baseline: str = analysis.baseline
        self.by: tuple[str, ...] = analysis.by
        self.margin: float = analysis.thresholds.margin
        self.confidence: float = analysis.thresholds.confidence
        #: A row for each group, config, workload and metric.
        self.table: pd.DataFrame = analysis.public(analysis.table, TABLE_COLUMNS)
        #: The geometric mean of the primary metrics, for each group and config.
        self.summary: pd.DataFrame = analysis.public(analysis.summary, SUMMARY_COLUMNS)
        #: What differed in the mitigation state, for each group and config.
        self.differences: pd.DataFrame = pd.DataFrame(
            fairness.differences, columns=[*self.by, "config", "name", "in_baseline", "in_config"]
        )
        self.warnings: list[str] = caveats(analysis, fairness)

    @cached_property
    def sentence(self) -> str:
        """The result in plain words, on a line for each summary."""
        return wording.sentence(self._analysis)

    def summary_by(self, columns: str | Sequence[str]) -> pd.DataFrame:
        """Summaries for each value of any columns, such as device, suite or operation. Devices are pooled.

        `kind`, unless the measurements have such a column, is synthetic or application.
        """
        analysis = self._analysis
        compared = [analysis.groups[number].rows for number in analysis.table["group"].unique()]
        frame = pd.concat(analysis.frame.take(rows) for rows in compared).reset_index(drop=True)
        if "kind" not in frame:
            frame["kind"] = frame["workload"].map(kind_of)
        by = dict.fromkeys([*(column for column in self.by if column != "device"), *_names(columns)])
        regrouped = analyse(frame, self.baseline, list(by), analysis.thresholds)
        return regrouped.public(regrouped.summary, SUMMARY_COLUMNS)

    def effects(self, factors: Factors = None) -> pd.DataFrame:
        """Main effects and interactions of on/off factors, as ratios.

        A main effect is on against off, averaged over the other factors. `a x b` is a's effect with b
        on, over its effect with b off. `factors` names their columns, or maps each config to its
        levels; an experiment's own factors are found without it.
        """
        return effects(self._analysis, factors)

    def shares(self, factors: Factors = None) -> pd.DataFrame:
        """Each mitigation's cost and share of the total, from leave-one-out configs. See `effects`."""
        return shares(self._analysis, factors)

    def advice(self, effect: float = 0.02, *, power: float = 0.8, boot_seconds: float = 60) -> pd.DataFrame:
        """The noise, the smallest `detectable` loss, and what it takes to show a loss of `effect`.

        `needed` counts boots a side (hosts, on that basis), with `repeats` in each, and is only a
        floor where `at_least` is true. `seconds` is the machine time, with `boot_seconds` for a boot.
        """
        return advice.advise(self._analysis, effect, power, boot_seconds)

    def regressions(self, *, by_ratio: bool = False) -> pd.DataFrame:
        """The summaries and primary rows that are slower: what `--fail-on slower` trips on.

        Where none is, and some have no firm test, this cannot tell and raises an error. With
        `by_ratio`, those count as slower when their ratio is below 1 - margin.
        """
        summary = self.summary.assign(workload=ALL_WORKLOADS)
        columns = list(dict.fromkeys([*self.by, "config", "workload", "ratio", "verdict", "basis"]))
        rows = pd.concat([part[columns] for part in (summary, self.table[self.table["primary"]]) if len(part)])
        unsure = (rows["basis"] == "repeats") | (rows["verdict"] == "untested")
        slower = rows[(rows["verdict"] == "slower") | (unsure & by_ratio & (rows["ratio"] < 1 - self.margin))]
        if slower.empty and rows["ratio"].isna().any():
            failed = listing(rows.loc[rows["ratio"].isna(), "workload"])
            raise InputError(f"Cannot tell whether anything is slower: {failed} has no ratio. Measure it again.")
        if slower.empty and unsure.any() and not by_ratio:
            raise InputError(
                f"Cannot tell whether anything is slower: {listing(rows.loc[unsure, 'workload'], 3)} has no test "
                "across boots. Measure two boots of each config, or judge by the ratio and the margin with --by-ratio "
                "(by_ratio=True in Python)."
            )
        return slower.reset_index(drop=True)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Ratios with their intervals against the 100% line. See `plots.ratios`."""
        from spectrebench.plots import ratios

        return ratios(self, ax=ax)

    def _tables(self, all_metrics: bool) -> list[TextTable]:
        return [
            *wording.difference_tables(self.differences, self.baseline, self.by),
            *wording.result_tables(self._analysis, all_metrics),
        ]

    def to_text(self, *, all_metrics: bool = False) -> str:
        """The tables and the sentence, without the warnings."""
        return "\n\n".join([*(table.text() for table in self._tables(all_metrics)), printable(self.sentence)])

    def to_markdown(self, *, all_metrics: bool = False) -> str:
        parts = [
            *map(escape_markdown, self.sentence.splitlines()),
            *(table.markdown() for table in self._tables(all_metrics)),
            "\n".join(f"- {escape_markdown(warning)}" for warning in self.warnings),
        ]
        return "\n\n".join(filter(None, parts))

    def to_csv(self) -> str:
        """`table`. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
        safe = self.table.rename(columns=_as_text)
        texts = safe.select_dtypes(exclude=["number", "bool"])
        return safe.assign(**texts.astype(object).map(_as_text)).to_csv(index=False, lineterminator="\n")

    def to_json(self) -> str:
        frames = {"summary": self.summary, "table": self.table, "differences": self.differences}
        document = {
            name: getattr(self, name) for name in ("baseline", "by", "margin", "confidence", "sentence", "warnings")
        }
        for name, frame in frames.items():
            document[name] = (
                frame.astype(object).where(frame.notna() & (frame != float("inf")), None).to_dict("records")
            )
        return json.dumps(document, indent=1, ensure_ascii=False, default=str)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *(f"Warning: {printable(warning)}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        return notebook_html(
            "".join(f"<p><strong>{html.escape(line)}</strong></p>" for line in self.sentence.splitlines())
            + "".join(table.html() for table in self._tables(all_metrics=False))
            + f"<ul>{''.join(f'<li>{html.escape(warning)}</li>' for warning in self.warnings)}</ul>"
        )


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-+=@]|[\t\r]", cell) else cell


def _names(columns: str | Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys([columns] if isinstance(columns, str) else columns or []))


def compare(
    measurements: pd.DataFrame | PathLike,
    baseline: str,
    *,
    by: str | Sequence[str] = DEFAULT_BY,
    margin: float = 0.02,
    confidence: float = 0.95,
    higher_is_better: bool | None = None,
    decimal: str | None = None,
    unit: str | None = None,
) -> Comparison:
    """Compare every config with `baseline`, within the groups that the columns `by` make.

    `measurements` is a frame, a store, or a file that names its configs. A change within `margin`
    counts as equivalent. `higher_is_better` settles the direction where neither metric nor unit
    does; `decimal` and `unit` are as for `read`.
    """
    thresholds = Thresholds(margin, confidence)
    if not isinstance(measurements, pd.DataFrame):
        measurements = _measurements_at(measurements, decimal, unit, higher_is_better)
    return Comparison(analyse(prepared(measurements, higher_is_better), str(baseline), _names(by), thresholds))


def _measurements_at(
    path: PathLike, decimal: str | None, unit: str | None, higher_is_better: bool | None
) -> pd.DataFrame:
    if is_uri(path) or not Path(path).expanduser().is_file():
        return load_compact(path)
    from spectrebench._formats.detection import read_measurements
    from spectrebench._formats.table import Hints

    try:
        frame = read_measurements(read_bytes(path), Hints(decimal, unit, higher_is_better))
    except (FormatError, InputError) as error:
        raise FormatError(f"{path}: {error}") from error
    if "config" not in frame:
        raise InputError(f"{path} does not name its configs. Import it with --config NAME, and compare the store.")
    return frame
