"""The store, and imports into it."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, ONE_READ, commands

import spectrebench as sb
from spectrebench._model.schema import SCHEMA
from spectrebench._store import writing
from spectrebench._store.location import Store

MARK = FIXTURES / "crystaldiskmark-patched.txt"


def test_plain_pandas_opens_a_mixed_store_with_no_column_lost():
    sb.import_files(FIXTURES / "scores.csv", host="a laptop")
    sb.run(ONE_READ, config="patched")
    sb.run(commands(nothing="true"), config="patched", host="another")
    plain = pd.read_parquet("results")
    assert list(plain.columns) == SCHEMA.names
    assert plain["host"].nunique() == 3 and plain["vulnerabilities"].notna().any()
    assert plain["value"].tolist() == sb.load()["value"].tolist()


def test_hundreds_of_runs_load_whole_and_in_order():
    rows = [{"run": f"20260101T000000Z-{n:04x}", "config": f"c{n % 7}", "cmdline": f"n={n}"} for n in range(250)]
    for row in rows:
        writing.write_run(Store("results"), writing.to_table([row]))
    assert sb.load()[list(rows[0])].to_dict("records") == rows


def test_a_store_of_format_1_opens_whole():
    store = FIXTURES / "store-format-1"
    frame = sb.load(store)
    plain = pa.concat_tables(pq.read_table(file) for file in sorted(store.glob("*.parquet"))).to_pandas()
    assert frame[plain.columns].to_csv() == plain.to_csv()
    assert (len(frame), len(sb.list_runs(store))) == (28, 6)
    assert all((store / raw).is_file() for raw in frame["raw"])
    assert set(sb.compare(store, "off").summary["basis"]) == {"blocks", "single"}


@given(st.text(min_size=1), st.text(min_size=1), st.floats(allow_nan=False))
def test_any_name_and_value_survive(config, host, value):
    shutil.rmtree("results", ignore_errors=True)
    row = {"run": "20260101T000000Z-00", "config": config, "host": host, "value": value}
    writing.write_run(Store("results"), writing.to_table([row]))
    assert sb.load(config=config, host=host)[list(row)].to_dict("records") == [row]


def test_filters_do_not_open_other_files():
    sb.import_files(MARK, config="kept", host="one")
    sb.import_files(FIXTURES / "fio.json", config="spoilt", host="two")
    next(Path("results").glob("*spoilt*")).write_bytes(b"")
    assert len(sb.load(config="kept")) == len(sb.load(host=["one"], until="2200-01-01")) == 12
    assert sb.load(since="2200-01-01").empty and sb.load(suite="absent").empty


def test_a_damaged_file_is_named_and_can_be_removed(cli):
    sb.import_files(MARK, config="good")
    run = sb.import_files(FIXTURES / "fio.json", config="bad")["run"][0]
    assert run in cli("runs").out
    file = next(Path("results").glob(f"{run}*"))
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(sb.SpectrebenchError, match=f"{file.name}.*damaged"):
        sb.load()
    assert cli("remove", run).code == 0
    assert sb.list_runs()["config"].tolist() == ["good"]
    assert not Path("results/_raw", run).exists()


def test_a_newer_format_is_named():
    sb.import_files(MARK, config="any")
    (file,) = Path("results").glob("*.parquet")
    pd.read_parquet(file).assign(format_version=2).to_parquet(file)
    with pytest.raises(sb.SpectrebenchError, match=f"{file.name}.*format 2.*Upgrade"):
        sb.load()


def test_the_same_content_never_doubles_the_evidence():
    Path("copy.txt").write_text(f"$ type result.txt\n{MARK.read_text()}", "utf-16")
    assert len(sb.import_files(MARK, config="a")) == 12
    with pytest.warns(sb.SpectrebenchWarning, match="already imported"):
        assert sb.import_files(["copy.txt", MARK], config="a", boot="another").empty
    with pytest.warns(sb.SpectrebenchWarning, match="both a and b"):
        assert len(sb.import_files(MARK, config="b")) == 12
    assert sb.load()["boot"].isna().all()


def test_a_log_that_has_grown_adds_only_what_is_new():
    log = (FIXTURES / "pgbench.txt").read_text()
    for text in (log, log + log.replace("12826", "12000")):
        Path("log").write_text(text)
        sb.import_files("log", config="a")
    assert sorted(sb.load().query("primary")["value"].astype(int)) == [12000, 12826]


def test_a_bad_file_leaves_the_store_as_it_was(cli):
    Path("folder").mkdir()
    shutil.copy(MARK, "folder")
    Path("folder/cut.json").write_text((FIXTURES / "fio.json").read_text()[:2000])
    ended = cli("import", "folder", "--config", "a")
    assert ended.code == 2 and "cut.json" in ended.err
    assert not Path("results").exists()
    Path("folder/cut.json").rename("cut.json")
    Path("folder/notes.txt").write_text("remember the milk")
    ended = cli("import", "folder", "--config", "a")
    assert ended.code == 0 and "Skipped 1 file as not results: notes.txt" in ended.err


def test_an_import_keeps_its_source_its_state_and_its_own_columns():
    Path("table.csv").write_text("config,workload,value,unit,pti\na,w,1,s,0\nb,w,2,s,1\n")
    sb.import_files("table.csv", system="/sys/devices/system/cpu/vulnerabilities/meltdown:Vulnerable\n")
    frame = sb.load()
    assert Path("results", frame["raw"][0]).read_text() == Path("table.csv").read_text()
    assert "Vulnerable" in frame["vulnerabilities"][0]
    assert sb.compare(frame, "a").effects()["ratio"].tolist() == pytest.approx([0.5, 0.5])
