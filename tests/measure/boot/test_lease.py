"""The lease's own scripts, in a real shell. Guests prove the reboot in test_real_servers.py."""

import shutil
import subprocess
from pathlib import Path

import pytest

from spectrebench._measure.boot import lease
from spectrebench._measure.boot.lease import Lease
from spectrebench._targets.local import LocalTarget

OURS, THEIRS = Lease("me@here/1", 300, 600), Lease("ada $(id)@laptop/2", 300, 600)


@pytest.fixture(autouse=True)
def held(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "_FILE", str(tmp_path / "lease"))
    return tmp_path / "lease"


def run(script):
    return LocalTarget().output(script, "The script", timeout=60).strip()


def uptime():
    return int(float(Path("/proc/uptime").read_text().split()[0]))


def test_a_lease_is_renewed_by_its_owner_alone(held):
    before = uptime()
    assert run(THEIRS.renewing()) == run(THEIRS.renewing()) == ""
    granted = held.read_text()
    assert before + 300 <= int(granted.split()[0]) <= uptime() + 300
    for script in (OURS.naming_another_owner(), OURS.renewing(), OURS.releasing()):
        assert run(script) == "ada___id_@laptop/2" and held.read_text() == granted
    assert run(THEIRS.releasing()) == "" and not list(Path().iterdir())


def test_a_lapsed_lease_is_anyones(held):
    held.write_text(f"{uptime() - 1} ada@laptop/2\n")
    assert run(OURS.renewing()) == "" and held.read_text().endswith(" me@here/1\n")


def test_the_watch_disarms_and_fails_once_the_lease_has_lapsed():
    before = uptime()
    ended = LocalTarget().execute(Lease("me", 10, 2).watching("set -e; echo disarmed; false"), timeout=60)
    assert (ended.code, ended.stdout) == (1, "disarmed\n") and uptime() >= before + 2


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit():
    Path(lease.LEASE_UNIT).write_text(OURS.unit("echo '100% \"done\"'"))
    checked = subprocess.run(["systemd-analyze", "verify", f"./{lease.LEASE_UNIT}"], capture_output=True, text=True)
    assert checked.returncode == 0 and lease.LEASE_UNIT not in checked.stderr
