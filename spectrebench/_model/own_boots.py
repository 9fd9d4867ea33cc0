"""The words that spectrebench adds to the command line of each boot that it makes on a server."""

import re

LEASE_UNIT = "spectrebench-lease.service"
#: Marks such a command line, so that it is never taken for the original.
MARKER = "spectrebench.once=1"
_ON_FAILURE = ("panic=30", "rd.shell=0", "rd.emergency=reboot", f"systemd.wants={LEASE_UNIT}")
#: A pattern for any one of these words.
OWN_WORD = "|".join([*map(re.escape, [MARKER, *_ON_FAILURE]), r"rd\.timeout=\d+"])


def way_back(seconds: int) -> list[str]:
    """The words that end a failed boot in the default entry.

    They do so after a panic, in the initramfs, and when the lease lapses. `seconds` is how long dracut waits for
    the root file system, and so for its passphrase. By itself it would wait for ever.
    """
    return [*_ON_FAILURE, f"rd.timeout={seconds}"]
