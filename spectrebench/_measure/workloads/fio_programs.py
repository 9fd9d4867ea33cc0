"""How fio is started, and how it fills a test file."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from spectrebench._measure.workloads.driver import Driver
from spectrebench._model.errors import CommandError, Option, Part
from spectrebench._targets.base import Program

FioJob = Mapping[str, object]


def fio_program(jobs: Sequence[FioJob], *flags: str, epilogue: str = "") -> Program:
    """fio with jobs that run side by side. A job file, unlike the command line, accepts no abbreviated option."""
    lines = []
    for job in jobs:
        # Threads, as in CrystalDiskMark. Forked jobs would also leave our process group.
        lines += ["[spectrebench]", "thread=1"]
        lines += [f"{key}={int(value) if isinstance(value, bool) else value}" for key, value in job.items()]
    return Program(["fio", "--output-format=json", *filter(None, flags), "-"], "\n".join([*lines, ""]), epilogue)


def fill(driver: Driver[Any], filename: str, size: int, engine: str, direct: bool) -> bool:
    """Write the whole test file, since holes are read without the drive. Returns whether I/O can be direct."""
    job = {"filename": filename, "size": size, "rw": "write", "bs": "1m", "refill_buffers": 1, "end_fsync": 1}
    result = driver.target.run(fio_program([job | {"ioengine": engine, "direct": direct}]), driver.folder)
    if result.code and direct and re.search("direct=1|O_DIRECT", result.stdout + result.stderr):
        driver.notes.append("This file system refuses direct I/O, so the page cache is in use.")
        return fill(driver, filename, size, engine, direct=False)
    if result.code:
        cause = " / ".join(re.findall(r"^fio: .*", result.stderr + result.stdout, re.MULTILINE)[:2]) or result.stderr
        engines: list[Part] = [", or another ", Option("engine"), ": libaio, io_uring or psync"]
        raise CommandError(
            f"fio could not write its test file with the engine {engine}: {cause.strip()}. Choose another ",
            Option("directory"),
            *(engines if driver.target.has_shell else []),
            ".",
        )
    return direct
