"""Tables and folders as people really keep them, each with its right answer."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import FIXTURES

import spectrebench as sb

CASES = tomllib.loads((FIXTURES / "cases" / "cases.toml").read_text("utf-8"))


def check_commands(case, cli):
    *first, last = (shlex.split(command.replace("{store}", "_store")) for command in case["run"])
    assert all(cli(*command).code == 0 for command in first)
    ended = cli(*last)
    said = ended.out + ended.err
    assert ended.code == case["exit"], said
    assert all(re.search(words, said, re.I) for words in case.get("says", [])), said
    assert not any(re.search(words, said, re.I) for words in case.get("not_says", [])), said


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_its_answer(name, cli):
    case = CASES[name]
    shutil.copytree(FIXTURES / "cases" / name, ".", dirs_exist_ok=True)
    if "probe" in case:
        found = sb.probe(Path(case["probe"])).vulnerabilities
        assert {key: found[key].status for key in case["statuses"]} == case["statuses"]
        return
    if "run" in case:
        check_commands(case, cli)
        return
    said = ""
    for number, arguments in enumerate(case["imports"], 1):
        if Path(str(number)).is_dir():
            shutil.copytree(str(number), ".", dirs_exist_ok=True)
        ended = cli("import", *shlex.split(arguments), "--store", "../" + Path.cwd().name + "-store")
        store = Path(f"{Path.cwd()}-store")
        if ended.code == 2 and "refused" in case:
            assert re.match(f"Error: .*({case['refused']})", ended.err) and not store.exists()
            return
        assert ended.code == 0, ended.err
        said += ended.err
    assert "refused" not in case
    check_stored(case, sb.load(store), said)


def check_stored(case, frame, said):
    if "count" in case:
        assert frame["primary"].sum() == case["count"]
    if "baseline" in case:
        result = sb.compare(frame, case["baseline"])
        changes = sorted(100 * (result.table.query("primary")["ratio"] - 1))
        said += " ".join(result.warnings)
        if "includes" in case:
            assert all(np.isclose(changes, change, atol=0.2).any() for change in case["includes"])
        else:
            assert changes == pytest.approx(sorted(case["changes"]), abs=0.2)
    assert all(np.isclose(frame["value"], value, rtol=0.004).any() for value in case.get("values", []))
    names = {*frame["workload"], *frame["device"].dropna()}
    assert all(any(part in name for name in names) for part in case.get("names", []))
    assert not set(case.get("not_names", [])) & names
    assert re.search(case.get("warns", ""), said)


def test_the_layout_that_the_hint_gives_keeps_the_two_drives_apart():
    runs = sb.read(FIXTURES / "cases/layout-hint-for-drive-and-state/runs", layout="{name} - {config}.txt")
    ratios = sb.compare(runs, "unpatched").table.query("primary")["ratio"]
    assert sorted(ratios) == pytest.approx([48 / 60, 36 / 40, 3366 / 3400, 1])
