"""What an import adds to a store, and what it keeps out."""

import itertools
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, commands, table

import spectrebench as sb
from spectrebench._import import duplicates

MARK = FIXTURES / "crystaldiskmark-patched.txt"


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


def test_equal_values_from_another_host_or_boot_are_no_duplicates():
    for labels in ({"host": "one", "boot": "1"}, {"host": "two", "boot": "1"}, {"host": "two", "boot": "2"}):
        Path("table.csv").write_text(
            f"host,boot,config,workload,value,unit\n{labels['host']},{labels['boot']},a,w,1,s\n"
        )
        sb.import_files("table.csv")
    assert len(sb.load()) == 3


@given(st.lists(st.tuples(st.sampled_from("hi"), st.sampled_from("123"), st.integers(1, 3)), min_size=1, max_size=12))
def test_a_file_and_its_import_compare_alike(tmp_path_factory, cells):
    folder = tmp_path_factory.mktemp("import")
    rows = [
        (host, config, config + boot, "w", value + (config == "b")) for host, boot, value in cells for config in "ab"
    ]
    table(rows, "host config boot workload value").to_csv(folder / "table.csv", index=False)
    sb.import_files(folder / "table.csv", store=folder / "store")
    direct, imported = (sb.compare(folder / name, "a").table for name in ("table.csv", "store"))
    pd.testing.assert_frame_equal(direct.drop(columns="origin"), imported.drop(columns="origin"))


def test_a_folder_laid_out_as_vondras_imports_in_one_command(cli):
    for number, (host, config, scale) in enumerate(itertools.product("xy", "ab", (100, 1000))):
        (runs := Path("study", host, config, "pgbench", str(scale), "runs")).mkdir(parents=True)
        log = (FIXTURES / "pgbench.txt").read_text().replace("tps = 12", f"tps = {number + 1}2")
        (runs / "1.log").write_text(re.sub(r"scaling factor: \d+", f"scaling factor: {scale}", log))
    refused = cli("import", "study")
    assert refused.code == 2 and "--layout" in refused.err
    assert cli("import", "study", "--layout", "{host}/{config}/pgbench/*/runs/*.log").code == 0
    assert sb.compare("results", "a").summary["host"].tolist() == ["x", "y"]


@pytest.mark.parametrize("name", ["~$book.xlsx", "x" * 300])
def test_an_odd_path_is_one_line_of_error(cli, name):
    ended = cli("import", name, "--config", "a")
    assert (ended.code, ended.err.count("\n")) == (2, 1)


def write(text, name="table.csv"):
    Path(name).write_text(text)
    return name


def numbered(tests):
    return write("test,a (s)\n" + "".join(f"w{number},{number + 1}\n" for number in tests))


def nightly(days, name="log.csv", **changed):
    rows = (f"2026-03-{day:02},a,w,{changed.get(f'day{day}', 100 + day % 2)},s\n" for day in days)
    return write("time,config,workload,value,unit\n" + "".join(rows), name)


def values():
    return sorted(sb.load().query("primary")["value"])


def test_a_file_of_the_same_name_deletes_nothing():
    sb.import_files(numbered(range(10)))
    assert len(sb.import_files(numbered(range(4, 14)))) == 4 and values() == list(range(1, 15))


@pytest.mark.parametrize("at_once", [False, True])
def test_a_rolling_log_counts_each_night_once(at_once):
    logs = [nightly(range(1, 8), "one.csv"), nightly(range(4, 12), "two.csv")]
    for some in [logs] if at_once else logs:
        sb.import_files(some)
    assert sorted(sb.load()["time"].dt.day) == list(range(1, 12))


def test_a_rolling_log_of_a_tool_counts_each_report_once():
    log = (FIXTURES / "pgbench.txt").read_text()
    for rates in (("11111", "22222"), ("22222", "33333")):
        sb.import_files(write("".join(log.replace("12826", rate) for rate in rates), "log"), config="a")
    assert list(map(int, values())) == [11111, 22222, 33333] and set(sb.load().groupby("metric").size()) == {3}


def test_reports_without_a_time_are_further_repeats_of_their_boot():
    for rate in ("11111", "22222"):
        sb.import_files(
            write((FIXTURES / "pgbench.txt").read_text().replace("12826", rate), "log"), config="a", boot="1"
        )
    assert len(values()) == 2


@pytest.mark.parametrize(
    ("first", "second", "replaced"),
    [
        ("test,a (s),b (s)\nw,100,120\nx,5,6\n", "test,a (s),b (s)\nw,110,120\nx,5,6\n", [5, 6, 110, 120]),
        ("test,a (s)\nw,1\nx,2\ny,3\n", "test,a (s)\nw,4\nx,5\n", [3, 4, 5]),
        ("test,a (s)\nw,1\nw,2\nw,99\n", "test,a (s)\nw,1\nw,2\n", [1, 2]),
        ("boot,config,test,value (s)\n1,a,w,1\n2,a,w,2\n", "boot,config,test,value (s)\n2,a,w,3\n", [1, 3]),
    ],
    ids=["one value", "every value", "a row less", "one boot"],
)
def test_another_value_stops_the_import_until_it_is_to_replace(cli, first, second, replaced):
    sb.import_files(write(first))
    before = values()
    refused = cli("import", write(second))
    assert refused.code == 2 and "--replace" in refused.err and values() == before
    assert "Replaced" in cli("import", "table.csv", "--replace").err and values() == replaced
    assert sb.import_files("table.csv").empty
    sb.import_files(write(first), replace=True)
    assert values() == before


def test_a_changed_table_is_told_under_another_name_too_and_a_boot_keeps_both():
    sb.import_files(write("test,a (s)\nw,1\n"))
    with pytest.raises(sb.SpectrebenchError, match=r"v2\.csv gives 2 for w under a, where the stored run .* has 1\."):
        sb.import_files(write("test,a (s)\nw,2\n", "v2.csv"))
    sb.import_files("v2.csv", boot="2")
    assert values() == [1, 2]


def test_two_files_that_contradict_each_other_are_refused():
    with pytest.raises(sb.SpectrebenchError, match=r"two\.csv gives 7 for w under a \(2026-03-02 00:00\), where one"):
        sb.import_files([nightly([1, 2], "one.csv"), nightly([2], "two.csv", day2=7)], replace=True)


def test_a_folder_of_repeats_can_grow_and_a_correction_touches_only_its_own_file():
    Path("runs").mkdir()
    for number, value in enumerate((5, 5, 6)):
        write(f"test,a (s)\nw,{value}\n", f"runs/{number}.csv")
        sb.import_files("runs")
    assert values() == [5, 5, 6]
    sb.import_files(write("test,a (s)\nw,7\n", "runs/2.csv"), replace=True)
    assert values() == [5, 5, 7]


def test_repeats_that_are_numbered_on_are_added():
    for repeat in (1, 2):
        sb.import_files(write(f"config,workload,repeat,value,unit\na,w,{repeat},5,s\n"))
    assert values() == [5, 5]


def test_replace_changes_the_labels_of_a_file_that_is_stored():
    sb.import_files(MARK, config="a")
    sb.import_files(MARK, config="a", host="db1", replace=True)
    assert sb.load()["host"].tolist() == ["db1"] * 12


def test_an_export_of_a_store_adds_nothing_to_it():
    sb.run(commands(2, w="true"), config="a").to_parquet("export.parquet")
    assert sb.import_files("export.parquet").empty


def test_alike_hosts_are_not_held_against_each_other(monkeypatch):
    rows = "".join(
        f"h{host},{config},w{test},{test + 1},s\n" for host in range(30) for config in "ab" for test in range(3)
    )
    monkeypatch.setattr(duplicates, "Value", None)
    assert len(sb.import_files(write(f"host,config,workload,value,unit\n{rows}"))) == 180


def test_runs_of_other_configs_and_hosts_are_not_opened():
    sb.import_files(write("host,config,workload,value,unit\nx,a,w,1,s\ny,b,w,1,s\n"))
    for file in Path("results").glob("*.parquet"):
        file.write_bytes(b"damaged")
    assert len(sb.import_files(write("host,config,workload,value,unit\nx,b,w,2,s\n"))) == 1


@settings(max_examples=10)
@given(st.lists(st.sets(st.integers(1, 6), min_size=1), min_size=2, max_size=3))
def test_any_order_of_overlapping_logs_stores_their_union(tmp_path_factory, logs):
    store = tmp_path_factory.mktemp("store")
    for days in logs:
        sb.import_files(nightly(sorted(days)), store=store)
    assert sorted(sb.load(store)["time"].dt.day) == sorted(set().union(*logs))
