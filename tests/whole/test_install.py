"""Clean installs, outside the checkout."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import ROOT

pytestmark = pytest.mark.slow
UV = [Path(sys.executable).with_name("uv"), "--system-certs", "--quiet"]
NEWEST_PYTHON = ROOT / ".cache" / "newest-python" / "bin" / "python"
AS_A_USER = """
import pathlib, nbformat, nbclient, spectrebench as sb
assert "site-packages" in sb.__file__
measured = sb.run("cdm6", config="patched", quick=True, repeats=1, runtime=0.05)
assert len(measured.query("primary and value > 0")) == 8
result = sb.compare(sb.articles.load("computerbase"), "unpatched")
assert "published figures" in sb.report(result).read_text()
nbclient.NotebookClient(nbformat.read(sb.copy_notebooks("notebooks")[8], as_version=4)).execute()
"""


def call(*command, **options):
    ended = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert ended.returncode == 0, (ended.stdout + ended.stderr)[-6000:]
    return ended.stdout


@pytest.mark.parametrize(
    ("way", "python"),
    [("wheel", sys.executable), ("git", sys.executable), ("wheel", NEWEST_PYTHON)],
    ids=["wheel", "git", "newest Python"],
)
def test_an_installed_package_does_the_whole_job(tmp_path, way, python):
    call(*UV, "venv", "--python", python, "env")
    source = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        call(*UV, "build", "--python", sys.executable, "--out-dir", "dist", ROOT)
        (source,) = Path("dist").glob("*.whl")
    else:  # pip itself installs the package, and uv only what it depends on
        call(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-deps", source)
        source = "spectrebench"
    assert way != "wheel" or source.stat().st_size < 5e6
    call(
        *UV,
        "pip",
        "install",
        "--python",
        "env",
        *(["--only-binary=:all:"] if way == "wheel" else []),
        source,
        "nbclient",
        "ipykernel",
    )
    call("env/bin/python", "-c", AS_A_USER, env=os.environ | {"PATH": f"{tmp_path}/env/bin:{os.environ['PATH']}"})
    assert "cdm6" in call("env/bin/spectrebench", "runs")


def quick_tests_in(folder, *options, user=()):
    environment = {
        "HOME": folder,
        "PATH": f"{folder}/.venv/bin:/usr/bin:/bin:{ROOT}/.cache/bin",
        "SPECTREBENCH_EXAMPLES": "5",
    }
    return call(*user, ".venv/bin/pytest", "-q", "--tb=short", "-m", "not slow", *options, cwd=folder, env=environment)


@contextmanager
def a_clone_with(python, resolution):
    """It lies outside pytest's folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        call("git", "clone", "-q", ROOT, folder)
        call(*UV, "venv", "--python", python, cwd=folder)
        options = ["--python", ".venv", "--link-mode=copy", "--resolution", resolution]
        # Where DuckDB has no wheel, compiling it would take an hour.
        call(*UV, "pip", "install", *options, "--only-binary=duckdb", "-e", ".[test]", cwd=folder)
        yield folder


@pytest.mark.xdist_group("long")  # groups start first, so these two do not end up alone at the end
def test_the_quick_tests_pass_on_the_lowest_versions_as_an_ordinary_user():
    with a_clone_with(sys.executable, "lowest-direct") as folder:
        user = []
        if os.geteuid() == 0:
            call("chown", "-R", "nobody", folder)
            user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
            # It may read, though not write, where root keeps this Python.
            user += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        assert " passed" in quick_tests_in(folder, user=user)


@pytest.mark.xdist_group("long")
def test_the_quick_tests_pass_on_the_newest_python_and_reach_enough_branches():
    """Branches are counted here, since from Python 3.14 on that costs little. Before, it doubles the time."""
    with a_clone_with(NEWEST_PYTHON, "highest") as folder:
        assert " passed" in quick_tests_in(folder, "--cov", "--cov-report=json:coverage.json")
        print(call(".venv/bin/python", "scripts/check_coverage.py", "coverage.json", cwd=folder))
