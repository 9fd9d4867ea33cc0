"""The one name that a storage test has, whichever tool ran it."""

import re
from dataclasses import dataclass

from spectrebench._units import short_size


@dataclass(frozen=True)
class StoragePattern:
    random: bool
    read_share: int
    block_size: int
    queue_depth: int
    threads: int

    @property
    def operation(self) -> str:
        return {100: "read", 0: "write"}.get(self.read_share, "mixed")

    @property
    def name(self) -> str:
        access = f"rw{self.read_share}" if self.operation == "mixed" else self.operation
        shape = f"{short_size(self.block_size)}-q{self.queue_depth}t{self.threads}"
        return f"{'rand' * self.random}{access}-{shape}"

    @property
    def parameters(self) -> dict[str, object]:
        return {
            "operation": self.operation,
            "block_size": self.block_size,
            "queue_depth": self.queue_depth,
            "threads": self.threads,
        }


def kind_of(workload: object) -> str:
    """Synthetic tests do one kernel operation in a loop. All else counts as an application's work."""
    pattern = r"(rand)?(read|write|rw\d+)-\d+[bkmg]-q\d+t\d+|getppid|context-switch|page-fault"
    return "synthetic" if re.fullmatch(pattern, str(workload)) else "application"
