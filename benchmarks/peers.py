"""False alarms on real boots: ours, pyperf's and benchstat's.

The argument is the FreeBSD study (ArshanKhanifar/pti-benchmark) as a table with the columns config, boot, workload
and value, and a row for each repeat. Each config's boots are split into four against four in every possible way.
No split holds a real change.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pyperf._utils import is_significant  # the test behind `pyperf compare_to`

import spectrebench as sb


def splits(study):
    """Each split's two sides, as rows of the study."""
    for _, own in study.groupby("config"):
        for ours, theirs in itertools.combinations(itertools.combinations(own["boot"].unique(), 4), 2):
            if not set(ours) & set(theirs):
                yield own[own["boot"].isin(ours)], own[own["boot"].isin(theirs)]


def by_spectrebench(pairs):
    sides = [
        side.assign(config=name, split=number)
        for number, pair in enumerate(pairs)
        for name, side in zip("ab", pair, strict=True)
    ]
    frame = pd.concat(sides)[["split", "config", "boot", "workload", "value"]].assign(unit="s")
    return sb.compare(frame, "a", by="split", margin=0).table["verdict"].isin(["slower", "faster"])


def by_pyperf(pairs):
    return [is_significant(ours["value"].tolist(), theirs["value"].tolist())[0] for ours, theirs in pairs]


def by_benchstat(pairs):
    with tempfile.TemporaryDirectory() as folder:
        for side, name in enumerate("ab"):
            lines = (
                f"BenchmarkS{number} 1 {value * 1e9} ns/op"
                for number, pair in enumerate(pairs)
                for value in pair[side]["value"]
            )
            Path(folder, name).write_text("\n".join(lines))
        output = subprocess.run(["benchstat", "a", "b"], cwd=folder, check=True, capture_output=True, text=True).stdout
    return ["~" not in line for line in re.findall(r"(?m)^S\d+ .*", output)]


if __name__ == "__main__":
    pairs = list(splits(pd.read_csv(sys.argv[1]).query("workload == 'getppid'")))
    for judge in (by_spectrebench, by_pyperf, by_benchstat):
        alarms = judge(pairs)
        print(f"{judge.__name__.removeprefix('by_')}: {np.mean(alarms):.1%} of {len(alarms)} splits")
