"""The parameters are from dracut.cmdline(7), systemd's kernel-command-line(7) and the kernel's own list."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import table

import spectrebench as sb
from spectrebench._model.own_boots import MARKER, way_back
from spectrebench._store import writing
from spectrebench._store.location import Store
from spectrebench._system.catalogue import CATALOGUE
from spectrebench._system.cmdline_masking import mask_cmdline, mask_log

SECRET = "Tr0ub4dor"
LEAKS = [
    "rd.iscsi.password={}",
    "rd.iscsi.username={}",
    "netroot=iscsi:me:{}@10.0.0.1::3260::iqn.2020-01.x:y",
    "root=iscsi:me:{}@10.0.0.1::::iqn.x",
    "root=live:https://example.org/os.img?signature={}",
    "systemd.set_credential=passwd.plaintext-password.root:{}",
    'systemd.setenv="A=b {} c"',
    "vendor.anything={}",
    "-- {}",
]
SHOWN = (
    "BOOT_IMAGE=(hd0,gpt2)/vmlinuz-6.1.0 root=UUID=0a ro quiet spec_store_bypass_disable=seccomp iommu.passthrough=1 "
    "spectre_v2_user=prctl,ibpb intel_pstate=passive transparent_hugepage=madvise isolcpus=domain,2-7 idle=poll "
    "cpufreq.default_governor=performance vendor.depth=64 vendor.turbo=off crashkernel=256M@16M kvm-intel.ept=0"
)


@pytest.mark.parametrize("leak", LEAKS)
def test_a_secret_goes_and_the_tuning_stays(leak):
    cmdline = f"{SHOWN} {leak.format(SECRET)}"
    masked = mask_cmdline(cmdline)
    assert masked.startswith(f"{SHOWN} ") and SECRET not in masked and mask_cmdline(masked) == masked
    assert SECRET not in mask_log(f"[ 0.0] Command line: {cmdline}\r\n[ 1.0] unknown: {leak.format(SECRET)}\n")


def test_a_password_of_digits_is_no_setting():
    assert mask_cmdline("rd.iscsi.in.password=1234 rd.luks.key=123456") == "rd.iscsi.in.password=*** rd.luks.key=***"


def test_every_mitigation_parameter_and_our_own_are_shown():
    cmdline = " ".join([*(word for entry in CATALOGUE.values() for word in entry.off), *way_back(600), MARKER])
    assert mask_cmdline(cmdline) == cmdline


@given(st.text('ab=" -,1*', max_size=30))
def test_masking_twice_changes_nothing_more(cmdline):
    assert mask_cmdline(mask_cmdline(cmdline)) == mask_cmdline(cmdline)


def measurements():
    rows = [(config, f"{config}{boot}", "w", 100 + boot) for config in "ab" for boot in range(3)]
    return table(rows, cmdline=f"ro idle=poll vendor.x={SECRET}", host="db1")


def everything_in(folder):
    files = [file for file in Path(folder).rglob("*") if file.is_file()]
    tables = [pd.read_parquet(file).to_csv() for file in files if file.suffix == ".parquet"]
    return "".join([*tables, *(file.read_text("latin-1").replace("\0", "") for file in files)])


@pytest.mark.parametrize("name", ["utf-8.csv", "utf-16.csv", "table.parquet"])
def test_an_import_keeps_it_neither_in_the_runs_nor_in_the_source(name):
    if name.endswith("csv"):
        measurements().to_csv(name, index=False, encoding=name[:-4])
    else:
        measurements().to_parquet(name)
    sb.import_files(name)
    assert SECRET not in everything_in("results") and "idle=poll vendor.x=***" in everything_in("results")
    assert len(list(Path("results").glob("_sources/*"))) == name.endswith("csv")


def test_an_older_store_and_a_frame_are_masked_as_they_are_read(cli):
    parameters = f'{{"command": "PGPASSWORD={SECRET} psql", "env": {{"API_TOKEN": "{SECRET}", "N": 4}}}}'
    for _, rows in measurements().groupby("config"):
        cells = rows.assign(run="20260101T000000Z-00", parameters=parameters).to_dict("records")
        writing.write_run(Store("results"), writing.to_table(cells))
        assert SECRET in everything_in("results")
    assert SECRET not in sb.load().to_csv() and '"N": 4' in sb.load()["parameters"][0]
    assert SECRET not in sb.report(sb.compare(measurements(), "a")).read_text()


def test_a_probe_shows_none_of_it(cli):
    Path("root/proc").mkdir(parents=True)
    Path("root/proc/cmdline").write_text(f"ro rd.iscsi.password={SECRET}\n")
    for flags in ([], ["--json"]):
        assert "ro rd.iscsi.password=***" in cli("probe", "root", *flags).out
