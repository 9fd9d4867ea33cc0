"""The project's own files: its tools' versions, and its demo."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from support import ROOT

import spectrebench as sb


def test_every_development_tool_has_a_lowest_and_a_highest_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = project["project"]["optional-dependencies"]
    tools = [text for name, texts in extras.items() if name not in ("jupyter", "tpch") for text in texts]
    for text in [*tools, *project["build-system"]["requires"]]:
        assert {bound.operator for bound in Requirement(text).specifier} == {">=", "<"}, text
    assert "@latest" not in (ROOT / "Makefile").read_text()


def test_the_demo_names_what_is_missing_and_writes_nothing():
    demo = [sys.executable, ROOT / "scripts" / "demo.py", "folder"]
    ended = subprocess.run(demo, capture_output=True, text=True, env=os.environ | {"PATH": ""})
    assert ended.returncode == 1 and not list(Path().iterdir())
    assert all(name in ended.stderr for name in ("fio, from fio", "qemu-system-", "a readable kernel image"))


def test_the_demos_plan_compares_the_matrix_on_a_disk_that_queues():
    plan = tomllib.loads((ROOT / "data" / "demo.toml").read_text())
    assert plan["suites"] == ["cdm6"] and "directory" not in plan  # a RAM disk answers at once, at any depth
    schedule = sb.experiment(ROOT / "data" / "demo.toml", dry_run=True).schedule
    assert schedule.groupby(["config", "cmdline"]).size().to_dict() == {
        ("patched", ""): 3,
        ("unpatched", "mitigations=off"): 3,
    }


def test_no_error_spells_a_command_that_python_cannot_take():
    """`Option` and `Call` spell each for whoever asked. Only a state is saved by a command, on another machine."""
    found = []
    for file in (file for file in (ROOT / "spectrebench").rglob("*.py") if "_cli" not in file.parts):
        for statement in (node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Raise)):
            found += re.findall(r"`spectrebench (?!probe --json|import`)[^`]*`", ast.unparse(statement))
    assert found == []
