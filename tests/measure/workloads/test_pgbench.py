"""pgbench and its server on a scripted target. test_postgres.py runs the real ones."""

import re
from contextlib import ExitStack

import pytest
from scripted import ScriptedServer, ScriptedTarget, failed
from support import FIXTURES

import spectrebench as sb
from spectrebench._measure import running
from spectrebench._measure.boot import server as server_boot
from spectrebench._measure.workloads.driver import Assignment, PlanNeeds
from spectrebench._measure.workloads.options import Settings
from spectrebench._measure.workloads.pgbench import PgbenchDriver, PgbenchOptions, PgbenchSpec
from spectrebench._measure.workloads.tpch import TpchDriver, TpchSpec
from spectrebench._model.errors import CommandError, InputError
from spectrebench._targets.base import Completed

SERVER = "postgresql://me:secret@db1/shop"
MOUNT = '{"filesystems": [{"fstype": "xfs", "source": null, "target": "/", "uuid": "1"}]}'
LOG = (FIXTURES / "pgbench.txt").read_text()


@pytest.fixture
def target():
    """A machine with a little under 16 GiB, on which PostgreSQL does whatever it is told."""
    return ScriptedTarget(
        {
            "": "",
            "^readlink": "/work\n",
            r"^\[ -b": failed(),
            "findmnt": f"1000000000 4096\n{MOUNT}",
            "mktemp -d": "/work/spectrebench-12345678\n",
            "^newest=": "/usr/lib/postgresql/17/bin\n",
            "MemTotal": "16300000 kB\n",
            r"^\{ grep -ls": "4321\n",
            "-c select ": [failed(), ""],
            "^id -u": "1000\n",
            "^getconf": "100\n",
            "pg_backend_pid": f"{2**30}\nf\nt\n",
            "show server_version": "17.2 (Debian)\n",
            "pgbench .*--log": f"cpu  100 0 100 5 5 0 0\n{LOG}cpu  300 10 170 900 900 10 10\n",
            "^cut -d": "sampled_latency_us: 1000 2000 4000\n",
        }
    )


def assignment(specs, size=None, warmup=False, **options):
    return Assignment(specs, None, PgbenchOptions(**options), Settings(1, 10, size, warmup))


def checked(target, *workloads, **options):
    specs = [PgbenchSpec(script=script, scale=scale) for script, scale in workloads or [("ro", 1)]]
    driver = PgbenchDriver(assignment(specs, **options), target)
    driver.check()
    return driver


def measured(driver):
    with ExitStack() as stack:
        driver.prepare(stack)
        return [job.measure().reading.metrics for job in driver.jobs()]


def test_the_three_scales_lie_within_the_buffers_within_memory_and_beyond_it(target):
    scales = [("ro", name) for name in ("buffers", "ram", "disk")]
    driver = checked(target, *scales, beyond_ram=True)
    gibibytes = [job.parameters["scale"] * 15.7e6 / 2**30 for job in driver.jobs()]
    assert driver.shared_buffers == 2 * 2**30 and gibibytes == pytest.approx([1, 8, 24], rel=0.01)
    assert len(checked(target, *scales).jobs()) == 2 and not driver.can_run_beside(2) and driver.warning() == ""
    with pytest.raises(InputError, match="Pass beyond_ram=True"):
        checked(target, ("ro", "disk"))


def test_the_suite_gives_pgbench_the_options_of_vondras_article(target, monkeypatch):
    """He ran `pgbench -n -c 16 -j 16` with -S and with -N, and -S with prepared statements too."""
    monkeypatch.setattr(running, "this_machine", lambda: target)
    names = sb.run("pgbench", config="any", repeats=1).query("primary")["workload"].tolist()
    loaded = dict(
        reversed(pair) for pair in re.findall(r"pgbench -iq -s(\d+) .*?(spectrebench_\w+)", str(target.scripts))
    )
    copied = iter(re.findall(r"create database \w+ template (\w+)", str(target.scripts))[2:])
    timed, kinds = target.ran("pgbench .*--log")[len(names) :], set()  # after the round that warms up
    for name, script in zip(names, timed, strict=True):
        kind, scale = re.fullmatch(r"pgbench-(.*)-s(\d+)-c16", name).groups()
        own = {"ro": {"-S", "-Msimple"}, "rw": {"-N", "-Msimple"}, "ro-prepared": {"-S", "-Mprepared"}}[kind]
        assert set(re.findall(r"(?<= )-[A-Za-z]\w*", script.partition("/pgbench")[2].partition("||")[0])) == {
            *("-n", "-c16", "-j16", "-T60"),
            *own,
        }
        assert loaded[next(copied) if kind == "rw" else re.search(r"spectrebench_\w+", script)[0]] == scale
        kinds.add((kind, scale))
    assert len(kinds) == 6


def test_a_throwaway_cluster_has_no_port_and_each_write_test_starts_from_a_copy(target):
    read, _ = measured(checked(target, ("ro", 1), ("rw", 1), warmup=True))
    assert [read[name] for name in ("tps", "latency_p50", "latency_p99")] == pytest.approx([12826.609118, 0.001, 0.004])
    assert read["cpu_per_op"] == pytest.approx(3 / 12624)  # 300 busy ticks of 10 ms, without idle and iowait
    assert (
        target.ran("postgres -D cluster -c listen_addresses= ")
        and len(target.ran(r"create database \w+ template")) == 1
    )
    assert len(target.ran("checkpoint")) == len(target.ran("-S -T2 ")) == 2


def test_on_a_users_server_only_our_own_databases_are_touched_and_the_password_stays_in_a_file(target):
    driver = checked(target, ("ro", 1), ("rw", 2), connection=SERVER)
    assert "writes about 29.95 MiB of WAL" in driver.warning()
    measured(driver)
    created, dropped = (
        set(re.findall(rf"{verb} (\w+)", " ".join(target.scripts))) for verb in ("create database", "if exists")
    )
    assert len(created) == 2 and created <= dropped and all(name.startswith("spectrebench_") for name in dropped)
    assert [re.search(r"-s\d", script)[0] for script in target.ran("--unlogged-tables")] == ["-s1"]
    assert not target.ran("secret|checkpoint|initdb -D") and b"password=secret\n" in b"".join(target.files.values())


def test_a_load_that_fails_on_a_users_server_leaves_no_database(target):
    driver = checked(target.on("pgbench -iq", failed("could not extend file")), connection=SERVER)
    with pytest.raises(CommandError, match=r"pgbench -i failed.*could not extend"):
        measured(driver)
    (name,) = re.findall(r"create database (\w+)", " ".join(target.scripts))
    assert target.ran(f"drop database if exists {name} with")


def test_a_server_elsewhere_is_noted_and_gets_no_cpu_figure(target):
    driver = checked(target.on("pg_backend_pid", f"{2**30}\nf\n").on("^cut -d", ""), connection=SERVER)
    assert {"cpu_per_op", "latency_p50"}.isdisjoint(measured(driver)[0]) and "unlogged" in driver.warning()
    assert "another machine" in driver.notes[0] and not driver.measures_the_target


@pytest.mark.parametrize(
    ("pattern", "answer", "options", "problem"),
    [
        ("^newest=", "", {}, "initdb is not installed"),
        ("pg_backend_pid", failed("password authentication\n failed"), {"connection": SERVER}, "authentication failed"),
        ("nothing", "", {"connection": "secret"}, "^Write the connection as"),
        ("nothing", "", {"connection": "service=mine"}, "cannot name a service"),
    ],
)
def test_what_cannot_work_is_refused_by_the_check(target, pattern, answer, options, problem):
    with pytest.raises(InputError, match=problem):
        checked(target.on(pattern, answer), **options)


def test_a_run_that_aborted_gives_no_figure(target):
    with pytest.raises(CommandError, match="client 3 aborted"):
        measured(checked(target.on("pgbench .*--log", Completed(2, LOG, "client 3 aborted"))))


@pytest.mark.parametrize(
    ("touches", "prefix"), [([""], "--clear-groups /usr"), ([failed(), ""], "dac_read_search /usr")]
)
def test_root_lends_the_cluster_to_an_ordinary_user(target, touches, prefix):
    measured(checked(target.on("^id -u", "0\n").on("^setpriv .*touch", touches)))
    assert target.ran(f"--reuid=postgres .*{prefix}/lib/postgresql/17/bin/initdb")
    with pytest.raises(InputError, match="postgres cannot reach"):
        measured(checked(target.on("^setpriv .*touch", failed())))


def test_a_plan_is_tied_to_its_server_but_not_to_its_password_and_guests_have_none():
    def on(connection):
        return assignment([], connection=connection)

    ours, new_password, other = (
        PgbenchDriver.input_digests(on(text)) for text in (SERVER, SERVER.replace("secret", "new"), f"{SERVER}2")
    )
    assert ours == new_password != other and PgbenchDriver.input_digests(on(None)) == []
    PgbenchDriver.check_plan(on(None), PlanNeeds(has_network=False, uses_switches=True))
    with pytest.raises(InputError, match="a guest has no network"):
        PgbenchDriver.check_plan(on(SERVER), PlanNeeds(has_network=False))


def test_a_query_of_tpch_is_timed_by_psql_and_one_past_its_limit_is_a_failure(target):
    driver = TpchDriver(assignment([TpchSpec(query=11, time_limit=2)], size=2**20, connection=SERVER), target)
    driver.check()
    answers = [
        "Time: 0.1 ms\nrows\nTime: 1234.500 ms (00:01.235)\n",
        failed("canceling statement due to statement timeout"),
    ]
    with ExitStack() as stack:
        driver.prepare(stack)
        (job,) = driver.jobs()
        target.on("statement_timeout = 2000", answers)
        assert job.measure().reading.metrics == {"duration": 1.2345}
        with pytest.raises(CommandError, match="time limit of 2 s"):
            job.measure()
    # The specification's fraction in query 11 is 0.0001 over the scale.
    assert target.ran(r"\* 0\.0100000000") and len(target.ran("create unlogged table")) == 8
    assert "unlogged" in driver.warning()


def test_tpch_has_only_whole_scales_above_one(target):
    driver = TpchDriver(assignment([TpchSpec(query=1)], size=int(2.5 * 2**30)), target)
    driver.check()
    assert driver.jobs()[0].parameters["scale"] == 2 and "the scale is 2" in driver.notes[0] and driver.warning() == ""


def plan_with(configs, **target):
    suite = {"tool": "pgbench", "workloads": [{"script": "ro", "scale": 1}]}
    return {"suites": [suite], "baseline": "off", "connection": SERVER, "configs": configs, "target": target}


def test_switches_that_cannot_reach_the_users_server_are_refused():
    configs = {name: {"prctl": {"store_bypass": name == "on"}} for name in ("off", "on")}
    with pytest.raises(InputError, match="would never reach your own server"):
        sb.experiment(plan_with(configs, kind="local"), dry_run=True)


def test_a_plan_that_reboots_only_the_client_is_refused(target, monkeypatch):
    client = ScriptedServer()
    client.rules[:0] = target.on("pg_backend_pid", f"{2**30}\nf\n").rules
    monkeypatch.setattr(server_boot, "SshTarget", lambda *_, **__: client)
    with pytest.raises(InputError, match="no config would reach it"):
        sb.experiment(plan_with({"off": {"cmdline": "nopti"}, "on": {}}, kind="ssh", hosts=["db1"]), reboot="db1")
    assert len(client.boots) == 1


def test_the_clients_state_is_not_stored_as_that_of_a_server_elsewhere(target, monkeypatch):
    monkeypatch.setattr(running, "this_machine", lambda: target.on("pg_backend_pid", f"{2**30}\nf\n"))
    frame = sb.run(plan_with({})["suites"][0], config="on", connection=SERVER, quick=True)
    assert frame["value"].notna().all() and frame[["vulnerabilities", "kernel", "boot", "host"]].isna().all(axis=None)
