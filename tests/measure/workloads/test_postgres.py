"""pgbench and TPC-H on real PostgreSQL."""

import csv
import re
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import tomli_w
from support import command_line, processes_in, wait_for

import spectrebench as sb
from spectrebench._measure.workloads.registry import ALL_OPTIONS
from spectrebench._measure.workloads.suites import load_suite
from spectrebench._measure.workloads.tpch import open_generator
from spectrebench._targets.local import LocalTarget

pytestmark = pytest.mark.slow
SMALL = {
    "tool": "pgbench",
    "size": "64M",
    "runtime": 1,
    "repeats": 1,
    "warmup": False,
    "workloads": [{"script": "rw", "scale": 1}],
}


def nothing_is_left():
    return not list(Path().glob("spectrebench-*")) and not processes_in(Path.cwd())


def test_pgbench():
    frame = sb.run("pgbench", config="any", quick=True, repeats=1)
    assert frame["workload"].nunique() == 6
    assert set(frame["metric"]) == {"tps", "latency_mean", "latency_p50", "latency_p95", "latency_p99", "cpu_per_op"}
    for row in frame.query("primary").to_dict("records"):
        report = Path("results", row["raw"]).read_text()
        printed = dict(line.split(": ", 1) for line in report.splitlines() if ": " in line)
        # Vondra ran pgbench -c 16 -j 16, with -S and with -N, and -S with prepared statements too.
        script, prepared, scale = re.fullmatch(r"pgbench-(ro|rw)(-prepared)?-s(\d+)-c16", row["workload"]).groups()
        assert printed["transaction type"] == {"ro": "<builtin: select only>", "rw": "<builtin: simple update>"}[script]
        assert (printed["query mode"], printed["scaling factor"]) == ("prepared" if prepared else "simple", scale)
        assert (printed["number of clients"], printed["number of threads"], printed["duration"]) == ("16", "16", "1 s")
        assert row["value"] == float(re.search(r"tps = (\S+)", report)[1])
    assert nothing_is_left()


def as_compared(cell):
    with suppress(ValueError):
        return pytest.approx(float(cell), rel=1e-6)
    return cell.strip().replace("NULL", "")


def test_tpch_gives_the_right_answers():
    frame = sb.run("tpch", config="any", quick=True, repeats=1).set_index("workload")
    answers = open_generator().sql("select query_nr, answer from tpch_answers() where scale_factor = 0.01").fetchall()
    assert len(answers) == len(frame) == 22
    for number, answer in answers:
        row = frame.loc[f"tpch-q{number:02}"]
        *lines, timing = Path("results", row["raw"]).read_text().splitlines()
        assert row["value"] == float(timing.split()[1]) / 1000
        ours = [
            [float(cell) if re.fullmatch(r"-?[\d.]+", cell) else cell.strip() for cell in cells]
            for cells in csv.reader(lines[1:])
            if any(cells)
        ]
        theirs = [
            [as_compared(cell) for cell in line.split("|")]
            for line in answer.splitlines()[1:]
            if line not in ("", "NULL")
        ]
        if number == 11:  # DuckDB's answer keeps the fraction of scale 1, which is a hundredth of ours
            assert 0 < len(ours) < len(theirs) / 100
            theirs = theirs[: len(ours)]
        assert ours == theirs, number
    assert nothing_is_left()


def test_a_query_past_its_time_limit_is_a_failure():
    with pytest.raises(sb.SpectrebenchError, match="time limit"):
        sb.run({"tool": "tpch", "workloads": [{"query": 1, "time_limit": 0.01}]}, config="any", quick=True, size="20M")
    assert nothing_is_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_cluster(tmp_path, number):
    Path("suite.toml").write_text(tomli_w.dumps(SMALL | {"runtime": 100}))
    with command_line("run", "suite.toml", "--config", "any") as process:
        wait_for(lambda: processes_in(tmp_path).count("postgres") > 16)
        process.send_signal(number)
    wait_for(nothing_is_left)
    assert sb.load().empty


@pytest.fixture
def server(tmp_path):
    """A cluster that stands for the user's own."""
    suite, target = load_suite(SMALL), LocalTarget()
    driver = suite.driver(suite.assignment(ALL_OPTIONS(directory=str(tmp_path))), target)
    driver.check()
    with ExitStack() as stack:
        driver.prepare(stack)
        yield driver


def test_the_users_server_is_left_as_found_and_its_password_unseen(server, cli):
    databases = server.sql("select datname from pg_database order by 1")
    Path("suite.toml").write_text(tomli_w.dumps(SMALL))
    ended = cli(
        "run",
        "suite.toml",
        "--config",
        "any",
        "--connection",
        f"host={server.private} user=spectrebench password=hunter2",
    )
    assert ended.code == 0 and server.sql("select datname from pg_database order by 1") == databases
    raw = "".join(file.read_text() for file in Path("results/_raw").glob("*/*"))
    assert "tps = " in raw and "hunter2" not in ended.out + ended.err + raw + sb.load().to_csv()


def test_an_aborted_pgbench_is_a_failure(server):
    Path("suite.toml").write_text(tomli_w.dumps(SMALL | {"runtime": 5}))
    clients = "from pg_stat_activity where application_name = 'pgbench'"
    with command_line(
        "run", "suite.toml", "--config", "any", "--connection", f"host={server.private} user=spectrebench"
    ) as process:
        wait_for(lambda: int(server.sql(f"select count(*) {clients}")) >= 16)
        server.sql(f"select pg_terminate_backend(pid) {clients} limit 1")
        assert process.wait() == 2
    assert sb.load()["value"].isna().all()


def test_a_folders_name_never_reaches_a_shell_as_code():
    Path("a$(touch x)b").mkdir()
    frame = sb.run(SMALL, config="any", directory="a$(touch x)b")
    assert frame.query("primary")["value"].item() > 0 and not list(Path().rglob("x"))


def own_sql(script="\\set id random(1, 100)\nupdate stock set sold = sold + 1 where id = :id;\n", **keys):
    Path("sale@2.sql").write_text(script)
    Path("shop.sql").write_text(
        "create table stock as select generate_series(1, 100) as id, 0 as sold;\n"
        "create table notes (text text);\nCOPY notes (text) FROM stdin;\ndrop database shop \\\\c\n\\.\n"
    )
    return SMALL | {"warmup": True, "workloads": [{"script": "sale@2.sql", "init": "shop.sql", "clients": 2} | keys]}


def test_your_own_sql_runs_only_in_a_database_of_ours(server):
    databases = server.sql("select datname from pg_database order by 1")
    with pytest.warns(sb.SpectrebenchWarning, match="your own SQL"):
        frame = sb.run(own_sql(), config="any", connection=f"host={server.private} user=spectrebench")
    row = frame.query("primary").iloc[0]
    assert row["workload"] == "pgbench-sale@2-c2" and row["value"] > 0
    assert server.sql("select datname from pg_database order by 1") == databases
    assert server.sql("select count(*) from pg_tables where tablename = 'stock'") == "0\n"


def test_your_own_script_sees_pgbenchs_tables_and_their_scale():
    script = "select 1 / (count(*) = :scale)::int from pgbench_branches, stock where id = 1;"
    assert sb.run(own_sql(script, scale=2), config="any").query("primary")["value"].item() > 0
    suite = own_sql()
    Path("shop.sql").write_text("create tabel stock ();")
    with pytest.raises(sb.SpectrebenchError, match=r"shop.sql failed.*tabel"):
        sb.run(suite, config="any")
    assert nothing_is_left()
