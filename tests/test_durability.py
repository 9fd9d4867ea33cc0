"""Kills, a full disk and many writers: the store opens, with every finished measurement."""

import json
import multiprocessing
import random
import subprocess
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from pyarrow import fs
from support import FIXTURES, ROOT, commands, free_port, listening, started, wait_for

import spectrebench as sb

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def children():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "spectrebench._api.running", "spectrebench._api.importing"])
    return context


def keep_running(folder):
    sb.run(commands(10_000, tick=f"echo >> {folder}/begun"), config="any", store=folder / "store", directory=folder)


def keep_importing(folder):
    for number in range(10_000):
        (folder / "table.csv").write_text("test,a (s)\n" + "".join(f"w{row},{number + 1}\n" for row in range(3)))
        with (folder / "begun").open("a") as log:
            log.write("\n")
        sb.import_files(folder / "table.csv", store=folder / "store")


@pytest.mark.parametrize(("work", "rows_each"), [(keep_running, 1), (keep_importing, 3)])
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
    assert len(sb.load()) == len(Path("begun").read_text()) - 1 > 2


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
