"""The five 2018 articles: their exact values, their claims, and your results beside them.

The names are akiba, blog, computerbase, tomshardware and vondra.
"""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from spectrebench._bundled import DATA
from spectrebench._comparison import Comparison, compare
from spectrebench._completion import complete
from spectrebench._display import Document, TextTable
from spectrebench._errors import InputError
from spectrebench._stats.wording import group_label, marks
from spectrebench._toml import Strict, load_toml, validate
from spectrebench._units import show_change

__all__ = ["about", "beside", "claims", "example_store", "load"]

_FOLDER = DATA / "articles"


class _Claim(Strict):
    """A figure from prose: a change in performance in per cent, unless it has another unit."""

    text: str
    value: float | None = None
    low: float = -math.inf
    high: float = math.inf
    approximate: bool = False
    unit: str = "%"
    #: Patterns for what it is about. Nothing matches by default.
    workloads: str = "(?!)"
    devices: str = ""
    metric: str | None = None
    #: It is about the worst drive's geometric mean, not about each test.
    overall: bool = False
    #: It is about the geometric mean of this config's values.
    config: str | None = None

    @property
    def kind(self) -> str:
        return "value" if self.value is not None else "bound" if math.isinf(self.high - self.low) else "range"

    @property
    def span(self) -> tuple[float, float]:
        return (self.low, self.high) if self.value is None else (self.value, self.value)

    @property
    def limits(self) -> tuple[float, float]:
        """The span, widened by what rounding or an "about" leaves open."""
        slack = 3 if self.approximate else 0.5
        return self.span[0] - slack, self.span[1] + slack

    @property
    def stated(self) -> str:
        low, high = (f"{end:+g}%" if self.unit == "%" else f"{end:g} {self.unit}" for end in self.span)
        bound = f"{low} or above" if math.isinf(self.high) else f"{high} or below"
        return "about " * self.approximate + {"value": low, "range": f"{low} to {high}", "bound": bound}[self.kind]

    def among(self, table: pd.DataFrame) -> pd.DataFrame:
        measured = table["metric"] == self.metric if self.metric else table["primary"]
        named = table["workload"].map(lambda name: bool(re.fullmatch(self.workloads, name)))
        return table[measured & named & table["ratio"].notna()]


class _Article(Strict):
    title: str
    source: str
    machine: str
    remarks: list[str]
    configs: dict[str, str]
    claims: list[_Claim]


def _article(name: str) -> _Article:
    files = {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}
    if name.lower() not in files:
        raise InputError(f"There is no article {name!r}. Choose from: {', '.join(files)}.")
    return validate(_Article, load_toml(files[name.lower()]), name)


def _values_file(name: str) -> Path:
    return _FOLDER / f"{name.lower()}.csv"


def about(name: str) -> object:
    """An article's source, machine, configs and caveats, for display."""
    article = _article(name)
    rows = [("source", article.source), ("machine", article.machine), *article.configs.items()]
    return Document([TextTable(("", ""), rows + [("note", text) for text in article.remarks], article.title)])


def load(name: str) -> pd.DataFrame:
    """An article's exact values as measurements. `config_meaning` says what each config was."""
    article = _article(name)
    if not _values_file(name).exists():
        raise InputError(f"The article {name} gives no exact values, only prose. Use articles.claims({name!r}).")
    wide = pd.read_csv(_values_file(name))
    long = wide.melt([column for column in wide if column not in article.configs], var_name="config")
    described = long.assign(
        host=article.machine if name.lower() != "blog" else None,
        origin="published",
        source=article.source,
        config_meaning=long["config"].map(article.configs),
    )
    return complete(described).astype({"metric": str, "unit": str})


def claims(name: str) -> pd.DataFrame:
    """The figures that an article states in prose, each checked against its exact values where it has any.

    `kind` is value, range or bound. `low` and `high` are in `unit`, where % is a change in performance.
    """
    article = _article(name)
    table = compare(load(name), "unpatched").table if _values_file(name).exists() else None
    rows = []
    for claim in article.claims:
        found = [] if table is None else _recomputed(claim, table)
        agrees = all(claim.limits[0] <= figure <= claim.limits[1] for figure in found)
        ends = dict.fromkeys(f"{end:+.1f}%" if claim.unit == "%" else f"{end:.1f} {claim.unit}" for end in found)
        rows.append(
            {
                "claim": claim.text,
                "kind": claim.kind,
                "stated": claim.stated,
                "check": "no values to check" if not found else "follows" if agrees else "does not follow",
                "from_values": " to ".join(ends),
                "low": claim.span[0],
                "high": claim.span[1],
                "unit": claim.unit,
            }
        )
    return pd.DataFrame(rows).rename_axis(columns="published claims")


def _recomputed(claim: _Claim, table: pd.DataFrame) -> list[float]:
    """The least and the greatest of what the published values give for a claim."""
    rows = claim.among(table)
    rows = rows[rows["device"].map(lambda device: bool(re.search(claim.devices, device))).astype(bool)]
    if rows.empty:
        return []
    if claim.config:
        return [_geometric_mean(rows["value_baseline" if claim.config == "unpatched" else "value_config"])]
    ratios = [rows.groupby("device")["ratio"].agg(_geometric_mean).min()] if claim.overall else rows["ratio"]
    return [100 * (min(ratios) - 1), 100 * (max(ratios) - 1)]


def _geometric_mean(values: "pd.Series[float]") -> float:
    return float(np.exp(np.log(values).mean()))


def beside(result: Comparison, name: str) -> pd.DataFrame:
    """Your changes beside each claim about workloads that you measured. Their hardware was another.

    `yours` spans your matching workloads' changes. `relation` says that you lose more, or less, only
    where none of their intervals reaches the claim.
    """
    found = []
    for claim in (claim for claim in _article(name).claims if claim.unit == "%"):
        rows = claim.among(result.table)
        for _, own in rows.groupby([*result.by, "config"], dropna=False, sort=False):
            lowest = 100 * (own["ci_low"].fillna(own["ratio"]).min() - 1)
            highest = 100 * (own["ci_high"].fillna(own["ratio"]).max() - 1)
            ratios = [_geometric_mean(own["ratio"])] if claim.overall else own["ratio"]
            relation = "lose more" if highest < claim.limits[0] else "lose less" if lowest > claim.limits[1] else ""
            hedged = own["basis"].isin(["repeats", "single"]).any()
            found.append(
                (
                    claim.text,
                    claim.stated,
                    group_label(own.head(1).to_dict("records")[0], result.by),
                    own["config"].iloc[0],
                    " to ".join(dict.fromkeys(show_change(end(ratios)) for end in (min, max))),
                    f"you {'seem to ' * bool(hedged)}{relation}" if relation else "overlaps",
                )
            )
    frame = pd.DataFrame(found, columns=["claim", "theirs", "where", "config", "yours", "relation"])
    return frame.rename_axis(columns="; ".join(marks(result.table)) or None)


def example_store() -> Path:
    """A store recorded in emulated guests. It shows the method, and says nothing about hardware."""
    return DATA / "example" / "store"
