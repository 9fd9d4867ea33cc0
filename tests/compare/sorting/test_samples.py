"""Which boots are the same boot. Sides that share boots are paired, and any others are not."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import table

import spectrebench as sb

OFF, ON = np.array([100.0, 120, 90, 111, 104]), np.array([91.0, 107, 82, 99, 95])
LABELS = [f"boot {number}" for number in range(len(OFF))]
START = pd.Timestamp("2026-01-01", tz="UTC")


def sides(**constant):
    """Both sides call their boots by the same labels."""
    rows = [
        (config, label, "w", value)
        for config, values in (("off", OFF), ("on", ON))
        for label, value in zip(LABELS, values, strict=True)
    ]
    return table(rows, **constant)


def judged(measurements):
    row = sb.compare(measurements, "off").table.iloc[0]
    assert (row["n_baseline"], row["n_config"]) == (5, 5)
    return row["p_value"]


def are_unpaired(measurements):
    """The boots differ by far more than the sides, so only pairs can show the loss."""
    paired = stats.ttest_rel(np.log(ON), np.log(OFF)).pvalue
    unpaired = stats.ttest_ind(np.log(ON), np.log(OFF), equal_var=False).pvalue
    assert paired < 0.001 and unpaired > 0.1
    found = judged(measurements)
    assert found in (pytest.approx(paired), pytest.approx(unpaired, rel=0.01))
    return found > 0.1


@pytest.mark.parametrize("column", ["kernel", "cmdline", "vulnerabilities"])
def test_one_boot_has_one_kernel_command_line_and_state(column):
    frame = sides()
    assert not are_unpaired(frame.assign(**{column: "alike"}))
    assert are_unpaired(frame.assign(**{column: frame["config"]}))


def test_boots_that_a_flag_names_belong_to_their_config_alone():
    for config, values in (("off", OFF), ("on", ON)):
        for label, value in zip(LABELS, values, strict=True):
            table([("w", value)], "workload value").to_csv(file := f"{config} {label}.csv", index=False)
            sb.import_files(file, config=config, boot=label)
    assert are_unpaired("results")


def test_boots_of_two_hosts_are_never_the_same():
    frame = sides()
    both = pd.concat([frame.assign(host="db1"), frame.assign(host="db2", value=frame["value"] * 2)])
    assert sb.compare(both, "off").table["n_config"].tolist() == [5, 5]


def test_blocks_that_never_overlap_in_time_do_not_share_a_boot_by_its_label():
    frame = sides().assign(block=lambda rows: rows["boot"], boot="1")
    hours = {"alternating": [*range(0, 10, 2), *range(1, 10, 2)], "apart": list(range(10))}
    said = {
        name: sb.compare(frame.assign(time=START + pd.to_timedelta(own, "h")), "off").sentence
        for name, own in hours.items()
    }
    assert "All of them lie in one boot" in said["alternating"] and "That is provisional" in said["apart"]
