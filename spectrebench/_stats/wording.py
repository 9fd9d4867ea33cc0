"""A result in words and in tables of text, no stronger than its evidence."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from spectrebench._display import TextTable
from spectrebench._stats.advice import advise
from spectrebench._stats.analysis import Analysis
from spectrebench._text import counted
from spectrebench._units import show_change, show_duration, show_quantity

Record = Mapping[Hashable, Any]
_MOST_SENTENCES = 4
RESULT_HEADER = ("change", "interval", "p adj.", "verdict", "basis")


def group_label(row: Record, by: Sequence[str]) -> str:
    return ", ".join(str(row[column]) for column in by if pd.notna(row[column]))


def workload_label(row: Record) -> str:
    label = f"{row['workload']} ({row['variant']})" if pd.notna(row.get("variant")) else str(row["workload"])
    return f"{label} [control]" if row.get("control") else label


def marks(frame: pd.DataFrame) -> list[str]:
    """What must be said wherever these results or measurements are shown."""

    def holds(column: str, word: str) -> bool:
        return column in frame and any(word in str(cell) for cell in frame[column].unique())

    wordings = {
        "emulated, not hardware": holds("emulated", "True"),
        "published figures": holds("origin", "published"),
        "simulated data": holds("origin", "simulated"),
        "provisional: boot-to-boot variation left out": holds("basis", "repeats"),
        "single values: no interval": holds("basis", "single"),
    }
    return [text for text, applies in wordings.items() if applies]


def interval(row: Record) -> str:
    if math.isnan(row["ci_low"]):
        return ""
    return f"{show_change(row['ci_low'])} to {show_change(row['ci_high']) if row['ci_high'] < 100 else 'over 100x'}"


def _counts(row: Record) -> str:
    ours, theirs = row["n_baseline"], row["n_config"]
    return f"{ours} {row['basis']}" if ours == theirs else f"{ours} and {theirs} {row['basis']}"


def sentence(analysis: Analysis) -> str:
    if analysis.summary.empty:
        return "There is no summary, since no primary workload other than a control has a ratio."
    advice = advise(analysis, analysis.thresholds.margin or 0.02, 0.8, 60, rows=False).to_dict("records")
    pairs = list(zip(analysis.summary.to_dict("records"), advice, strict=True))
    if len(pairs) <= _MOST_SENTENCES:
        return "\n".join(_about(analysis, *pair) for pair in pairs)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in analysis.summary["verdict"].value_counts().items())
    lowest = min(pairs, key=lambda pair: math.inf if math.isnan(pair[0]["ratio"]) else pair[0]["ratio"])
    return f"Of {len(pairs)} summaries: {verdicts}. The lowest follows.\n{_about(analysis, *lowest)}"


def _about(analysis: Analysis, row: Record, advice: Record) -> str:
    config, baseline, verdict = row["config"], analysis.baseline, row["verdict"]
    margin = f"{analysis.thresholds.margin * 100:g}%"
    claim = {
        "slower": f"{config} is slower than {baseline}",
        "faster": f"{config} is faster than {baseline}",
        "equivalent": f"{config} is within {margin} of {baseline}",
        "looks slower": f"{config} looks slower than {baseline}",
        "looks faster": f"{config} looks faster than {baseline}",
        "looks equivalent": f"{config} looks within {margin} of {baseline}",
        "inconclusive": f"{config} against {baseline} is inconclusive",
        "untested": f"{config} against {baseline} is untested, since {row['reason']}",
    }[verdict]
    summary = analysis.summary
    if summary["group"].nunique() > 1:
        claim = f"On {group_label(row, analysis.by) or 'the unnamed group'}, {claim}"
    if math.isnan(row["ratio"]):
        return f"{claim}."
    text = f"{claim}: performance changes by {show_change(row['ratio'])}"
    if verdict != "untested":
        text += f" ({analysis.thresholds.confidence * 100:g}% interval {interval(row)}, from {_counts(row)})"
    if row["workloads"] == 1:
        text += f" in {row['worst_workload']}."
    else:
        text += f" over {row['workloads']} workloads" + (f" of {row['suite']}." if pd.notna(row["suite"]) else ".")
        text += f" The worst is {row['worst_workload']}, at {show_change(row['worst_ratio'])}."
    if row["basis"] == "repeats":
        text += " This is provisional: boot-to-boot variation is left out."
    if verdict == "inconclusive" or row["basis"] == "repeats":
        text += _how_much_more(row, advice, analysis.thresholds.margin or 0.02)
    return text + " The machine was emulated, so this says nothing about hardware." * bool(row["emulated"])


def _how_much_more(row: Record, advice: Record, effect: float) -> str:
    text = f" This data could show a loss of {advice['detectable']:.1%} or more." if row["basis"] != "repeats" else ""
    units = (
        counted(advice["needed"], "host") if row["basis"] == "hosts" else f"{counted(advice['needed'], 'boot')} a side"
    )
    time = "" if math.isnan(advice["seconds"]) else f" ({show_duration(advice['seconds'])})"
    hedge = "at least" if advice["at_least"] else "about"
    return f"{text} To show a loss of {effect * 100:g}% takes {hedge} {units}{time}."


def result_cells(row: Record) -> list[str]:
    p_value = row["p_adjusted"]
    shown = "" if math.isnan(p_value) else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
    basis = "single" if row["basis"] == "single" else _counts(row)
    return [show_change(row["ratio"]), interval(row), shown, row["verdict"], basis]


def result_tables(analysis: Analysis, all_metrics: bool) -> list[TextTable]:
    """For each group and config, its workloads above its summaries."""
    tables = []
    summaries = dict(iter(analysis.summary.groupby(["group", "config"])))
    for key, frame in analysis.table.groupby(["group", "config"], sort=False):
        records = frame[frame["primary"] | all_metrics].to_dict("records")
        if not records:
            continue
        config = records[0]["config"]
        rows = [
            [
                workload_label(row) + ("" if row["primary"] else f" {row['metric']}"),
                *(show_quantity(row[side], row["unit"]) for side in ("value_baseline", "value_config")),
                *result_cells(row),
            ]
            for row in records
        ]
        own = summaries[key].to_dict("records") if key in summaries else []
        rows += [["geometric mean" + f" of {row['suite']}" * (len(own) > 1), "", "", *result_cells(row)] for row in own]
        place = group_label(records[0], analysis.by)
        notes = marks(frame[frame["primary"] | all_metrics])
        title = f"{config} against {analysis.baseline}{f' on {place}' * bool(place)}"
        title += f" ({'; '.join(notes)})" * bool(notes)
        tables.append(TextTable(("workload", analysis.baseline, config, *RESULT_HEADER), rows, title))
    return tables


def difference_tables(differences: pd.DataFrame, baseline: str, by: Sequence[str]) -> list[TextTable]:
    """What differed in the mitigation state. Groups that agree share a table."""
    parts: dict[tuple[str, str], list[tuple[str, ...]]] = {}
    for row in differences.fillna({"in_baseline": "not reported", "in_config": "not reported"}).to_dict("records"):
        parts.setdefault((row["config"], group_label(row, by)), []).append(
            (row["name"], row["in_baseline"], row["in_config"])
        )
    places: dict[tuple[str, tuple[tuple[str, ...], ...]], list[str]] = {}
    for (config, place), rows in parts.items():
        places.setdefault((config, tuple(rows)), []).append(place)
    several = len(places) > len({config for config, _ in places})
    return [
        TextTable(
            ("", baseline, config),
            rows,
            "What differed in the mitigation state" + f" on {'; '.join(where)}" * several,
        )
        for (config, rows), where in places.items()
    ]
