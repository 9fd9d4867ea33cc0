import errno
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from spectrebench._model.errors import StoreError, StoreUnavailableError
from spectrebench._store.location import Store, is_uri
from spectrebench._store.transaction import parquet_files


@pytest.mark.parametrize("location", ["new/folder", "mock:///bucket/", "FILE://{here}/new"])
def test_files_come_and_go_alike_on_any_file_system(location):
    store = Store(location.format(here=Path.cwd()))
    assert (store.exists(), parquet_files(store), store.read("absent")) == (False, [], None)
    names = [
        "b.parquet",
        "a.parquet",
        "_raw/run/out.gz",
        "_raw/run/more",
        "_partial.parquet",
        ".hidden.parquet",
        "note",
    ]
    for name in [*names, "folder.parquet/c.parquet"]:
        store.write(name, b"old")
        store.write(name, name.encode())
    assert [store.read(name) for name in names] == [name.encode() for name in names]
    assert store.exists() and parquet_files(store) == ["a.parquet", "b.parquet"]
    store.delete("a.parquet")
    store.delete_folder("_raw/run")
    assert [store.read(name) is None for name in names[:3]] == [False, True, True]
    assert (store.local, is_uri(location)) == ("mock" not in location, "://" in location)


def test_checking_for_writing_leaves_nothing_behind():
    store = Store("results")
    store.check_writable()
    store.delete("absent")
    store.delete_folder("absent")
    assert list(Path("results").iterdir()) == []
    Path("file").touch()
    with pytest.raises(StoreError, match=r"Cannot write to the store file/results: Not a directory. Check its path"):
        Store("file/results").check_writable()


def test_an_upload_never_goes_to_the_real_name(remote):
    opened, real = [], remote.filesystem

    class Watched:
        def __getattr__(self, name):
            return getattr(real, name)

        def open_output_stream(self, path, **options):
            opened.append(path)
            return real.open_output_stream(path, **options)

    remote.filesystem = Watched()
    remote.write("run.parquet", b"whole")
    assert [path.rpartition("-")[0] for path in opened] == ["bucket/_partial"] and remote.read(
        "run.parquet"
    ) == b"whole"


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (OSError("AWS Error ACCESS_DENIED."), StoreError, "ACCESS_DENIED. Check the bucket"),
        (OSError("HTTP status 503"), StoreUnavailableError, "503. Its server is down"),
        (OSError(errno.ECONNRESET, "Connection reset"), StoreUnavailableError, "bucket: Connection reset. Its"),
    ],
)
def test_a_refusal_is_final_and_an_outage_is_not(remote, error, kind, message):
    with pytest.raises(StoreError, match=message) as raised, remote.failing_as("read"):
        raise error
    assert raised.type is kind


def test_a_read_that_breaks_off_is_an_outage_unless_the_file_is_gone(remote):
    remote.write("there", b"whole")
    broken = MagicMock()
    broken.__enter__().read.side_effect = OSError("Failed to flush response stream")
    remote.filesystem = SimpleNamespace(
        open_input_stream=lambda *_, **__: broken, get_file_info=remote.filesystem.get_file_info
    )
    assert remote.read("gone") is None
    with pytest.raises(StoreUnavailableError, match="Failed to flush"):
        remote.read("there")


def test_keys_in_a_uri_reach_the_client_with_time_limits_and_stay_out_of_the_name():
    store = Store("S3://a%2Fkey:se:c@ret%25@bucket/runs?region=us-east-1&endpoint_override=127.0.0.1:1")
    _, (options,) = store.filesystem.__reduce__()
    expected = {"access_key": "a/key", "secret_key": "se:c@ret%", "endpoint_override": "127.0.0.1:1"}
    expected |= {"connect_timeout": 5, "request_timeout": 10}
    assert {name: options[name] for name in expected} == expected
    assert (store.name, store.path("x"), store.local) == ("s3://bucket/runs", "bucket/runs/x", False)


@pytest.mark.parametrize(
    "uri",
    [
        "nothing://key:secret@host/x",
        "nothing://key:a?b=secret@host/x",
        "nothing://key:secret@host/x?token=secret",
        "nothing://host/x?endpoint=127.0.0.1:1&token=a@secret",
        "nothing://host/x?token=a secret",
    ],
)
def test_keys_and_the_query_stay_out_of_the_error_of_a_store_that_cannot_be_opened(uri):
    with pytest.raises(StoreError, match=r"store nothing://host/x: .*nothing://host/x") as raised:
        Store(uri)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("action", "call"),
    [
        ("read", lambda store: parquet_files(store)),
        ("read", lambda store: store.read("x")),
        ("delete from", lambda store: store.delete("x")),
        ("delete from", lambda store: store.delete_folder("x")),
    ],
)
def test_an_error_says_what_could_not_be_done(action, call):
    Path("loop").symlink_to("loop")
    with pytest.raises(StoreError, match=f"^Cannot {action} the store loop/results: "):
        call(Store("loop/results"))


def test_the_file_that_checks_for_writing_is_empty_and_hidden_from_readers(remote, monkeypatch):
    monkeypatch.setattr(remote, "delete", lambda name: None)
    remote.check_writable()
    assert remote.written[0].startswith("_partial-") and remote.read(remote.written[0]) == b""
