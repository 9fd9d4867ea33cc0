"""A shell script stands in for QEMU, and answers as a guest's init does."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from spectrebench._measure.boot.guest import Guest
from spectrebench._measure.boot.method import BootError
from spectrebench._model.errors import CommandError

ANSWERS = "while read -r _; do cat exchange/command >exchange/stdout; echo odd >exchange/stderr; {}; echo 3; done"


@contextmanager
def guest_that(script):
    Path("exchange").mkdir()
    Path("console").write_bytes(b"Kernel panic")
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as qemu:
        yield Guest(qemu, Path(), emulated=True)


def test_a_script_and_its_answer_travel_through_the_folder():
    with guest_that(ANSWERS.format("true")) as guest:
        assert vars(guest.execute("work", timeout=5)) == {"code": 3, "stdout": "work\n", "stderr": "odd\n"}
        assert "timeout -k 5 5.0" in Path("exchange/script").read_text()
        with guest.cleaning_up("tidy"):
            pass
    assert Path("exchange/command").read_text() == "tidy\n"
    assert guest.name.endswith("-emulated-guest") and "say nothing about hardware" in guest.notes[0]


@pytest.mark.parametrize("content", [b"data", Path("file")])
def test_a_file_that_the_guest_cannot_take_is_an_error(content):
    Path("file").write_bytes(b"data")
    with guest_that(ANSWERS.format("true")) as guest, pytest.raises(CommandError, match="Writing /a b failed"):
        guest.write("/a b", content)
    assert Path("exchange/upload").read_bytes() == b"data"


def test_a_script_that_ran_out_of_time_is_no_failed_boot():
    with guest_that(ANSWERS.format("touch exchange/timed-out")) as guest, pytest.raises(CommandError, match="of 5 s"):
        guest.execute("work", timeout=5)


def test_a_guest_that_stopped_gives_its_console_and_is_asked_nothing_more():
    with guest_that("true") as guest, pytest.raises(BootError, match="it stopped") as raised, guest.cleaning_up("tidy"):
        guest.execute("work")
    assert raised.value.console == b"Kernel panic" and Path("exchange/command").read_text() == "work\n"


def test_a_guest_that_hangs_is_given_up():
    with guest_that("read -r _") as guest, pytest.raises(BootError, match=r"did not boot: no answer in 0\.01 s"):
        guest.await_line(0.01, "did not boot")
