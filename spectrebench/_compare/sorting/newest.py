"""Where one plan was measured more than once, only its newest experiment counts."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._compare.sorting.samples import epoch_seconds
from spectrebench._model.experiment_record import ExperimentRecord, read_experiment_record
from spectrebench._model.frames import distinct, factorize


class Superseded(NamedTuple):
    """How many older experiments were left out, and when the one that took their place began."""

    count_left_out: int
    newest_began: pd.Timestamp


class _Part(NamedTuple):
    study: Any
    host: Any
    device: Any


def without_superseded(frame: pd.DataFrame) -> tuple[pd.DataFrame, Superseded | None]:
    """The measurements without any experiment whose place a newer one has taken, on the same host and drive."""
    if (
        len({read_experiment_record(text).id for text in factorize(frame, "study")[1]} - {None}) < 2
        or "time" not in frame
    ):
        return frame, None
    codes, parts = distinct(frame, _Part)
    began = pd.Series(epoch_seconds(frame["time"])).groupby(codes).min().tolist()
    records = [read_experiment_record(part.study) for part in parts]
    # An experiment from before `question` was stored is known by its plan.
    questions = {record.plan: record.question for record in records if record.question}
    rivals: dict[object, list[int]] = defaultdict(list)
    for code, (part, record) in enumerate(zip(parts, records, strict=True)):
        if record.plan:
            rivals[questions.get(record.plan, record.plan), part.host, part.device].append(code)
    older, newer = set(), set()
    for same in rivals.values():
        newest = records[max(same, key=began.__getitem__)]
        if replaced := {code for code in same if _is_replaced(records[code], newest)}:
            older |= replaced
            newer |= {code for code in same if records[code].id == newest.id}
    if not older:
        return frame, None
    superseded = Superseded(len({records[code].id for code in older}), _start_of(frame[np.isin(codes, list(newer))]))
    return frame[~np.isin(codes, list(older))].reset_index(drop=True), superseded


def _is_replaced(record: ExperimentRecord, newest: ExperimentRecord) -> bool:
    """More boots of the same files add to the evidence. So does whatever was measured before this was recorded."""
    if record.id == newest.id or newest.question is None:
        return False
    return not newest.needs_boots or record.files != newest.files


def _start_of(rows: pd.DataFrame) -> pd.Timestamp:
    """A store selects by when a run began, which its id tells."""
    stamps = rows["run"].astype(str).str.partition("-")[0] if "run" in rows else pd.Series([], dtype=str)
    starts = pd.to_datetime(stamps, format="%Y%m%dT%H%M%SZ", utc=True, errors="coerce").dropna()
    return pd.Timestamp(starts.min() if len(starts) else pd.to_datetime(rows["time"].astype(object), utc=True).min())
