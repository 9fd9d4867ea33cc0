import gc
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from support import ROOT

import spectrebench as sb
from spectrebench._cli.app import main
from spectrebench._store import reading

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PATH"] += f":{ROOT}/.cache/bin"  # the servers that the Makefile unpacks
matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("SPECTREBENCH_EXAMPLES", 25)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Sweeping the libraries' objects for garbage, again and again, would take a good part of the time.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def the_example_store_is_decoded_once():
    """Many tests and examples load its hundreds of files, and it never changes."""
    decode, decoded = reading._as_run, {}

    def as_run(store, name, data):
        if Path(store.root) != sb.articles.example_store():
            return decode(store, name, data)
        if name not in decoded:
            decoded[name] = decode(store, name, data)
        return decoded[name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_as_run", as_run)
        yield


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def folder_with_a_harmless_ssh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    (folder / "ssh").write_text('#!/bin/sh\necho "Quick tests never reach a real ssh." >&2\nexit 255\n')
    (folder / "ssh").chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def only_slow_tests_reach_ssh(request, monkeypatch, folder_with_a_harmless_ssh):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setenv("PATH", str(folder_with_a_harmless_ssh), prepend=":")


@pytest.fixture
def pauses(monkeypatch):
    """Sleeping takes no time, but moves the clock on. This lists each pause."""
    taken, clock = [], time.monotonic

    def sleep(seconds):
        assert len(taken) < 2000, "it never stops waiting"
        taken.append(seconds)

    monkeypatch.setattr(time, "sleep", sleep)
    monkeypatch.setattr(time, "monotonic", lambda: clock() + sum(taken))
    return taken


@pytest.fixture
def rng():
    return np.random.default_rng(2018)


@pytest.fixture(scope="session")
def samples():
    if not (folder := os.environ.get("SPECTREBENCH_SAMPLES")):
        pytest.skip("SPECTREBENCH_SAMPLES is not set")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    def invoke(*arguments):
        handlers = {
            number: signal.getsignal(number) for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")
        }
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        for number, handler in handlers.items():
            signal.signal(number, handler)
        out, err = capsys.readouterr()
        assert "Traceback" not in err, err
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return invoke
