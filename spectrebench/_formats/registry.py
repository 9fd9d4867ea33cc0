"""Every tool whose reports can be read. A new format takes one file, and one line here."""

from dataclasses import replace
from typing import Protocol

from spectrebench._formats import (
    diskmark,
    diskspd,
    fio_json,
    fio_text,
    github_action_benchmark,
    go_test,
    google_benchmark,
    hyperfine,
    iperf3,
    kernel_test_robot,
    lmbench,
    perf_bench,
    pgbench,
    phoronix,
    redis_benchmark,
    shell_time,
    sockperf,
    stress_ng,
    sysbench,
    unixbench,
    wrk,
)
from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model.errors import FormatError


class Reader(Protocol):
    """A module that reads one tool's reports, wherever in the text they stand.

    It may have a `TYPED`, where the tool has options that change its figures and do not show in its report.
    """

    def recognises(self, text: str) -> bool: ...

    def read(self, text: str) -> list[Reading]: ...


READERS: dict[str, Reader] = {
    "fio-json": fio_json,
    "fio": fio_text,
    "phoronix": phoronix,
    "diskspd": diskspd,
    "hyperfine": hyperfine,
    "crystaldiskmark": diskmark,
    "pgbench": pgbench,
    "sysbench": sysbench,
    "unixbench": unixbench,
    "google-benchmark": google_benchmark,
    "redis-benchmark": redis_benchmark,
    "wrk": wrk,
    "sockperf": sockperf,
    "iperf3": iperf3,
    "stress-ng": stress_ng,
    "perf-bench": perf_bench,
    "lmbench": lmbench,
    "go": go_test,
    "kernel-test-robot": kernel_test_robot,
    "github-action-benchmark": github_action_benchmark,
    "time": shell_time,
}


def formats_in(text: str) -> list[str]:
    names = [name for name, reader in READERS.items() if reader.recognises(text)]
    if "github-action-benchmark" in names:  # it quotes other tools, and the messages of commits
        return ["github-action-benchmark"]
    # fio can print each run in both forms, and how long a benchmark took to run is no result of it.
    redundant = {"fio" if "fio-json" in names else "", "time" if len(names) > 1 else ""}
    return [name for name in names if name not in redundant]


def _read_each_run(reader: Reader, text: str) -> list[Reading]:
    typed: CommandOptions | None = getattr(reader, "TYPED", None)
    runs = [run for run in typed.runs(text) if reader.recognises(run[0])] if typed else []
    whole = reader.read(text)  # which also finds a failure between two reports
    if not any(parameters for _, parameters in runs) and len(runs) < 2:
        return whole
    found = []
    for report, parameters in runs:
        found += [replace(one, parameters=parameters | one.parameters) for one in reader.read(report)]
    return found


def read_as(name: str, text: str) -> list[Reading]:
    """The readings of one format."""
    try:
        return _read_each_run(READERS[name], text)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, OSError) as error:
        # A field is absent or of the wrong kind: one cause, whichever field it is.
        raise FormatError(
            f"the report is incomplete or was edited ({type(error).__name__}: {error}). Save it unchanged."
        ) from error
