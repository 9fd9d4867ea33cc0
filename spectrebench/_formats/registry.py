"""Every tool whose reports can be read. A new format takes one file, and one line here."""

from typing import Protocol

from spectrebench._formats import (
    diskmark,
    diskspd,
    fio_json,
    fio_text,
    google_benchmark,
    hyperfine,
    iperf3,
    perf_bench,
    pgbench,
    phoronix,
    redis_benchmark,
    sockperf,
    stress_ng,
    sysbench,
    unixbench,
    wrk,
)
from spectrebench._formats.reading import Reading
from spectrebench._model.errors import FormatError


class Reader(Protocol):
    """A module that reads one tool's reports, wherever in the text they stand."""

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
}


def read_as(name: str, text: str) -> list[Reading]:
    """The readings of one format."""
    try:
        return READERS[name].read(text)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, OSError) as error:
        # A field is absent or of the wrong kind: one cause, whichever field it is.
        raise FormatError(
            f"the report is incomplete or was edited ({type(error).__name__}: {error}). Save it unchanged."
        ) from error
