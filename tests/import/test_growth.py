"""Each value of a file is stored once, however the file grows and whenever it is imported."""

import itertools
import random
import re
import shutil
from pathlib import Path

import openpyxl
import pytest
from support import FIXTURES

import spectrebench as sb
from spectrebench._import import keys, saving
from spectrebench._import.labelling import with_constant
from spectrebench._store.location import Store
from spectrebench._store.reading import read_files
from spectrebench._store.writing import write_run

PGBENCH = (FIXTURES / "pgbench.txt").read_text()
DESCRIPTION = ["config", "workload", "metric", "parameters", "time", "value", "primary", "commit"]


def figure(rng):
    return f"{rng.uniform(10, 11):.5f}"


def mode(row):
    return "write" if row in (3, 5, 8) else "read"


#: Each shape's header, and its nth row or report.
SHAPES = {
    "long": ("config,workload,value,unit\n", lambda rng, n: f"{'ab'[n % 2]},w{n % 3},{figure(rng)},s\n"),
    "wide": ("Test;off (s);on (s)\n", lambda rng, n: f"w{n % 4};{figure(rng)};{figure(rng)}\n".replace(".", ",")),
    "markdown": ("| test | time (s) |\n|--|--|\n", lambda rng, n: f"| w{n % 2} | {figure(rng)} |\n"),
    "a column starts to vary": (
        "date,config,workload,mode,value,unit\n",
        lambda rng, n: f"2026-01-{n + 1:02},a,w,{mode(n)},{figure(rng)},s\n",
    ),
    "dates become clear": ("date,test,value,unit\n", lambda rng, n: f"{n + 8:02}/03/2026,w,{figure(rng)},s\n"),
    "coarse and dated": (
        "date,test,value,unit\n",
        lambda rng, n: f"2026-02-{n // 2 + 1:02},w{n % 2},{rng.choice('56')},s\n",
    ),
    "pgbench": ("", lambda rng, n: PGBENCH.replace("12826", str(rng.randrange(11111, 99999)))),
    "go": ("", lambda rng, n: f"BenchmarkW{n % 2}-2 \t100\t{figure(rng)} ns/op\n"),
    "time": ("", lambda rng, n: f"real\t0m{figure(rng)}s\nuser\t0m{figure(rng)}s\nsys\t0m0.1s\n"),
}
ROWS = 9


def rows_of(shape, seed):
    rng = random.Random(f"{shape} {seed}")
    return rng, [SHAPES[shape][1](rng, number) for number in range(ROWS)]


def import_rows(shape, rows, store="results", **options):
    Path("log").write_text(SHAPES[shape][0] + "".join(rows))
    return sb.import_files("log", store=store, **{"config": "any"} | options)


def described(store):
    frame = sb.load(store).reindex(columns=DESCRIPTION)
    return sorted(map(str, frame.astype(object).where(frame.notna(), None).to_numpy().tolist()))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", SHAPES)
def test_importing_as_it_grows_stores_what_one_import_at_the_end_does(shape, seed):
    rng, rows = rows_of(shape, seed)
    for end in [*sorted(rng.sample(range(1, ROWS), 3)), ROWS, ROWS]:
        import_rows(shape, rows[:end])
    import_rows(shape, rows, "at once")
    assert described("results") == described("at once")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_log_that_rolls_on_stores_each_value_once_under_the_boot_of_its_first_import(shape):
    rng, rows = rows_of(shape, 0)
    start, new = 0, []
    for boot, end in enumerate((4, 6, 8, 9, 9)):
        new.append(len(import_rows(shape, rows[start:end], boot=str(boot))))
        start = rng.randint(start, end - 2)
    whole, stored = import_rows(shape, rows, "at once"), sb.load()
    assert sorted(stored["value"]) == sorted(whole["value"]) and new[-1] == 0
    assert stored.groupby("boot").size().tolist() == new[:-1]


@pytest.mark.parametrize("shape", ["markdown", "dates become clear", "pgbench", "time"])
def test_the_options_apply_to_the_new_values_alone_and_the_import_says_so(shape):
    _, rows = rows_of(shape, 0)
    first = import_rows(shape, rows[:2], config="unpatched", host="one")
    with pytest.warns(sb.SpectrebenchWarning, match="already imported under unpatched.*options apply only to its"):
        second = import_rows(shape, rows, config="patched", replace=True)
    stored = sb.load().groupby("config")
    assert stored.size().to_dict() == {"unpatched": len(first), "patched": len(second)}
    assert stored["host"].count().to_dict() == {"unpatched": len(first), "patched": 0}


def test_a_log_that_rolls_on_takes_no_date_from_what_is_stored():
    for dates in (("30/03", "01/04", "02/04"), ("01/04", "02/04", "03/04")):
        import_rows("dates become clear", [f"{date}/2026,w,10.{date[:2]}57,s\n" for date in dates])
    assert len(sb.load()) == 4 and sb.load()["time"].count() == 3


def timed(*seconds):
    Path("log").write_text("".join(f"real {one}\nuser 0.10\nsys 0.00\n" for one in seconds))
    return "log"


@pytest.mark.parametrize("anew", [(0.21, 0.25), (0.22, 0.2, 0.21), (0.2, 0.22)], ids=str)
@pytest.mark.parametrize("config", "ab")
def test_a_file_that_was_written_anew_is_new_though_some_figures_are_the_same(anew, config):
    sb.import_files(timed(0.2, 0.21), config="a")
    assert sb.import_files(timed(*anew), config=config).query("primary")["value"].tolist() == list(anew)
    assert sb.import_files("log", config=config).empty


def test_a_coarse_log_that_grows_adds_its_equal_values():
    for count in (1, 2, 2, 4):
        sb.import_files(timed(*[0.2] * count), config="a")
    assert sb.load()["primary"].sum() == 4


def test_rows_that_are_added_at_the_top_of_a_workbook_are_the_new_ones():
    for boot, values in enumerate(([10.123, 10.456], [10.789, 10.123, 10.456])):
        book = openpyxl.Workbook()
        for row in [("test", "time (s)"), *(("w", value) for value in values)]:
            book.active.append(row)
        book.save("log.xlsx")
        sb.import_files("log.xlsx", config="a", boot=str(boot))
    assert sb.load().sort_values("value")["boot"].tolist() == ["0", "0", "1"]


def test_a_table_that_grows_long_enough_to_be_read_by_column_is_still_known():
    rows = [f"w{row % 7},{row + 0.5},s\n" for row in range(30_000)]
    for boot, some in enumerate((rows[:100], rows[50:])):
        Path("log.csv").write_text("test,value,unit\n" + "".join(some))
        sb.import_files("log.csv", config="a", boot=str(boot))
    assert sb.load().groupby("boot").size().tolist() == [100, 29_900]


def test_old_values_are_known_in_another_unit_and_replace_corrects_that_unit():
    for config, unit, text in (("a", "ms", "1.25\n1.5\n"), ("b", "s", "1.25\n1.5\n1.75\n")):
        Path("log").write_text(text)
        sb.import_files("log", config=config, unit=unit)
    assert sorted(sb.load()["value"]) == [0.00125, 0.0015, 1.75]
    for unit, text in (("ms", "2.25\n"), ("s", "2.25\n2.5\n")):
        Path("other").write_text(text)
        sb.import_files("other", config="a", unit=unit, store="corrected", replace=True)
    assert sorted(sb.load("corrected")["value"]) == [2.25, 2.5]


def test_a_log_is_known_after_it_has_moved_and_by_the_name_that_earlier_releases_gave_it():
    _, rows = rows_of("pgbench", 0)
    import_rows("pgbench", rows[:2], config="a")
    (kept,) = Path("results/_sources").iterdir()
    (run,) = Path("results").glob("*.parquet")
    old_name = re.sub(r"-\w{16}-1-", "-", kept.name)
    kept.rename(kept.with_name(old_name))
    write_run(Store("results"), with_constant(read_files(Store("results"), [run.name]), "raw", f"_sources/{old_name}"))
    assert import_rows("pgbench", rows[1:3], config="b")["primary"].sum() == 1
    Path("moved").write_text("".join(rows[1:5]))
    assert sb.import_files("moved", config="c")["primary"].sum() == 2


@pytest.mark.parametrize(
    ("text", "boots"), [(PGBENCH, 1), ("real 0.20\nuser 0.10\nsys 0.00\n", 3)], ids=["fine", "coarse"]
)
def test_files_with_the_same_bytes_are_one_boot_unless_they_are_too_coarse_to_tell(text, boots):
    Path("runs").mkdir()
    for boot in range(3):
        Path(f"runs/{boot}.txt").write_text(text)
    for replace in (False, False, True):
        sb.import_files("runs", config="a", layout="{boot}.txt", replace=replace)
        assert sb.load()["primary"].sum() == sb.load()["boot"].nunique() == boots


def write_values(name, values):
    Path(name).write_text("config,workload,value,unit\n" + "".join(f"a,w,{value},s\n" for value in values))
    return name


@pytest.mark.parametrize("seed", range(6))
def test_replace_removes_only_the_values_that_the_new_ones_replace(seed):
    rng = random.Random(seed)
    files = {f"{name}.csv": [number + 10.5, *rng.choices(range(1, 4), k=2)] for number, name in enumerate("xyz")}
    sb.import_files([write_values(name, values) for name, values in files.items()])
    for _ in range(2):
        name = rng.choice(list(files))
        files[name][rng.randint(1, 2)] = rng.randint(1, 6)
        try:
            sb.import_files(
                write_values(rng.choice([name, "corrected.csv"]) if seed % 2 else name, files[name]), replace=True
            )
        except sb.SpectrebenchError as error:
            assert "which of the imported files" in str(error)
            sb.import_files(write_values(name, files[name]), replace=True)
        assert sorted(sb.load()["value"]) == sorted(value for values in files.values() for value in values)


def test_a_second_correction_finds_the_values_that_the_first_left():
    sb.import_files([write_values("one.csv", [1, 2, 3]), write_values("two.csv", [7, 8])])
    for values in ([1, 2, 4], [5, 2, 4]):
        sb.import_files(write_values("corrected.csv", values), replace=True)
    assert sorted(sb.load()["value"]) == [2, 4, 5, 7, 8]


def test_equal_coarse_files_that_are_imported_together_all_count():
    sb.import_files([write_values(name, [5]) for name in ("one.csv", "two.csv")])
    assert sb.load()["value"].tolist() == [5, 5]


def test_replace_asks_where_nothing_shows_which_file_is_corrected():
    sb.import_files([write_values("one.csv", [1]), write_values("two.csv", [2])])
    with pytest.raises(sb.SpectrebenchError, match="which of the imported files it corrects"):
        sb.import_files(write_values("three.csv", [3]), replace=True)
    assert sorted(sb.load()["value"]) == [1, 2]


@pytest.mark.parametrize("other", ["log", "copy"])
@pytest.mark.parametrize("shape", ["wide", "coarse and dated", "pgbench"])
def test_two_imports_that_cannot_see_each_other_store_a_file_once(shape, other, monkeypatch):
    _, rows = rows_of(shape, 0)
    import_rows(shape, rows, "alone")
    shutil.copy("log", "copy")
    write = saving.write

    def write_after_the_other(*arguments):
        monkeypatch.setattr(saving, "write", write)
        sb.import_files(other, config="any")
        return write(*arguments)

    monkeypatch.setattr(saving, "write", write_after_the_other)
    days = itertools.count(10)
    monkeypatch.setattr(keys, "run_id", lambda _, tag: f"202601{next(days)}T000000Z-{tag}")
    sb.import_files("log", config="any")
    assert described("results") == described("alone")
