"""Everything that a reader of a comparison should know, as sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from spectrebench._stats.analysis import Analysis
from spectrebench._stats.fairness import Fairness
from spectrebench._stats.groups import Group
from spectrebench._stats.noise import noise_warnings
from spectrebench._text import counted, listing
from spectrebench._units import show_change

_MOVED = ["slower", "faster", "looks slower", "looks faster"]


def caveats(analysis: Analysis, fairness: Fairness) -> list[str]:
    found = list(fairness.warnings)
    tables = dict(iter(analysis.table.groupby("group")))
    summaries = dict(iter(analysis.summary.groupby("group")))
    for number, group in enumerate(analysis.groups):
        messages = list(_gaps(analysis, group))
        if number in tables:
            messages += _from_rows(tables[number], analysis.thresholds.margin)
            messages += _from_summaries(summaries.get(number, analysis.summary.head(0)))
            messages += noise_warnings(group)
        found += [(group, text) for text in messages]
    places: dict[str, dict[str, None]] = {}
    for group, text in found:
        places.setdefault(text, {})[group.label or "unnamed"] = None
    return [
        *_overall(analysis),
        *(
            text if len(labels) >= len(analysis.groups) else f"{text} ({listing(labels, 3)})"
            for text, labels in places.items()
        ),
    ]


def _overall(analysis: Analysis) -> Iterator[str]:
    table = analysis.table
    bases = {*table.loc[table["primary"], "basis"], *analysis.summary["basis"]}
    if "repeats" in bases:
        yield (
            "Provisional: results on the basis 'repeats' leave out boot-to-boot variation, which is often the "
            "larger part. Measure each config in at least two boots."
        )
    if "single" in bases:
        yield "Results on the basis 'single' have one value on a side: a ratio, with no interval or test."
    notes = analysis.frame.get("notes")
    if table["emulated"].any() and (notes is None or not any("Emulated" in str(text) for text in notes.unique())):
        yield "Emulated: these figures prove the method and say nothing about hardware."
    if (share := table["alpha_share"].min()) < 1:
        level = 1 - (1 - analysis.thresholds.confidence) * share
        yield f"The experiment could stop early, so its intervals are widened to {level:.2%} and its p-values adjusted."


def _gaps(analysis: Analysis, group: Group) -> Iterator[str]:
    primary = np.array([series.primary for series in group.series])
    ours = group.marked(group.attempted, analysis.configs[analysis.baseline])
    for config, code in analysis.configs.items():
        theirs = group.marked(group.attempted, code)
        for lacking, other, alone in (
            (config, analysis.baseline, ours & ~theirs),
            (analysis.baseline, config, theirs & ~ours),
        ):
            if names := [group.series[place].label for place in np.flatnonzero(alone & primary)]:
                yield f"Not compared, since {other} has them and {lacking} does not: {listing(names, 4)}."
    missing = np.isnan(group.frame["value"].to_numpy(float)[group.rows])
    if missing.any():
        names = [group.series[place].label for place in np.unique(group.series_of[missing])]
        yield f"Left out as missing or failed: {counted(int(missing.sum()), 'value')} of {listing(names, 4)}."


def _from_rows(table: pd.DataFrame, margin: float) -> Iterator[str]:
    primary = table[table["primary"]]
    unusable = primary[primary["reason"].notna() & ((primary["basis"] != "single") | primary["ratio"].isna())]
    for reason, rows in unusable.groupby("reason"):
        yield f"No test for {listing(rows['workload'], 4)}: {reason}."
    for basis, rows in primary[primary["partial"]].groupby("basis"):
        yield (
            f"Some values of {listing(rows['workload'], 4)} are left out: they lie outside the {basis} "
            "that the two sides are compared on."
        )
    for row in primary[primary["control"] & primary["verdict"].isin(_MOVED)].to_dict("records"):
        yield (
            f"The control {row['workload']} moved too ({show_change(row['ratio'])} under {row['config']}), though "
            "it barely enters the kernel. Something else may have changed, such as the clock, heat or load."
        )
    costlier = table[(table["metric"] == "cpu_per_op") & table["verdict"].isin(["slower", "looks slower"])]
    if len(costlier):
        steady = primary[~primary["verdict"].isin(_MOVED) & (primary["ratio"] >= 1 - max(margin, 0.02))]
        keys = ["config", "workload", "variant"]
        if len(hidden := costlier[keys].astype(object).merge(steady[keys].astype(object))):
            yield (
                f"Throughput is unchanged but CPU time per operation rose in {listing(hidden['workload'], 4)}: "
                "the device hides the cost, and a faster one would show it."
            )


def _from_summaries(summary: pd.DataFrame) -> Iterator[str]:
    for config, left_out in zip(summary["config"], summary["left_out"], strict=True):
        if left_out:
            yield f"The summary for {config} leaves out what is incomplete: {listing(left_out)}."
