"""Windows' own Python and fio, under Wine. That proves the plumbing, and nothing about the mitigations."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import FIXTURES, ROOT, processes_in, started, wait_for

import spectrebench as sb

WINE = ROOT / ".cache" / "wine"
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wine")]


@pytest.fixture(autouse=True)
def on_a_drive_of_windows(monkeypatch):
    with tempfile.TemporaryDirectory(dir=WINE / "work", prefix="größe ") as folder:
        monkeypatch.chdir(folder)
        yield


def python(*arguments):
    ended = subprocess.run([WINE / "winpy", *arguments], input="", capture_output=True, text=True, errors="replace")
    return ended.returncode, ended.stdout + ended.stderr


def test_results_are_imported_compared_and_reported():
    for side in ("patched", "unpatched"):
        Path("runs", side).mkdir(parents=True)
        shutil.copy(FIXTURES / f"crystaldiskmark-{side}.txt", f"runs/{side}/1.txt")
        assert python("-m", "spectrebench", "import", rf"runs\{side}\*.txt", "--config", side)[0] == 0
    script = (
        "import spectrebench as sb\n"
        r"frame = sb.read('runs', layout=r'{config}\*.txt')"
        "\nassert len(frame) == len(sb.load())\n"
        "result = sb.compare('results', 'unpatched')\n"
        "with open('printed.txt', 'w', encoding='cp1252') as file: print(result, file=file)\n"
        "sb.report(result, chart='chart.png')"
    )
    code, output = python("-c", script)
    assert code == 0, output
    assert Path("printed.txt").read_text("cp1252").strip() == repr(sb.compare("results", "unpatched"))
    assert ">storage<" in Path("report.html").read_text() and Path("chart.png").stat().st_size > 10_000


def test_a_run_has_the_names_that_it_has_on_linux():
    code, output = python("-m", "spectrebench", "run", "cdm6", "--quick", "--repeats", "1", "--config", "a")
    assert code == 0, output
    frame = sb.load()
    linux = sb.run("cdm6", config="a", quick=True, repeats=1, runtime=0.05, directory="/dev/shm", store="linux")
    assert set(frame["workload"]) == set(linux["workload"]) and frame.query("primary")["value"].gt(0).all()
    assert (
        set(frame["engine"]) == {"windowsaio"} and frame["emulated"].all() and "cpu_per_op" not in set(frame["metric"])
    )
    assert frame["switches"].str.contains(f'"smt": "{"on" if sb.probe().smt else "off"}"').all()
    assert frame["kernel"].str.startswith("Windows").all() and not list(Path().glob("spectrebench-*"))
    assert "cpu_per_op" not in set(sb.read(next(Path("results/_raw").glob("*/*.json")), config="a")["metric"])


def test_a_killed_run_leaves_neither_fio_nor_its_file():
    # TerminateProcess is what the Task Manager does.
    killer = (
        "import os, subprocess, sys, time\n"
        "words = 'run cdm6 --config a --size 8M --runtime 200'.split()\n"
        "run = subprocess.Popen([sys.executable, '-m', 'spectrebench', *words])\n"
        "while not os.path.exists('now'): time.sleep(0.1)\n"
        "run.kill()"
    )

    def is_measuring():
        return any(file.stat().st_size == 2**23 for file in Path().glob("spectrebench-*/data")) and fio_processes()

    def fio_processes():
        return "fio.exe" in processes_in(Path.cwd())

    with started(WINE / "winpy", "-c", killer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        wait_for(is_measuring)
        time.sleep(3)  # for the short one that fills the file
        wait_for(fio_processes)
        Path("now").touch()
        wait_for(lambda: not fio_processes() and not list(Path().glob("spectrebench-*")), 40)
