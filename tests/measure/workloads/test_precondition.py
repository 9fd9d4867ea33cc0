"""A drive that slows as it is written: it is named, and preconditioning waits for it."""

import json
import re
import shlex
import warnings
from pathlib import Path

import numpy as np
import pytest
from scripted import ScriptedFio
from support import ONE_READ

import spectrebench as sb
from spectrebench._measure import running

FAST, SLOW = 1000 * 2**20, 300 * 2**20
WRITES = {"runtime": 5, "repeats": 5, "size": "1G", "warmup": False, "workloads": [{"rw": "randwrite"}]}


class SlowingDrive(ScriptedFio):
    """Its fio gives `speed(seconds of writing so far, seconds of this job)`, and finds a steady state as fio does."""

    def __init__(self, speed, noise=0.03):
        super().__init__()
        self.speed, self.noise, self.rng = speed, noise, np.random.default_rng(0)
        self.seconds_written, self.log = 0, ""
        self.on(r"\nprintf %s (.*) \| fio ", self.fio).on(r"^cat -- .*_bw.log", lambda _: self.log)
        self.on("^lsblk -bnrso", f"sda1 part {2**39}\nsda disk {2**40}\n")

    def write_for(self, seconds, step):
        for tick in range(round(seconds / step)):
            yield self.speed(self.seconds_written, tick * step) * np.exp(self.rng.normal(0, self.noise))
            self.seconds_written += step

    def fio(self, found):
        options = dict(line.split("=", 1) for line in shlex.split(found[1])[0].splitlines()[1:])
        self.jobs.append(options)
        if "time_based" not in options:  # one pass over the file
            self.seconds_written += 1
            return json.dumps({"fio version": "fio-3.33", "jobs": [{"jobname": "j"}]})
        if "steadystate" in options:
            state = {"attained": int(self.finds_a_steady_state(options))}
            return json.dumps({"fio version": "fio-3.33", "jobs": [{"jobname": "j", "steadystate": state}]})
        step = int(options["log_avg_msec"]) / 1000
        speeds = list(self.write_for(int(options["runtime"].removesuffix("ms")) / 1000, step))
        self.log = "".join(f"{1000 * step * at:.0f}, {one / 1024:.0f}, 1, 0\n" for at, one in enumerate(speeds, 1))
        mean = round(np.mean(speeds))
        written = {"io_bytes": mean, "io_kbytes": 1, "bw_bytes": mean, "iops": mean / 4096, "runtime": 1000}
        job = {"jobname": "j", "job options": options, "read": {"io_bytes": 0}, "write": written}
        return json.dumps({"fio version": "fio-3.33", "jobs": [job]})

    def finds_a_steady_state(self, options):
        window, most = int(options["steadystate_duration"]), re.fullmatch("bw_slope:(.*)%", options["steadystate"])[1]
        speeds = []
        for speed in self.write_for(int(options["runtime"]), 1):
            last = (speeds := [*speeds, speed])[-window:]
            if len(last) == window and 100 * abs(np.polyfit(range(window), last, 1)[0]) / np.mean(last) < float(most):
                return True
        return False


def run_on(drive, monkeypatch, config="any", suite=WRITES, **options):
    """The throughputs, and the warnings."""
    monkeypatch.setattr(running, "this_machine", lambda: drive)
    with warnings.catch_warnings(record=True, action="always") as said:
        frame = sb.run(suite, config=config, **options)
    return frame.query("primary")["value"].tolist(), " ".join(str(one.message) for one in said)


def cache_of(seconds):
    return lambda written, _: FAST if written < seconds else SLOW


@pytest.mark.parametrize(("cache", "repeats"), [(11, 5), (6, 3), (9, 3), (18, 5)])
def test_a_drive_that_slows_is_named_by_the_run_and_by_a_comparison(monkeypatch, cache, repeats):
    named = r"Under first, the speed fell from the first repeat to the last of randwrite-4k-q1t1 \(by (69|70|71)%\)"
    assert re.search(named, run_on(drive := SlowingDrive(cache_of(cache)), monkeypatch, "first", repeats=repeats)[1])
    assert "fell" not in run_on(drive, monkeypatch, "second", repeats=repeats)[1]
    (warning,) = (text for text in sb.compare("results", "first").warnings if "fell" in text)
    assert re.search(named, warning)


def test_a_cache_that_empties_between_repeats_is_named(monkeypatch):
    drive = SlowingDrive(lambda _, of_this_job: FAST if of_this_job < 2 else SLOW)
    assert "the speed fell during most repeats of randwrite-4k-q1t1" in run_on(drive, monkeypatch)[1]


def test_noise_and_one_passing_dip_are_not_named(monkeypatch):
    twenty = WRITES | {"repeats": 3, "workloads": [{"rw": "randwrite", "queue_depth": list(range(1, 21))}]}
    assert "fell" not in run_on(SlowingDrive(lambda *_: FAST, noise=0.25), monkeypatch, suite=twenty)[1]
    for dip in (8, 23):
        drive = SlowingDrive(lambda written, _, dip=dip: SLOW if dip < written < dip + 3 else FAST)
        assert "fell" not in run_on(drive, monkeypatch)[1]


def test_preconditioning_waits_for_the_slow_speed_and_says_what_it_wrote_to(monkeypatch):
    speeds, said = run_on(drive := SlowingDrive(cache_of(200)), monkeypatch, precondition=True)
    assert speeds == pytest.approx([SLOW] * 5, rel=0.05) and drive.seconds_written < 900
    assert "flat out for up to 30 min" in said and "1.758 TiB for each GiB/s" in said
    assert "steady for 5 min. It covered 1 GiB, which is 0.0977% of the drive. A steady file is not SNIA's" in said
    assert {job["filename"] for job in drive.jobs} == {"data"} and drive.jobs[2]["rw"] == "randwrite"


def test_fresh_steady_and_unsettled_figures_are_never_pooled(monkeypatch):
    run_on(SlowingDrive(cache_of(1000)), monkeypatch)
    run_on(SlowingDrive(cache_of(5)), monkeypatch, precondition=True)
    always_slowing = SlowingDrive(lambda written, _: FAST * 0.97**written, noise=0)
    assert (
        "no steady speed within its limit of 60 s"
        in run_on(always_slowing, monkeypatch, precondition=True, precondition_limit=60)[1]
    )
    run_on(SlowingDrive(cache_of(1000)), monkeypatch, "other")
    states = {json.loads(text).get("precondition") for text in sb.load()["parameters"]}
    assert states == {None, "steady", "not steady"}
    assert sb.compare("results", "any").table.query("primary")["n_baseline"].tolist() == [5]


def test_it_is_off_by_default_and_for_a_ram_disk(monkeypatch):
    with pytest.warns(sb.SpectrebenchWarning, match="RAM disk does not slow"):
        assert (
            "precondition" not in sb.run(ONE_READ, config="a", directory="/dev/shm", precondition=True)["parameters"][0]
        )
    with pytest.raises(sb.SpectrebenchError, match=r"precondition_limit.* needs precondition"):
        sb.run(ONE_READ, config="a", precondition_limit=60)
    run_on(drive := SlowingDrive(cache_of(1000)), monkeypatch)
    assert not any("steadystate" in job for job in drive.jobs)


@pytest.mark.slow
def test_real_fio_takes_its_options_and_leaves_nothing():
    with pytest.warns(sb.SpectrebenchWarning, match=r"Preconditioning .* It covered 2 MiB, which is .*% of"):
        frame = sb.run(ONE_READ, config="any", precondition=True, precondition_limit=10)
    assert json.loads(frame["parameters"][0])["precondition"] in ("steady", "not steady")
    assert [path.name for path in Path().iterdir()] == ["results"]
