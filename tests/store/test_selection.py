from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import spectrebench as sb
from spectrebench._model.errors import InputError
from spectrebench._store import writing
from spectrebench._store.loading import delete_run
from spectrebench._store.location import Store
from spectrebench._store.selection import Selection
from spectrebench._store.transaction import parquet_files

ROWS = pd.DataFrame(
    {
        "time": pd.to_datetime(["2026-01-01", "2026-01-02", "2026-01-03"], utc=True),
        "host": ["DB 1", "db-1", "web"],
        "config": ["on", "off", "on"],
        "suite": ["s", "s", "t"],
        "value": [0.0, 1, 2],
    }
)


def put(tag="00", day="01", **row):
    name, data = writing.encode_run(writing.to_table([{"run": f"202601{day}T000000Z-{tag}", **row}]))
    Store("results").write(name, data)
    return name


@pytest.mark.parametrize(
    ("choice", "values"),
    [
        ({}, [0, 1, 2]),
        ({"host": "DB 1"}, [0]),
        ({"host": ["db-1", "web"], "config": "on"}, [2]),
        ({"suite": "s"}, [0, 1]),
        ({"since": "2026-01-02"}, [1, 2]),
        ({"until": "2026-01-02"}, [0]),
        ({"since": "2026-01-02T01:00+01:00", "until": "2026-01-03"}, [1]),
    ],
)
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_store_and_a_frame_give_the_same_choice(choice, values, is_renamed):
    for number, row in enumerate(ROWS.to_dict("records")):
        name = put(day=f"0{number + 1}", **row)
        if is_renamed:
            Path("results", name).rename(f"results/mine-{number}.parquet")
    assert sb.load(**choice)["value"].tolist() == Selection.of(**choice).of_rows(ROWS)["value"].tolist() == values


def test_files_outside_the_dates_are_not_opened():
    for day in ("01", "03"):
        Path("results", put(day=day)).write_bytes(b"damaged")
    put(day="02", value=1)
    assert sb.load(since="2026-01-02", until="2026-01-03")["value"].tolist() == [1]
    assert sb.load(until="2026-01-01").empty


def test_rows_with_no_time_are_kept_only_on_request():
    frame, since = ROWS.assign(time=["2026-01-01", None, "2026-01-03"]), Selection.of(since="2026-01-02")
    assert since.of_rows(frame)["value"].tolist() == [2]
    assert replace(since, keeps_undated=True).of_rows(frame)["value"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("choice", "frame", "problem"),
    [
        ({"config": ["on", "of"]}, ROWS, "no config of among.*Choose from: on.*off"),
        ({"host": "db1"}, ROWS.drop(columns="host"), "no host db1.*has none"),
        ({"since": "2026-01-01"}, ROWS.drop(columns="time"), "have no times"),
        ({"until": "2026-01-01"}, ROWS.assign(time=None), "have no times"),
        ({"since": "01/02/2026"}, ROWS, "^since is '01/02/2026'"),
        ({"until": "yesterday"}, ROWS, "^until is"),
    ],
)
def test_a_choice_that_cannot_be_made_says_why(choice, frame, problem):
    with pytest.raises(InputError, match=problem):
        Selection.of(**choice).of_rows(frame)


def test_an_empty_folder_is_an_empty_store_and_a_missing_one_is_an_error():
    with pytest.raises(sb.SpectrebenchError, match="no store at results"):
        sb.load()
    Path("results").mkdir()
    assert sb.load().empty


def test_a_source_file_goes_with_the_last_run_that_came_from_it():
    store = Store("results")
    for name in ("_sources/shared", "_sources/own", "_sources/mine/notes", "_raw/20260101T000000Z-00/out"):
        store.write(name, b"x")
    raws = ["_sources/shared", "_sources/shared", "_sources/own", "_sources/mine/notes", None]
    files = [put(str(number) * 16, raw=raw) for number, raw in enumerate(raws)] + [put(raw="_sources/own")]

    def left_after(file):
        delete_run(store, file)
        assert file not in parquet_files(store)
        return sorted(path.name for path in Path("results").glob("_*/**/*") if path.is_file())

    assert left_after(files[0]) == ["notes", "out", "own", "shared"]
    assert left_after(files[1]) == ["notes", "out", "own"]
    assert left_after(files[2]) == left_after(files[3]) == left_after(files[4]) == ["notes", "out"]
    assert left_after(files[5]) == ["notes"]


def test_a_file_under_a_name_of_the_users_can_be_deleted():
    store = Store("results")
    Path("results", put()).rename("results/mine.parquet")
    delete_run(store, "mine.parquet")
    assert parquet_files(store) == []


def test_beside_a_damaged_import_every_source_stays():
    store = Store("results")
    store.write("_sources/a", b"x")
    store.write(put("1" * 16), b"damaged")
    delete_run(store, put("0" * 16, raw="_sources/a"))
    assert store.read("_sources/a") == b"x" and len(parquet_files(store)) == 1
