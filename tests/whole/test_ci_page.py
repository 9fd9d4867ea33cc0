"""The scripts of docs/guides/ci.md, run by a real shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from support import ROOT

import spectrebench as sb

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def files_of_the_page(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for text, name in re.findall(
        r"```\w+\n((?:#!/bin/sh\n)?# (\S+).*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.DOTALL
    ):
        Path(name).write_text(text)


def test_a_pull_request():
    Path("bench").write_text("#!/bin/sh\nsleep 0.05\n")
    commit = "git init -q && chmod +x bench && git add . && git -c user.name=a -c user.email=a@localhost commit -qm a"
    subprocess.run(commit, shell=True, check=True)
    for seconds, code in (("0.5", 1), ("0.005", 0)):
        Path("bench").write_text(f"#!/bin/sh\nsleep {seconds}\n")
        assert subprocess.run(["sh", "pull-request.sh", "HEAD", f"summary{code}.md"]).returncode == code
    assert re.search(r"\| bench \|.* slower", Path("summary1.md").read_text())


def test_a_nightly_job():
    workloads = [{"name": "bench", "command": f"cat {Path.cwd()}/figure", "pattern": "(.+)", "unit": "ms"}]
    Path("own.toml").write_text(tomli_w.dumps({"tool": "command", "repeats": 1, "workloads": workloads}))

    def night(figure):
        Path("figure").write_text(figure)
        return subprocess.run(["sh", "nightly.sh", "summary.md", "own.toml"]).returncode

    assert night("100") == 2
    first = sb.load().drop(columns=["run", "raw"])
    earlier = [
        first.assign(time=first["time"] - pd.Timedelta(days=days), value=first["value"] * (1 + days % 3 / 100))
        for days in range(1, 15)
    ]
    pd.concat(earlier).to_parquet("earlier.parquet")
    sb.import_files("earlier.parquet")
    assert night("101") == 0 and "    The nightly gate passes" in Path("summary.md").read_text()
    assert night("900") == 1 and Path("history.png").exists()
