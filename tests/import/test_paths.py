"""Files as people name them."""

import re
import shlex
from pathlib import Path

import pytest
from support import FIXTURES

import spectrebench as sb
from spectrebench._import.layout import Layout

PGBENCH = (FIXTURES / "pgbench.txt").read_text()
MARK = (FIXTURES / "crystaldiskmark-patched.txt").read_text()


def folder(names, text=PGBENCH):
    """A file of each name, each with figures of its own."""
    for number, name in enumerate(names):
        (file := Path("runs", name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(re.sub(r"(\d{3}\.\d\d)\d", rf"\g<1>{number}", text))
    return "runs"


def crossed(pattern, others=(1, 2, 3), configs=("before", "after")):
    return [pattern.format(config, other) for config in configs for other in others]


REPEATS = {
    "glued": crossed("{}{}.log"),
    "run": crossed("{}-run{}.txt"),
    "copies": ["before.txt", "after.txt", *crossed("{} ({}).txt", (2, 3))],
    "folders": crossed("run{1}/{0}.txt"),
    "below the config": crossed("new-tests/{}/pgbench-{}.log"),
    "suffixes": crossed("log.{}.{}"),
    "either case": [*crossed("{}_{}.txt", (1, 2)), "BEFORE_3.txt", "AFTER_3.txt"],
}


@pytest.mark.parametrize("names", REPEATS)
def test_numbered_files_are_two_configs_with_repeats_and_the_warning_makes_them_boots(names):
    with pytest.warns(sb.SpectrebenchWarning, match="If each is a boot") as said:
        frame = sb.read(folder(REPEATS[names])).query("primary")
    assert frame.groupby(frame["config"].str.lower()).size().to_dict() == {"after": 3, "before": 3}
    assert frame["config"].nunique() == 2 and frame["parameters"].nunique() == 1
    assert frame[["host", "device", "boot"]].isna().all(axis=None)
    as_boots = sb.read("runs", layout=re.search("pass layout='(.*)'", str(said[0].message))[1])
    row = sb.compare(as_boots, frame["config"].iloc[0]).table.iloc[0]
    assert (row["basis"], row["n_baseline"], row["n_config"]) == ("boots", 3, 3)


@pytest.mark.parametrize(
    "names", [REPEATS["glued"], REPEATS["copies"], REPEATS["folders"], crossed("{}{}.log", configs=("red", "blue"))]
)
def test_the_layout_that_an_import_advises_gives_two_configs(names, cli):
    advice = re.search(r'--layout ("[^"]*"|[\w-]+)', cli("import", folder(names)).err)[0]
    assert cli("import", "runs", *shlex.split(advice)).code == 0
    frame = sb.load().query("primary")
    assert frame.groupby("config").size().tolist() == [3, 3] and frame["host"].isna().all()


def test_a_path_that_says_boot_names_one_and_a_further_number_is_a_repeat():
    names = [f"{name}/{run}.log" for name in crossed("{}/boot{}", (1, 2)) for run in ("run1", "2")]
    frame = sb.read(folder(names)).query("primary")
    assert frame.groupby(["config", "boot", "parameters"]).size().tolist() == [2] * 4


def test_one_config_for_paths_that_name_two_is_refused():
    with pytest.raises(sb.SpectrebenchError, match="would pool them"):
        sb.read(folder(REPEATS["glued"]), config="patched")


@pytest.mark.parametrize("pattern", ["{1} - {0}.txt", "{}/{}.txt", "{1}/{0}.txt"])
@pytest.mark.parametrize("drives", [("Aster 860", "Aster 970"), ("ssd1", "ssd2")], ids=" ".join)
def test_the_rest_of_a_name_is_the_drive(pattern, drives):
    frame = sb.read(folder(crossed(pattern, drives), MARK))
    assert sb.compare(frame, "before").summary["device"].tolist() == list(drives)


def test_files_that_are_named_one_by_one_are_read_by_their_paths_too():
    folder(crossed("{}/{}.txt", ("small", "large")))
    frame = sb.read(["runs/before", "runs/after/small.txt"]).query("primary")
    assert frame["config"].tolist() == ["before", "before", "after"] and frame["parameters"].nunique() == 2


def test_names_that_no_two_configs_share_are_repeats():
    frame = sb.read(folder(["before/monday.txt", "before/tuesday.txt", "after/friday.txt"], MARK))
    assert frame["device"].nunique(dropna=False) == 1


def test_bare_lists_are_one_test_and_a_word_before_a_config_stays_with_it():
    frame = sb.read(folder(crossed("{}{}.txt", configs=("no-pti", "pti")), "101.125\n102.250\n"), unit="s", decimal=".")
    assert set(frame["workload"]) == {"values"} and set(frame["config"]) == {"no-pti", "pti"}


@pytest.mark.parametrize(
    ("layout", "path", "said"),
    [
        ("{config}{boot}.log", "ext4pti12.log", {"config": "ext4pti", "boot": "12"}),
        ("{repeat}{config}.log", "12after.log", {"repeat": "12", "config": "after"}),
        ("{config}{size}.log", "after64k.log", {"config": "after", "size": "64k"}),
    ],
)
def test_two_names_in_a_row_part_at_the_digits(layout, path, said):
    assert Layout.parse(layout).match(path) == said


def test_a_dict_says_which_files_are_on_which_side_whatever_they_are_called():
    folder(["a.log", "before.log", "later/c.log", "later/d.log"])
    runs = sb.read({"old": ["runs/a.log", "runs/before.log"], "new": "runs/later"})
    assert runs.query("primary").groupby("config").size().to_dict() == {"new": 2, "old": 2}
    assert "Files for old: runs/a.log, runs/before.log.\nFiles for new: runs/later/c.log" in runs.attrs["account"]
    with pytest.warns(sb.SpectrebenchWarning, match="One may be the wrong file"):
        sb.read({"old": "runs/a.log", "new": "runs/a.log"})
    for sides, options, message in (
        ({"old": []}, {}, "a file or more"),
        ({"old": "runs"}, {"config": "x"}, "leave out"),
    ):
        with pytest.raises(sb.SpectrebenchError, match=message):
            sb.read(sides, **options)
