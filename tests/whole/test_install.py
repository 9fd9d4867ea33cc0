"""Clean installs, outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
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
nbclient.NotebookClient(nbformat.read(sb.copy_notebooks("notebooks")[-1], as_version=4)).execute()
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


def python_3_13():
    found = [
        *Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.13*/bin/python"),
        shutil.which("python3.13"),
    ]
    return found[0] or pytest.skip("Python 3.13 is not installed")


@pytest.mark.xdist_group("long")  # groups start first, so these do not end up alone at the end
@pytest.mark.parametrize("variant", ["lowest versions", "3.13 as an ordinary user"])
def test_the_quick_tests_pass_on(variant):
    lowest = variant == "lowest versions"
    with tempfile.TemporaryDirectory() as folder:
        call("git", "clone", "-q", ROOT, folder)
        call(*UV, "venv", "--python", sys.executable if lowest else python_3_13(), cwd=folder)
        resolution = "lowest-direct" if lowest else "highest"
        call(
            *UV,
            "pip",
            "install",
            "--python",
            ".venv",
            "--link-mode=copy",
            "--resolution",
            resolution,
            "-e",
            ".[test]",
            cwd=folder,
        )
        user = []
        if not lowest and os.geteuid() == 0:
            call("chown", "-R", "nobody", folder)
            # It may read, though not write, where root keeps this Python.
            user = [
                "setpriv",
                "--reuid=nobody",
                "--regid=nogroup",
                "--clear-groups",
                "--inh-caps=+dac_read_search",
                "--ambient-caps=+dac_read_search",
            ]
        environment = {
            "HOME": folder,
            "PATH": f"{folder}/.venv/bin:/usr/bin:/bin:{ROOT}/.cache/bin",
            "SPECTREBENCH_EXAMPLES": "5",
        }
        assert " passed" in call(
            *user, ".venv/bin/pytest", "-q", "--tb=short", "-m", "not slow", cwd=folder, env=environment
        )
