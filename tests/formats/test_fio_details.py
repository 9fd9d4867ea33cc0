"""What the readers take from fio's output beyond the stored metrics."""

import json
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectrebench._formats import fio_json, fio_text
from spectrebench._formats.fio_details import read_bandwidth_log

JOB = ["fio", "--name=a", "--filename=data", "--size=4m", "--rw=randrw", "--time_based", "--ioengine=libaio"]


def test_threads_and_directions_add_up_although_their_times_differ():
    first = "".join(f"{at}, {read}, 0, 0\n{at}, 1, 1, 0\n" for at, read in {100: 10, 200: 10, 300: 40, 400: 9}.items())
    stalled = "101, 100, 0, 0\n301, 100, 0, 0\n"
    seconds, speeds = read_bandwidth_log(first + stalled)
    assert seconds == [0.1, 0.2, 0.3] and speeds == pytest.approx([1024 * 111, 1024 * 111, 1024 * 141])


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 10**9), st.integers(0, 2))), st.text(max_size=30))
def test_any_log_gives_rising_times_and_no_negative_speed(lines, litter):
    curve = read_bandwidth_log("".join(f"{at}, {speed}, {way}, 0\n" for at, speed, way in lines) + litter)
    assert curve is None or (min(np.diff([0, *curve.seconds])) > 0 and min(curve.speeds) > -1e-3)


def test_the_text_and_the_json_of_one_run_give_the_same_tails():
    text = subprocess.check_output([*JOB, "--runtime=300ms", "--output-format=normal,json"], text=True)
    ((exact,), (rounded,)) = fio_json.read(text), fio_text.read(text)
    job = fio_json.documents(text)[0]["jobs"][0]
    for direction in ("read", "write"):
        printed = {float(key): value / 1e9 for key, value in job[direction]["clat_ns"]["percentile"].items()}
        assert exact.tails[direction] == (printed, job[direction]["total_ios"], True)
        assert rounded.tails[direction].percentiles == pytest.approx(printed, rel=0.01, abs=1e-6)
        assert rounded.tails[direction].requests == pytest.approx(job[direction]["total_ios"], rel=0.02)


def test_running_totals_give_the_speed_over_time():
    paced = ["--rw=read", "--rate=1m", "--runtime=1200ms", "--status-interval=250ms", "--output-format=json"]
    text = subprocess.check_output([*JOB, *paced], text=True)
    ((seconds, speeds),) = (reading.speed_curve for reading in fio_json.read(text))
    last = fio_json.documents(text)[0]["jobs"][0]["read"]
    assert len(seconds) > 2 and np.dot(np.diff([0, *seconds]), speeds) == pytest.approx(last["io_bytes"])


def test_the_use_of_a_layered_device_is_that_of_the_drives_beneath_it():
    report = json.loads(subprocess.check_output([*JOB, "--runtime=50ms", "--output-format=json"]))
    report["disk_util"] = [{"name": "dm-0", "util": 99.9, "aggr_util": 41.2}, {"name": "sda", "util": 41.2}]
    assert fio_json.read(json.dumps(report))[0].labels == {"drive_use": 0.41}
    report["jobs"].append(report["jobs"][0] | {"jobname": "b", "groupid": 1})
    assert [reading.labels for reading in fio_json.read(json.dumps(report))] == [{}, {}]
