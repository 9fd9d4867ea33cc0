"""Real fio, on this machine."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import tomli_w
from support import FIXTURES, ONE_READ, command_line, processes_in, stored, wait_for

import spectrebench as sb
from spectrebench._measure.workloads import speed_log

TWO = ONE_READ | {"repeats": 2, "workloads": [{"rw": ["randread", "randwrite"], "queue_depth": 4, "threads": 2}]}


def test_stored_values_are_fios_own_and_repeats_go_round():
    Path("a b:c").mkdir()
    sb.run(TWO, config="patched", directory="a b:c", store="my: results")
    frame = sb.load("my: results")
    assert frame.query("primary").sort_values("time")["operation"].tolist() == ["read", "write"] * 2
    for raw, rows in frame.groupby("raw"):
        job = json.loads(Path("my: results", raw).read_text())["jobs"][0]
        side = job[rows["operation"].iloc[0]]
        expected = {
            "throughput": side["bw_bytes"],
            "iops": side["iops"],
            "latency_mean": side["lat_ns"]["mean"] / 1e9,
            "latency_p99": side["lat_ns"]["percentile"]["99.000000"] / 1e9,
            "latency_p999": side["lat_ns"]["percentile"]["99.900000"] / 1e9,
            "cpu_per_op": (job["usr_cpu"] + job["sys_cpu"]) / 100 * job["job_runtime"] / 1000 / side["total_ios"],
        }
        assert dict(zip(rows["metric"], rows["value"], strict=True)) == pytest.approx(expected)
    assert set(frame["boot"]) == {sb.probe().boot}
    assert list(Path("a b:c").iterdir()) == []


@pytest.mark.parametrize(
    ("runtime", "threads", "points"), [(0.3, 1, 10), (5, 1, 20), (3600, 1, 120), (3600, 16, 120), (3600, 512, 10)]
)
def test_a_short_test_logs_several_points_and_a_long_one_few(runtime, threads, points):
    assert 1000 * runtime / speed_log.options("a", runtime, threads)["log_avg_msec"] == points


def test_the_command_says_what_it_will_write_and_shows_each_test(cli):
    Path("two.toml").write_text(tomli_w.dumps(TWO))
    ended = cli("run", "two.toml", "--config", "patched", "--quick", "--repeats", 1, "--runtime", 0.05)
    assert "Writes 32 MiB" in ended.err and "randread-4k-q4t2" in ended.out and "randwrite-4k-q4t2" in ended.out


def test_a_queue_depth_that_was_not_reached_is_said():
    with pytest.warns(sb.SpectrebenchWarning, match="depth"):
        frame = sb.run(TWO, config="any", engine="psync", repeats=1, directory="/dev/shm")
    assert frame[["engine", "filesystem", "device"]].iloc[0].tolist() == ["psync", "tmpfs", "RAM disk"]
    assert frame[["workload", "queue_depth"]].iloc[0].tolist() == ["randread-4k-q1t2-asked-4", 1]


def test_reads_through_the_cache_are_said_and_named():
    workloads = [{"rw": "read", "queue_depth": [1, 8], "options": {"direct": 0, "invalidate": 0}}]
    with pytest.warns(sb.SpectrebenchWarning, match="cache|from memory"):
        frame = sb.run(ONE_READ | {"runtime": 0.3, "workloads": workloads}, config="any")
    assert frame["workload"].unique().tolist() == ["read-4k-q1t1-buffered", "read-4k-q1t1-asked-8-buffered"]


def test_direct_reads_that_a_cache_answered_are_named_so_and_still_resume(monkeypatch):
    if sb.probe().process.get("store_bypass") != "thread vulnerable":
        pytest.skip("this kernel has no per-process switch, which a plan without reboots needs")
    monkeypatch.setattr("spectrebench._measure.workloads.fio.COUNT_READS", "echo read_bytes: 0")
    configs = {name: {"prctl": {"store_bypass": name == "on"}} for name in ("off", "on")}
    plan = {"suites": [ONE_READ], "baseline": "off", "blocks": 1, "target": {"kind": "local"}, "configs": configs}
    assert set(sb.experiment(plan).measurements["workload"]) == {"read-4k-q1t1-cached"}
    assert set(sb.experiment(plan, dry_run=True).schedule["status"]) == {"done"}


@pytest.mark.parametrize(
    ("shares", "options", "disk_reads", "name"),
    [
        ([100, 0], {}, 10**9, "q1t1-asked-32"),
        ([60, 40], {}, 10**9, "q32t1"),
        ([100, 0], {"rate_iops": "100"}, 10**9, "q32t1"),
        ([0, 0, 0, 0, 0, 100], {"direct": "0", "ioengine": "libaio"}, 10**9, "q1t1-asked-32"),
        ([0, 0, 0, 0, 0, 100], {}, 0, "q32t1-cached"),
    ],
)
def test_an_imported_report_is_named_after_what_it_did(shares, options, disk_reads, name):
    report = json.loads((FIXTURES / "fio.json").read_text())
    job = report["jobs"][0] | {"write": {}}
    job["read"]["total_ios"] *= 10
    job["job options"] = {"rw": "randread", "bs": "4k", "iodepth": "32"} | options
    job["iodepth_level"] = dict(zip(job["iodepth_level"], [*shares, *[0] * 7], strict=False))
    report |= {"global options": {}, "jobs": [job], "disk_util": [{"name": "sda", "read_ios": disk_reads}]}
    Path("fio.json").write_text(json.dumps(report))
    assert set(sb.read("fio.json", config="any")["workload"]) == {f"randread-4k-{name}"}


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ("cdm7", {}, "no suite 'cdm7'.*cdm6"),
        ("cdm6", {"directory": "absent"}, "not a folder"),
        ("cdm6", {"directory": "/proc"}, "free|Cannot create"),
        ("cdm6", {"size": "900T"}, "free"),
        ("cdm6", {"size": "big"}, "not a size"),
        ("cdm6", {"repeats": 0}, "repeats"),
        ("cdm6", {"store": "/proc/store"}, "Cannot write to the store"),
        ("cdm6", {"beyond_ram": True}, "applies only"),
        ({"workloads": [{"rw": "read", "depth": 4}]}, {}, "workload 1: depth: no such key"),
        ({"workloads": [{"rw": "read", "options": {"filename": "/etc/passwd"}}]}, {}, "outside its test file"),
        ({"workloads": [{"rw": "read", "options": {"nice": "1\nexec_prerun=id"}}]}, {}, "interpret"),
        ({"workloads": [{"rw": "read", "options": {"no_such": 1}}]}, {}, "fio rejects"),
    ],
)
def test_bad_input_is_refused_before_any_work(suite, options, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.run(suite, config="any", **options)
    assert list(Path().iterdir()) == []


def test_a_missing_tool_names_its_package(monkeypatch):
    Path("bin").mkdir()
    for program in ("sh", "setsid", "readlink", "stat", "findmnt", "lsblk", "cat", "sleep"):
        Path("bin", program).symlink_to(subprocess.getoutput(f"command -v {program}"))
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    with pytest.raises(sb.SpectrebenchError, match="apt install fio"):
        sb.run("cdm6", config="any")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_what_was_finished_and_leaves_nothing(tmp_path, number):
    suite = ONE_READ | {"runtime": 0.5, "repeats": 1000}
    Path("suite.toml").write_text(tomli_w.dumps(suite))
    with command_line("run", "suite.toml", "--config", "any") as process:
        wait_for(lambda: len(stored()) and "fio" in processes_in(tmp_path))
        process.send_signal(number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)
    wait_for(lambda: not processes_in(tmp_path) and not list(Path().glob("spectrebench-*")))
    for raw in sb.load()["raw"]:
        assert json.loads(Path("results", raw).read_text())["jobs"][0]["job_runtime"] >= 490


@pytest.fixture
def loop_device():
    Path("disk").write_bytes(os.urandom(2**23))
    attached = subprocess.run(["/sbin/losetup", "--show", "-f", "disk"], capture_output=True, text=True)
    if attached.returncode:
        pytest.skip("no loop device is available to this user")
    yield attached.stdout.strip()
    subprocess.run(["/sbin/losetup", "-d", attached.stdout.strip()], check=True)


def test_a_raw_device_is_written_only_on_request_and_never_in_use(loop_device):
    before = Path(loop_device).read_bytes()
    assert set(sb.run(TWO, config="any", directory=loop_device, repeats=1)["operation"]) == {"read"}
    with pytest.raises(sb.SpectrebenchError, match=r"Preconditioning writes.*read-only"):
        sb.run(TWO, config="any", directory=loop_device, precondition=True)
    claim = os.open(loop_device, os.O_RDONLY | os.O_EXCL)  # as a mount claims it
    with pytest.raises(sb.SpectrebenchError, match="mounted, in use"):
        sb.run(TWO, config="any", directory=loop_device, destroy_data=True)
    os.close(claim)
    assert Path(loop_device).read_bytes() == before
    sb.run(TWO, config="any", directory=loop_device, repeats=1, destroy_data=True)
    assert Path(loop_device).read_bytes() != before


def test_blocks_that_were_never_written_are_not_stored_as_the_drives(loop_device):
    assert set(sb.run(ONE_READ, config="any", directory=loop_device)["workload"]) == {"read-4k-q1t1"}
    with Path(loop_device).open("r+b") as device:
        device.write(bytes(2**20))
    assert set(sb.run(ONE_READ, config="any", directory=loop_device)["workload"]) == {"read-4k-q1t1-unwritten"}
