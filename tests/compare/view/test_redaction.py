import re
import string
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text
from studies import simulate

import spectrebench as sb
from spectrebench._compare.charts import saving
from spectrebench._compare.view.names import Names


@pytest.mark.parametrize(
    ("column", "cell", "kept"),
    [
        ("cmdline", "root=UUID=5ecret acme_prod nopti mds=off kpti=0", "nopti mds=off kpti=0"),
        ("cmdline", "ro noibrs noibpb no_stf_barrier nospectre_v1 quiet", "noibrs noibpb no_stf_barrier nospectre_v1"),
        ("cmdline", "ro acme_prod", "no mitigation parameters"),
        ("host", "db7.internal", "host 1"),
        ("device", "Samsung 970 EVO S4EWNX0N123456", "Samsung 970 EVO (drive 1)"),
        ("device", "the drive of acme", "drive 1"),
        ("device", "RAM disk", "RAM disk"),
        ("first_error", "cannot open /home/me", "its message is left out of a redacted report"),
        ("variant", "depth=4, file=/dev/disk/by-id/S4EW", "depth=4, file=[a drive]"),
    ],
)
def test_only_what_names_no_machine_is_kept(column, cell, kept):
    names = Names(pd.DataFrame({column: [cell]}), redact=True)
    assert {"cmdline": names.cmdline, "first_error": names.error}.get(column, names.text)(cell) == kept


@pytest.mark.parametrize(
    ("host", "test", "shown"),
    [
        ("db7.internal", "backupDB7_full", "backup[host 1]_full"),
        ("db7", "db7", "host 1"),
        ("gandalf", "pinggandalf", "ping[host 1]"),
        ("build", "build", "build"),
        ("redis", "redis-get-c50-p1", "redis-get-c50-p1"),
        ("frodo", "redis-frodo", "redis-[host 1]"),
        ("vm", "nvme-read", "nvme-read"),
    ],
)
def test_a_test_loses_its_hosts_name_unless_it_only_sounds_like_it(host, test, shown):
    names = Names(pd.DataFrame({"host": [host]}), redact=True)
    assert (names.test(test), names.text(host)) == (shown, "host 1")


def rows_of(file):
    page = BeautifulSoup(Path(file).read_text(), "html.parser")
    rows = page.select(".results tbody tr")
    figures = [[cell.text for cell in row.select("td:not(.name)")] for row in page.select(".figures tbody tr")]
    return [tuple(cell.text for cell in row.select(".name")) for row in rows], figures


def test_configs_that_are_named_after_boot_parameters_stay_apart(rng):
    ratios = {"idle=poll": 1, "idle=halt": 0.5, "ip=10.0.0.7": 0.7, "ip=10.0.0.8": 0.9}
    frame = simulate(rng, ratios, 3, workloads=1)
    file = sb.report(sb.compare(frame.assign(cmdline=frame["config"].astype(str)), "idle=poll"), redact=True)
    configs = [config for _, config in rows_of(file)[0]]
    assert configs[0] == "idle=halt" and len(set(configs)) == 3 and "This page is redacted" in file.read_text()


CODES = st.text(string.ascii_lowercase, min_size=5, max_size=7).map(lambda text: f"zq{text}47")


@settings(max_examples=3)
@given(codes=st.lists(CODES, min_size=6, max_size=6, unique=True), seed=st.integers(0, 99), pooled=st.booleans())
def test_redaction_changes_no_figure_keeps_names_apart_and_leaves_no_secret(monkeypatch, codes, seed, pooled):
    first, second, serial, volume, owner, tag = codes
    frame = simulate(np.random.default_rng(seed), {"a": 1, "b": 0.7, f"like-{first}": 0.9}, 3, trials=2)
    tests = {"w0": f"to_{first.upper()}x", "w1": f"to_{second}x", "w2": f"scrub{serial}", "w3": "plain"}
    frame = frame.assign(
        host=frame.pop("trial").map({0: f"{first}.example", 1: second}),
        workload=frame["workload"].astype(str).map(tests),
        device=f"{owner} box {serial}",
        cmdline=frame["config"].astype(str).map(lambda config: f"root=LABEL={volume} {tag}{len(config)} noibrs"),
        notes=f"Booted {second} with root=LABEL={volume}",
        error=None,
    )
    frame.loc[0, ["value", "error"]] = None, f"cannot open /home/{owner}"
    drawn, picture = [], saving.picture

    def picture_that_is_read(ax, *kind):
        data = picture(ax, *kind)
        drawn.extend(text.get_text().replace("\n", "") for text in ax.figure.findobj(Text))
        return data

    result = sb.compare(frame, "a", by="device" if pooled else ["host", "device"])
    open_names, open_figures = rows_of(sb.report(result))
    with monkeypatch.context() as patch:
        patch.setattr(saving, "picture", picture_that_is_read)
        file = sb.report(result, chart="chart.svg", bars="bars.png", title=f"About {first}", redact=True)
    names, figures = rows_of(file)
    assert figures == open_figures and len(set(names)) == len(set(open_names))
    everything = f"{file.read_text()} {Path('chart.svg').read_text()} {' '.join(drawn)}"
    assert drawn and "noibrs" in everything and not re.search("|".join(codes), everything, re.IGNORECASE)
