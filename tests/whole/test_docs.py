"""Every example in the README and the docs is run, or where it needs a server, checked as far as it can be."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer
from support import FIXTURES, ROOT

import spectrebench as sb
from spectrebench._cli.app import make_app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def parses(words):
    assert typer.main.get_command(make_app()).commands[words[0]].make_context(words[0], words[1:]).params


def run_line(line, cli):
    command, _, file = line.partition(" > ")
    words = shlex.split(command, comments=True)
    if words[:1] == ["make"]:
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    elif (
        words[:1] == ["spectrebench"] and "db1" in line
    ):  # the server; test_real_servers.py runs such commands on guests
        parses(words[1:])
    elif words[:1] == ["spectrebench"]:
        ended = cli(*words[1:])
        if "no per-process mitigation switch" in ended.err:
            pytest.skip("this kernel has no per-process switch")
        assert ended.code == 0, ended.err
        if file:
            Path(file.split()[0]).write_text(ended.out)


def run_example(language, code, names, cli):
    if language == "python":
        exec(code, names)
    elif language == "toml":
        Path(file := code.splitlines()[0].removeprefix("# ")).write_text(code)
        assert "configs" not in tomllib.loads(code) or len(sb.experiment(file, dry_run=True).schedule)
    elif language in ("powershell", "bash"):  # these need Windows or reboots, and other tests run their like
        for line in re.findall(r"^spectrebench ([^>#\n]*)", code, re.MULTILINE):
            parses(line.split())
    elif language == "sh":
        for line in code.splitlines():
            run_line(line, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_and_links(page, cli):
    for side in ("patched", "unpatched"):
        shutil.copy(FIXTURES / f"crystaldiskmark-{side}.txt", f"{side}.txt")
    shutil.copy(FIXTURES / "scores.csv", ".")
    for config in ("patched", "unpatched"):
        (runs := Path("study", "xeon", config, "pgbench", "100", "runs")).mkdir(parents=True)
        shutil.copy(FIXTURES / "pgbench.txt", runs / "1.log")
    text, names = page.read_text(), {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        run_example(language, code, names, cli)
    plt.close("all")
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.slow
def test_the_manuals_plan_for_three_servers_runs():
    if sb.probe().process.get("store_bypass") != "thread vulnerable":
        pytest.skip("this kernel has no per-process switch")
    text = re.search(r"# servers.toml\n(.*?)```", (ROOT / "docs/reference/suites.md").read_text(), re.DOTALL)[1]
    assert len(text.splitlines()) < 15
    frame = sb.experiment(tomllib.loads(text) | {"blocks": 1, "quick": True, "repeats": 1, "runtime": 1}).measurements
    assert frame.groupby("suite")["config"].nunique().to_dict() == {"nginx": 2, "pgbench": 2, "redis": 2}
    assert frame.query("primary")["value"].notna().all()


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs/reference/api.md").read_text()
    in_code = re.findall(r"`(?:sb\.)?(?:plots\.|articles\.)?(\w+)[`(]", text)
    assert [name for name in [*sb.__all__, *sb.plots.__all__, *sb.articles.__all__] if name not in in_code] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)\)", (ROOT / "README.md").read_text().partition("## Manual")[2])
    assert sorted(ROOT / name for name in listed) == PAGES[1:]
