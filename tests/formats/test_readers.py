"""Each reader, on fixtures of our own: fio, pgbench and hyperfine output, and made-up reports."""

import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES

import spectrebench as sb

REPORTS = sorted(path.name for path in FIXTURES.iterdir() if path.is_file())
MARK = (FIXTURES / "crystaldiskmark-unpatched.txt").read_text()
CLEAN = [["a", "Read", 3590.1e6], ["b", "Read", 3487.9e6]]


def read(content, **options):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    return sb.read("input", **{"config": "any"} | options)


def values(frame):
    return frame.groupby(["workload", "metric"])["value"].sum()


def test_fio_json_sums_ungrouped_jobs():
    jobs = json.loads((FIXTURES / "fio.json").read_text())["jobs"]
    found = values(sb.read(FIXTURES / "fio.json", config="any"))["randrw70-4k-q4t2"]
    reads, writes = (sum(job[side]["bw_bytes"] for job in jobs) for side in ("read", "write"))
    assert (found["read_throughput"], found["throughput"]) == (reads, reads + writes)


def test_fio_text():
    found = values(sb.read(FIXTURES / "fio.txt", config="any"))["randread-4k-q4t1"]
    assert found[["throughput", "iops", "latency_mean"]].tolist() == pytest.approx([227e6, 55500, 70.99e-6], rel=3e-3)


def test_pgbench_with_several_runs():
    found = read((FIXTURES / "pgbench.txt").read_text() * 2).query("primary")
    assert found[["workload", "repeat", "value"]].to_numpy().tolist() == [
        ["pgbench-ro-s1-c16", n, 12826.609118] for n in (0, 1)
    ]


def test_hyperfine_keeps_every_time():
    results = json.loads((FIXTURES / "hyperfine.json").read_text())["results"]
    assert (
        sb.read(FIXTURES / "hyperfine.json", config="any")["value"].tolist()
        == results[0]["times"] + results[1]["times"]
    )


def test_a_best_of_five_is_one_value_and_kdiskmark_has_its_own_megabyte():
    assert read(MARK).query("primary")["value"].tolist() == [3000e6, 600e6, 2000e6, 500e6]
    assert read(MARK.replace("CrystalDiskMark 8.0.4 x64", "KDiskMark (3.0.0)"))["value"][0] == 3000 * 1_024_000


def test_diskspd_sums_threads():
    assert values(sb.read(FIXTURES / "diskspd.xml", config="any"))["randread-4k-q8t2"].to_dict() == {
        "iops": 3000,
        "throughput": 12288000,
    }


def test_phoronix_names_its_own_configs_and_states():
    result = sb.compare(sb.read(FIXTURES / "phoronix.xml", config="ignored"), "off")
    assert result.table.loc[0, "ratio"] == pytest.approx(40 / (49 * 51) ** 0.5)
    assert result.differences["in_config"].tolist() == ["Mitigation: PTI"]


@pytest.mark.parametrize("name", [name for name in REPORTS if name != "scores.csv"])
def test_a_report_is_found_among_other_text_in_any_encoding(name):
    text = (FIXTURES / name).read_text()
    noisy = f"# Results, again\n\nuser@box:~$ ./bench.sh\n```\n{text}\n```\n[12:00] done\n".replace("\n", "\r\n")
    assert values(read(noisy.encode("utf-16"))).equals(values(read(text)))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("fio.json", lambda text: text.replace('"error" : 0', '"error" : 5', 1)),
        ("fio.json", lambda text: "fio: terminating on signal 2\n" + text),
        ("fio.json", lambda text: text[: len(text) // 2]),
        ("fio.txt", lambda text: text.replace("err= 0", "err= 5")),
        ("pgbench.txt", lambda text: text + "pgbench: error: Run was aborted; the above results are incomplete.\n"),
        ("hyperfine.json", lambda text: re.sub(r'("exit_codes": \[\s*)0', r"\g<1>1", text)),
        ("diskspd.xml", lambda text: text.replace("10.00", "3.00")),
        ("phoronix.xml", lambda text: '<!DOCTYPE a [<!ENTITY b "c">]>' + text.replace("Build", "&b;")),
    ],
)
def test_a_failed_or_damaged_run_is_no_result(name, spoil):
    with pytest.raises(sb.SpectrebenchError, match="input"):
        read(spoil((FIXTURES / name).read_text()))


@pytest.mark.parametrize(
    "text",
    [
        "config,workload,value,unit\na,Read,3590.1,MB/s\nb,Read,3487.9,MB/s\n",
        "\ufeffMy results\n\nCONFIG;Workload;Value (MB/s)\na;Read;3.590,1\n;;\nb;Read;3.487,9\n",
        "Test\ta\tb\tDifference\nRead (MB/s)\t3,590.1\t3,487.9\t-2.8%\n",
        'Test,a,b\nRead,"3590,1 MB/s","3,4879 GB/s"\n',
        "| Test | a (MB/s) | b (MB/s) |\n|---|---|---|\n| Read | 3590.1 | 3487.9 |\n",
    ],
)
def test_a_table_as_people_type_it(text):
    assert read(text)[["config", "workload", "value"]].to_numpy().tolist() == [
        [*row[:2], pytest.approx(row[2])] for row in CLEAN
    ]


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_compare_takes_a_workbook_or_parquet_directly(name):
    frame = pd.DataFrame(CLEAN, columns=["Config", "Workload", "Value"]).assign(Unit="B/s")
    frame.to_excel(name, index=False, startrow=2) if name.endswith("xlsx") else frame.to_parquet(name)
    assert sb.compare(name, "a").table.loc[0, "ratio"] == pytest.approx(3487.9 / 3590.1)


@pytest.mark.parametrize(
    ("text", "named", "option", "value"),
    [
        ("test;a\nRead (s);1.234\n", "--decimal", {"decimal": ","}, 1234),
        ("test,a\nRead,5\n", "--higher-is-better", {"higher_is_better": True}, 5),
        ("test,a\nRead,5 KB/s\n", "--unit", {"unit": "KiB/s"}, 5120),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(text, named, option, value, cli):
    with pytest.raises(sb.SpectrebenchError, match=f"{next(iter(option))}=") as refusal:
        read(text)
    Path("table.csv").write_text(text)
    assert "--" not in str(refusal.value) and named in cli("import", "table.csv").err
    assert read(text, **option)["value"].tolist() == [value]


def test_oversized_input_is_refused():
    with Path("huge").open("wb") as stream:
        stream.truncate(2**30)
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(257 * 2**20))
    for name in ("huge", "bomb.xlsx"):
        with pytest.raises(sb.SpectrebenchError, match="256 MiB"):
            sb.read(name, config="any")


@given(st.lists(st.decimals("0.01", "1e7", places=2), min_size=1, max_size=5), st.sampled_from(";\t"), st.booleans())
def test_numbers_survive_any_spelling(numbers, separator, german):
    spelled = (f"{number:,}".translate(str.maketrans(",.", ".,") if german else {}) for number in numbers)
    text = "\n".join(separator.join(row) for row in [("test", "a (s)"), *(("w", number) for number in spelled)])
    assert read(text)["value"].tolist() == [float(number) for number in numbers]


JUNK = ["", "0", "-1", "1e999", "nan", "null", '"x"', "[]", "{}", "9" * 400, "\n", ",", ";", '"', "<", "\0"]
edits = st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(JUNK) | st.text(max_size=4)), min_size=1, max_size=6)


@pytest.mark.parametrize("name", REPORTS)
@given(edits)
def test_fuzzed_input_gives_measurements_or_our_error(name, edits):
    tokens = re.findall(r"[\w.]+|\W", (FIXTURES / name).read_text())
    meaningful = [position for position, token in enumerate(tokens) if token.strip(" ")]
    for position, text in edits:
        tokens[meaningful[position % len(meaningful)]] = text
    try:
        frame = read("".join(tokens))
    except sb.SpectrebenchError as error:
        assert "input" in str(error)
    else:
        assert len(frame) and frame["higher_is_better"].notna().all()


@given(
    st.lists(
        st.sampled_from(
            [
                *JUNK,
                "Vulnerability Meltdown:",
                "Flags:",
                "/vulnerabilities/mds:",
                '{"lscpu":',
                '{"cpu":',
                '"vulnerabilities":',
                "}",
                "BTIHardwarePresent : ",
                "True",
            ]
        )
    )
)
def test_fuzzed_state_gives_a_state_or_our_error(parts):
    Path("state").write_text("".join(parts))
    try:
        assert "vulnerabilities" in sb.probe("state").to_dict()
    except sb.SpectrebenchError as error:
        assert "state" in str(error)


@pytest.mark.parametrize("date", ["2026-01-31", "31/01/2026", "1/31/2026", "31.01.2026", "31 Jan 2026", "46053"])
def test_dates_in_any_spelling(date):
    assert read(f"test,time,a (s)\nw,{date},5\n")["time"].tolist() == [pd.Timestamp("2026-01-31", tz="UTC")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("test,time,a (s)\nw,1/2/2026,5\n", "either number could be the day"),
        ("test,time,a (s)\nw,12.5,5\n", "not a date"),
        ("config,test,value (s)\nPatched,w,5\npatched,w,6\n", "differ only in spelling"),
    ],
)
def test_what_could_be_read_two_ways_names_its_cause(text, cause):
    with pytest.raises(sb.SpectrebenchError, match=cause):
        read(text)


def test_padding_colours_and_sorted_keys_change_nothing():
    text, document = ((FIXTURES / name).read_text() for name in ("fio.txt", "fio.json"))
    assert values(read(text.replace("\n", "\x1b[0m  \n"))).equals(values(read(text)))
    assert values(read(json.dumps(json.loads(document), sort_keys=True))).equals(values(read(document)))


@pytest.mark.parametrize(
    "text",
    [
        "on,off,Unit,Test\n90,100,MB/s,Read\n",
        "config,workload,clients,unit,value\n,,-,,-\noff,Read,1,MB/s,100\non,Read,1,MB/s,90\n",
        "Test,Unit,off,on,Remarks\nSamsung 960,,,,checked\nRead,MB/s,100,90,checked\n",
    ],
    ids=["names last", "dashes for no unit", "a remark beside a section"],
)
def test_a_table_as_people_rearrange_it(text):
    Path("table.csv").write_text(text)
    found = sb.read("table.csv")
    assert dict(zip(found["config"], found["value"], strict=True)) == {"off": 100e6, "on": 90e6}
    assert set(found["workload"]) == {"Read"}


@pytest.mark.parametrize("name", ["redis-benchmark.csv", "hyperfine.csv"])
def test_a_tools_csv_that_went_through_a_spreadsheet(name):
    columns = pd.read_csv(FIXTURES / name, dtype=str).rename(columns=str.upper)
    columns.iloc[:, ::-1].to_csv("saved.csv", index=False, sep=";")
    saved, clean = (
        sb.read(file, config="any")[["workload", "metric", "value"]] for file in ("saved.csv", FIXTURES / name)
    )
    assert saved.equals(clean)
