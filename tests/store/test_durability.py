"""Kills, a full disk and many writers: the store opens, with every finished measurement."""

import json
import multiprocessing
import random
import re
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
import warnings
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import tomli_w
from pyarrow import fs
from support import FIXTURES, ROOT, command_line, commands, free_port, listening, started, wait_for

import spectrebench as sb
from spectrebench._store.location import Store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def children():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "spectrebench._measure.running", "spectrebench._import.importing"])
    return context


def keep_running(folder):
    sb.run(commands(10_000, tick=f"echo >> {folder}/begun"), config="any", store=folder / "store", directory=folder)


def keep_importing(folder):
    for number in range(10_000):
        rows = "".join(f"w{row},{number + 1},{number + 2}\n" for row in range(3))
        (folder / "table.csv").write_text(f"test,a (s),b (s)\n{rows}")
        with (folder / "begun").open("a") as log:
            log.write("\n")
        sb.import_files(folder / "table.csv", store=folder / "store", boot=str(number))


@pytest.mark.parametrize(("work", "rows_each"), [(keep_running, 2), (keep_importing, 6)])
def test_a_hundred_kills(children, tmp_path, work, rows_each):
    chance, most = random.Random(1), 0
    for attempt in range(100):
        (folder := tmp_path / str(attempt)).mkdir()
        child = children.Process(target=work, args=[folder])
        child.start()
        wait_for((folder / "begun").exists)
        time.sleep(chance.uniform(0, 0.4))
        begun = len((folder / "begun").read_text())
        child.kill()
        child.join()
        found = len(sb.load(folder / "store")) if (folder / "store").exists() else 0
        assert found % rows_each == 0 and found // rows_each >= begun - 1
        assert not found or len(pd.read_parquet(folder / "store")) == found
        most = max(most, found)
    assert most > rows_each


def test_a_full_disk(tmp_path):
    Path("suite.toml").write_text(tomli_w.dumps(commands(500, w=f"echo >> {tmp_path}/begun")))
    Path("small").mkdir()
    script = f"""mount -t tmpfs -o size=128k none small || exit 77
        {sys.executable} -m spectrebench run suite.toml --config any --store small/store; status=$?
        cp -r small/store results; exit $status"""
    ended = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert ended.returncode == 2 and "No space left" in ended.stderr, ended.stderr
    assert len(sb.load().query("primary")) == len(Path("begun").read_text()) - 1 > 2


def test_a_full_disk_leaves_no_part_of_an_import():
    rows = "".join(f"h{host},{config},w,{host + 1},s\n" for host in range(20) for config in "ab")
    Path("table.csv").write_text(f"host,config,workload,value,unit\n{rows}")
    Path("small").mkdir()
    script = f"""mount -t tmpfs -o size=128k none small || exit 77
        {sys.executable} -m spectrebench import table.csv --store small/store; status=$?
        find small -type f; exit $status"""
    ended = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "") and "No space left" in ended.stderr, ended.stderr


@pytest.fixture
def bucket():
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    identity = {"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}
    Path("s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [
        flag for name, port in ports.items() for flag in (f"-{name}.port={port}", f"-{name}.port.grpc={free_port()}")
    ]
    flags += [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
    ]
    flags += ["-dir=.", "-master.volumeSizeLimitMB=16", "-volume.max=30"]
    endpoint = f"127.0.0.1:{ports['s3']}"
    with started(ROOT / ".cache/seaweedfs/bin/weed", "server", *flags, stderr=subprocess.DEVNULL):
        wait_for(lambda: listening(ports["s3"]))
        keys = {"access_key": "key", "secret_key": "secret", "region": "us-east-1"}
        fs.S3FileSystem(**keys, scheme="http", endpoint_override=endpoint, allow_bucket_creation=True).create_dir(
            "bucket"
        )
        yield f"s3://key:secret@bucket/results?scheme=http&region=us-east-1&endpoint_override={endpoint}"


def write(store, folder, number, barrier):
    warnings.simplefilter("ignore")
    barrier.wait()
    sb.run(commands(5, w="true"), config="any", host=f"host{number}", store=store, directory=folder)
    sb.import_files(FIXTURES / "pgbench.txt", config=f"import{number}", store=store)


def test_a_file_that_another_writer_deletes_while_it_is_read_is_gone_and_no_outage(bucket):
    store = Store(bucket)
    store.write("_commit-1", b"{}")
    real = store.filesystem

    def open_and_lose(path, **options):
        stream = real.open_input_stream(path, **options)
        real.delete_file(path)
        return stream

    store.filesystem = SimpleNamespace(open_input_stream=open_and_lose, get_file_info=real.get_file_info)
    assert store.read("_commit-1") is None


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_twelve_writers_lose_nothing(children, tmp_path, request, kind):
    store = request.getfixturevalue("bucket") if kind == "s3" else tmp_path / "results"
    barrier = children.Barrier(12)
    writers = [children.Process(target=write, args=[store, tmp_path, number, barrier]) for number in range(12)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 12
    assert sorted(sb.list_runs(store)["measured"]) == [1] * 12 + [5] * 12
    (run,) = sb.load(store, host="host7")["run"].unique()
    sb.remove_run(run, store)
    assert len(sb.list_runs(store)) == 23


class Gateway(socketserver.ThreadingTCPServer):
    """Stands before the real S3 server, and can delay its answers or refuse with a status."""

    daemon_threads, delay, status = True, 0, None

    def finish_request(self, client, _):
        with socket.create_connection(self.behind) as server, suppress(OSError):
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
                if ready is client and self.status:
                    client.sendall(
                        f"HTTP/1.1 {self.status} No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()
                    )
                    return
                time.sleep(self.delay * (ready is server))
                (server if ready is client else client).sendall(data)


@pytest.fixture
def gateway(bucket):
    address, _, port = bucket.rpartition(":")
    with Gateway(("127.0.0.1", 0), None) as gateway:
        gateway.behind, gateway.store = ("127.0.0.1", int(port)), f"{address}:{gateway.server_address[1]}"
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        yield gateway
        gateway.shutdown()


def test_interrupting_a_slow_upload_loses_nothing_and_readers_go_on(bucket, gateway, tmp_path):
    Path("suite.toml").write_text(tomli_w.dumps(commands(500, w="true")))
    chance, gateway.delay = random.Random(1), 0.1
    for attempt in range(6):
        with command_line("run", "suite.toml", "--config", f"c{attempt}", "--store", gateway.store) as process:
            wait_for(lambda runs=attempt: _runs_in(bucket) > runs)
            seen = max(len(sb.load(bucket)) for _ in range(10))
            time.sleep(chance.uniform(0, 0.6))
            process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM]))
            assert process.wait() == 130
        assert len(sb.load(bucket)) >= seen and _runs_in(bucket) == attempt + 1


def _runs_in(store):
    try:
        return len(sb.list_runs(store))
    except sb.SpectrebenchError as error:
        assert "no store" in str(error).lower()
        return 0


def test_a_refusal_is_not_called_damage_and_an_outage_does_not_end_a_run(bucket, gateway, tmp_path):
    sb.import_files(FIXTURES / "pgbench.txt", config="imported", store=bucket)
    gateway.status = 403
    with pytest.raises(sb.SpectrebenchError) as raised:
        sb.load(gateway.store)
    assert not re.search("damage|[Dd]elete it|secret", str(raised.value))
    gateway.status = None
    Path("suite.toml").write_text(tomli_w.dumps(commands(12, w=f"echo >> {tmp_path}/begun; sleep 0.5")))
    with command_line("run", "suite.toml", "--config", "any", "--store", gateway.store) as process:
        wait_for(lambda: Path("begun").exists() and len(Path("begun").read_text()) > 3)
        gateway.status = 503
        time.sleep(8)
        gateway.status = None
        assert process.wait() == 0, process.communicate()[1]
    assert len(sb.load(bucket, config="any").query("primary")) == 12


def test_what_was_measured_in_an_outage_outlasts_a_kill_and_is_uploaded_later(bucket, gateway, tmp_path):
    Path("suite.toml").write_text(tomli_w.dumps(commands(500, w=f"echo >> {tmp_path}/begun; sleep 0.2")))
    with command_line("run", "suite.toml", "--config", "any", "--store", gateway.store):
        wait_for(Path("begun").exists)
        gateway.status = 503
        wait_for(lambda: len(Path("begun").read_text()) > 10)
    gateway.status = None
    assert _runs_in(bucket) == 0 or len(sb.load(bucket)) < 10
    assert len(sb.load(gateway.store)) == len(sb.load(bucket)) >= 10
