"""Real strace and real fio. Each program's requests are known from its own source."""

import json
import os
import re
import signal
import sys
import warnings
from pathlib import Path

import pytest
from support import command_line, processes_in, wait_for

import spectrebench as sb
from spectrebench._measure.workloads import traces

KNOWN_WRITES = [(number % 3, number // 3 * 5000 + number % 7, 1 + 13 * number) for number in range(300)]


def python(source):
    Path("program.py").write_text(f"import ctypes, mmap, os\nfrom threading import Thread\n{source}")
    # Through env, since the ordinary user who runs these tests may start this Python without being able to look it up.
    return ["env", sys.executable, "-BIS", "program.py"]


def recorded(command):
    """Each request as (file, action, offset, length), and the trace's length in seconds."""
    requests = traces.read_log(sb.record(command, "app.trace"))
    return [(one.file, one.action, one.offset, one.length) for one in requests], requests[-1].microsecond / 1e6


def numbered(requests, actions=("write", "sync", "datasync")):
    """The requests to the files that were written, which are numbered from 0 as they first come."""
    files = list(dict.fromkeys(file for file, action, *_ in requests if action == "write"))
    return [
        (files.index(file), action, *rest) for file, action, *rest in requests if file in files and action in actions
    ]


@pytest.fixture
def replay_is_traced(monkeypatch, tmp_path):
    """Puts strace round each fio. Gives the calls of the last one, as (file's name, call, arguments)."""
    Path("bin").mkdir()
    calls = "openat,pread64,pwrite64,fsync,fdatasync"
    Path("bin/fio").write_text(f'#!/bin/sh\nexec strace -fqqy -s0 -e {calls} -o {tmp_path}/log /usr/bin/fio "$@"\n')
    Path("bin/fio").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    return lambda: [line.split(maxsplit=1)[1] for line in Path("log").read_text().splitlines() if "/trace0" in line]


def replayed(**options):
    return sb.run(
        {"tool": "replay", "warmup": False, "repeats": 1, "workloads": [{"name": "app", "trace": "app.trace"}]}
        | options,
        config="any",
    )


def test_300_known_writes_are_the_traces_writes_and_the_replay_issues_them(replay_is_traced):
    source = f"""
files = [os.open(f"secret name {{number}}", os.O_WRONLY | os.O_CREAT) for number in range(3)]
for file, offset, length in {KNOWN_WRITES}:
    os.pwrite(files[file], b"PRIVATE".ljust(length)[:length], offset)
    os.write(1, b"")
os.fdatasync(files[1])
"""
    requests, _ = recorded(python(source))
    expected = [(file, "write", offset, length) for file, offset, length in KNOWN_WRITES]
    assert numbered(requests) == [*expected, (1, "datasync", 0, 0)]
    text = Path("app.trace").read_text()
    assert not any(word in text for word in ("secret", "PRIVATE", "program", "python", "/"))

    replayed()
    issued = []
    for call in replay_is_traced():
        if call.startswith("pwrite64"):
            file, _, length, offset = call.partition(")")[0].split(", ")
            issued.append((file.partition("<")[2], "write", int(offset), int(length)))
    assert numbered(issued) == expected
    assert sum(call.startswith("fdatasync") for call in replay_is_traced()) == 1
    assert not any(re.search(r"O_DIRECT\b", call) for call in replay_is_traced())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("os.write(f, b'abc'); os.writev(f, [b'de', b'f'])", [(0, 3), (3, 3)]),
        (
            "os.lseek(f, 100, 0); os.write(f, b'a'); os.pwrite(f, b'b', 7); os.write(f, b'c')",
            [(100, 1), (7, 1), (101, 1)],
        ),
        ("os.write(os.dup(f), b'ab'); os.dup2(f, 40); os.write(40, b'c'); os.write(f, b'd')", [(0, 2), (2, 1), (3, 1)]),
        (
            "os.write(f, b'a'); os.fork() or (os.write(f, b'bc'), os._exit(0)); os.wait(); os.write(f, b'd')",
            [(0, 1), (1, 2), (3, 1)],
        ),
        (
            "t = Thread(target=os.dup2, args=(f, 50)); os.write(f, b'a'); t.start(); t.join(); os.write(50, b'b')",
            [(0, 1), (1, 1)],
        ),
        ("os.write(f, b'abcd'); os.write(os.open('a, b>', os.O_WRONLY | os.O_APPEND), b'e')", [(0, 4), (4, 1)]),
        ("os.write(f, b'ab'); os.rename('a, b>', 'c'); open('c', 'ab', 0).write(b'c')", [(0, 2), (2, 1)]),
        ("os.unlink('a, b>'); os.write(f, b'a'); os.pwritev(f, [b'bc'], 9)", [(0, 1), (9, 2)]),
        ("os.write(f, b'a'); os.close(f); r, w = os.pipe(); os.read(f, os.write(w, b'no'))", [(0, 1)]),
        ("os.write(f, b'a'); os.mkfifo('p'); os.write(os.open('p', os.O_RDWR), b'no'); os.unlink('p')", [(0, 1)]),
        ("os.write(f, b'a'); open('/dev/null', 'w').write('no'); os.fsync(os.open('.', os.O_RDONLY))", [(0, 1)]),
        (
            "g = os.open('program.py', 0); os.sendfile(f, g, 2, 5); at = ctypes.pointer(ctypes.c_long(60))\n"
            "ctypes.CDLL(None).copy_file_range(g, None, f, at, 4, 0)",
            [(0, 5), (60, 4)],
        ),
    ],
)
def test_each_write_has_its_true_offset_and_only_regular_files_count(source, expected):
    requests, _ = recorded(python(f"f = os.open('a, b>', os.O_RDWR | os.O_CREAT | os.O_EXCL)\n{source}"))
    assert numbered(requests) == [(0, "write", *pair) for pair in expected]


def test_a_file_that_was_there_is_appended_to_at_its_end_and_one_that_is_made_again_is_another():
    Path("log").write_bytes(bytes(1000))
    requests, _ = recorded("echo a >> log; echo bb >> log; echo c > new; rm new; echo d >> new; echo e > new")
    assert [request[:1] + request[2:] for request in numbered(requests)] == [
        (0, 1000, 2),
        (0, 1002, 3),
        (1, 0, 2),
        (2, 0, 2),
        (3, 0, 2),
    ]
    kinds = {file: file[:3] for file, action, *_ in requests if action == "write"}
    assert list(kinds.values())[:2] == ["old", "new"]


def test_reads_have_the_size_that_came_back_and_every_kind_of_flush_is_kept():
    source = """
f = os.open("f", os.O_RDWR | os.O_CREAT | os.O_DSYNC)
os.write(f, bytes(10)); os.pread(f, 4096, 4); os.read(f, 4096); os.fsync(f)
"""
    requests, _ = recorded(python(source))
    everything = numbered(requests, ("read", "write", "sync", "datasync"))
    assert everything == [(0, "write", 0, 10), (0, "datasync", 0, 0), (0, "read", 4, 6), (0, "sync", 0, 0)]
    assert numbered(recorded("echo a > f; sync -f f")[0]) == [(0, "write", 0, 2), (0, "sync", 0, 0)]


def test_direct_and_cached_files_replay_as_they_ran(replay_is_traced):
    Path("there").write_bytes(bytes(3 * 2**20))
    recorded("dd if=there of=made iflag=direct bs=8k skip=300 count=2 status=none")
    frame = replayed(repeats=2)
    calls = replay_is_traced()
    (opened_directly,) = {call.split('"')[1] for call in calls if re.search(r"O_DIRECT\b", call) and '"' in call}
    assert sum(call.startswith("pread64") and f"/{opened_directly}>" in call for call in calls) == 2
    assert sum(call.startswith("pwrite64") and "/new" in call for call in calls) == 2
    assert frame["error"].isna().all() and json.loads(frame["parameters"].iloc[0])["direct"]


def test_each_repeat_makes_the_programs_new_files_anew(replay_is_traced, tmp_path):
    recorded("echo a > made")
    Path("bin/fio").write_text(f'#!/bin/sh\nls >> {tmp_path}/seen\nexec /usr/bin/fio "$@"\n')
    replayed(repeats=2)
    seen = Path("seen").read_text().split()
    assert seen.count("buffered") == 2 and not any(name.startswith("new") for name in seen)


def test_a_new_file_that_was_filled_unseen_can_still_be_read_in_a_replay():
    source = "f = os.open('f', os.O_RDWR | os.O_CREAT | os.O_EXCL); os.ftruncate(f, 9000); os.pread(f, 100, 8000)"
    recorded(python(source))
    assert replayed()["error"].isna().all()


def test_a_programs_own_pause_is_kept():
    assert recorded("echo a > f; sleep 0.4; echo b >> f")[1] > 0.35


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("f = open('table.db', 'w+b'); f.truncate(10); mmap.mmap(f.fileno(), 10)", "mapped 1 file of data.*table.db"),
        ("assert ctypes.CDLL(None).syscall(425, 4, bytes(120)) >= 0 or os._exit(9)", "used io_uring|status 9"),
        ("raise SystemExit(3)", "ended with status 3"),
    ],
)
def test_it_says_what_the_trace_lacks(source, said):
    with pytest.warns(sb.SpectrebenchWarning, match=said):
        recorded(python(source))


def test_libraries_and_locales_are_not_called_data(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    with warnings.catch_warnings(action="error"):
        recorded(python("import ssl, locale; locale.setlocale(locale.LC_ALL, '')"))


def test_the_command_passes_the_programs_own_flags_on_and_replaces_only_its_own_trace(cli):
    for _ in range(2):
        ended = cli("record", "--output", "app.trace", "--", "dd", "if=/dev/zero", "of=f", "count=3", "status=none")
        assert ended.code == 0 and "--trace app.trace" in ended.err
    assert "replay-app" in cli("run", "apps", "--trace", "app.trace", "--config", "any", "--quick").out
    Path("fio.log").write_text("fio version 3 iolog\n")
    refused = cli("record", "--output", "fio.log", "touch", "ran")
    assert refused.code == 2 and Path("fio.log").read_text() == "fio version 3 iolog\n" and not Path("ran").exists()
    assert "no program 'ls | wc'" in cli("record", "--output", "app.trace", "ls | wc").err


def test_ctrl_c_ends_a_server_and_keeps_its_trace(tmp_path):
    server = "mkdir in; cd in; echo a > f; exec sleep 200"
    with command_line("record", "--output", "app.trace", "--", "sh", "-c", server) as process:
        wait_for(lambda: "sleep" in processes_in(tmp_path))
        os.kill(process.pid, signal.SIGINT)
        assert "ended by signal" in process.communicate()[1]
    assert not processes_in(tmp_path) and " write 0 2" in Path("app.trace").read_text()


@pytest.mark.parametrize("name", ["../precious", "/etc/passwd", "new1/../../x"])
def test_a_shared_recording_cannot_name_a_path(name):
    Path("app.trace").write_text(f"fio version 3 iolog\n0 recorded-by-spectrebench add\n1 {name} write 0 10\n")
    with pytest.raises(sb.SpectrebenchError, match="which no recording does"):
        replayed()
