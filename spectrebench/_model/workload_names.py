"""The one name that a storage test has, whichever tool ran it."""

import re
from dataclasses import dataclass, replace

from spectrebench._model.units import short_size

#: The suite of all that `cost` measures, and its one test where each config is a command of its own.
COST_SUITE, COMMANDS = "cost", "the commands"
_SYNTHETIC_TOOLS = ("fio", "diskspd", "syscalls", "kernel", "stress-ng", "perf", "network", "sockperf", "iperf3")


@dataclass(frozen=True)
class StoragePattern:
    random: bool
    read_share: int
    block_size: int
    queue_depth: int
    threads: int
    #: The depth that was asked for, where the test could not have it.
    asked_depth: int | None = None

    def unqueued(self) -> "StoragePattern":
        """This test where each request is finished before the next begins."""
        return replace(self, queue_depth=1, asked_depth=self.queue_depth) if self.queue_depth > 1 else self

    @property
    def operation(self) -> str:
        return {100: "read", 0: "write"}.get(self.read_share, "mixed")

    @property
    def name(self) -> str:
        access = f"rw{self.read_share}" if self.operation == "mixed" else self.operation
        shape = f"{short_size(self.block_size)}-q{self.queue_depth}t{self.threads}"
        order = "rand" if self.random else ""
        return qualified(f"{order}{access}-{shape}", f"asked-{self.asked_depth}" if self.asked_depth else "")

    @property
    def parameters(self) -> dict[str, object]:
        return {
            "operation": self.operation,
            "block_size": self.block_size,
            "queue_depth": self.queue_depth,
            "threads": self.threads,
            **({"asked_depth": self.asked_depth} if self.asked_depth else {}),
        }


def qualified(name: str, *qualifiers: str) -> str:
    """A test's name, with the words that say what it measured instead."""
    return "-".join(filter(None, (name, *qualifiers)))


def kind_of(workload: object, tool: object = None) -> str:
    """Synthetic tests do one kernel operation in a loop. All else counts as an application's work."""
    pattern = r"(rand)?(read|write|rw\d+)-\d+[bkmg]-q\d+t\d+(-.+)?|getppid|context-switch|page-fault"
    is_synthetic = tool in _SYNTHETIC_TOOLS or re.fullmatch(pattern, str(workload))
    return "synthetic" if is_synthetic else "application"


def natural(value: object) -> list[tuple[int, str]]:
    """A sort key that puts q2 before q10."""
    parts = re.split(r"([0-9]{1,18})", "" if value is None else str(value))
    return [(int(part), part) if position % 2 else (0, part) for position, part in enumerate(parts)]
