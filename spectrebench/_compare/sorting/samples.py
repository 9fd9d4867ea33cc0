"""The samples in a frame, and whether two configs that name the same boot really shared it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._model.arrays import Floats, Ints
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.frames import combine, factorize, records
from spectrebench._stats.panel import Samples

_KEY = ("config", "host", "block", "boot")


class SampleInfo(NamedTuple):
    """A sample's first row."""

    config: Any
    host: Any
    block: Any
    boot: Any
    kernel: Any
    cmdline: Any
    vulnerabilities: Any
    origin: Any
    study: Any
    kexec_leftover: Any

    @property
    def name(self) -> str:
        for noun, label in (("block", self.block), ("boot", self.boot), ("host", self.host)):
            if label is not None:
                return f"{self.config} in {noun} {label}"
        return str(self.config)


@dataclass(frozen=True)
class SampleIndex:
    """Every sample of a frame."""

    sample_of_row: Ints
    codes: Samples
    info: list[SampleInfo]
    #: When each sample's first and last values were measured, in seconds. NaN where unknown.
    began: Floats
    ended: Floats


def find_samples(frame: pd.DataFrame) -> SampleIndex:
    sample_of_row, first_rows = combine(frame, _KEY)
    info = records(frame, first_rows, SampleInfo)
    began, ended = np.full((2, len(info)), np.nan)
    if "time" in frame:
        spans = pd.Series(epoch_seconds(frame["time"])).groupby(sample_of_row)
        began, ended = spans.min().to_numpy(float), spans.max().to_numpy(float)
    config, host, block = (factorize(frame, column)[0][first_rows].astype(np.int64) for column in _KEY[:3])
    codes = Samples(config, host, block, _boot_codes(info, began, ended))
    return SampleIndex(sample_of_row, codes, info, began, ended)


def epoch_seconds(times: "pd.Series[Any]") -> Floats:
    """Times as seconds since 1970, with NaN for what is no time."""
    moments = pd.to_datetime(times.to_numpy() if times.dtype == "category" else times, errors="coerce", utc=True)
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1), np.float64)


def _boot_codes(info: list[SampleInfo], began: Floats, ended: Floats) -> Ints:
    labels: dict[tuple[object, object], dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, sample in enumerate(info):
        if sample.boot is not None:
            labels[sample.host, sample.boot][sample.config].append(position)
    codes = np.zeros(len(info), np.int64)
    numbers: dict[object, int] = {}
    for label, configs in labels.items():
        credible = len(configs) > 1 and _may_be_one_boot(list(configs.values()), info, began, ended)
        for config, positions in configs.items():
            first = info[positions[0]]
            # One boot has one kernel, one command line and one state in sysfs.
            boot = (label, first.kernel, first.cmdline, first.vulnerabilities) if credible else (label, config)
            codes[positions] = numbers.setdefault(boot, len(numbers) + 1)
    return codes


def _may_be_one_boot(sides: list[list[int]], info: list[SampleInfo], began: Floats, ended: Floats) -> bool:
    """Whether a label under several configs can be taken at its word. `sides` has each config's samples."""
    samples = [info[position] for side in sides for position in side]
    marks = [read_experiment_record(sample.study).shared_boots for sample in samples if sample.origin == "imported"]
    if False in marks:  # a boot that a flag or a path names belongs to its config alone
        return False
    latest_start = np.max([began[side].min() for side in sides])
    earliest_end = np.min([ended[side].max() for side in sides])
    if latest_start < earliest_end:  # the configs alternated
        return True
    if None in marks:  # an import without the mark may hold a label typed by hand, as `--boot 1` on both sides
        return False
    has_blocks = len(samples) > len(sides)
    return not (has_blocks and latest_start > earliest_end)
