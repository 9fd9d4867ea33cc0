"""Pieces of shell script that measure on the target, and the readers of what they print."""

import re
from typing import NamedTuple

from spectrebench._targets.disks import Disk

#: Prints how much the script's finished children fetched from a block device. See `cache_evidence`.
COUNT_READS = "grep -s ^read_bytes /proc/$$/io || true"
#: Prints the CPU time of the script's finished children, with all their threads. See `child_cpu_seconds`.
COUNT_CPU = "echo \"child_ticks: $(cut -d ' ' -f 16,17 /proc/$$/stat) $(getconf CLK_TCK)\""
#: Prints how many CPUs the script may use. See `cpu_count`.
COUNT_CPUS = 'echo "cpus: $(unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc)"'

# These count bytes from their own cache as read from a drive, so the count proves nothing.
_OWN_CACHE = re.compile(r"zfs|nfs\d*|cifs|smb3|9p|ceph|virtiofs|fuse.*")


def timed(script: str) -> str:
    """A script that times `script` on the target, so that the way there is not counted. See `elapsed`."""
    return f'began=$(date +%s%N)\n(\n{script}\n) || exit\nprintf "\\nelapsed_ns: %s\\n" $(($(date +%s%N) - began))'


def elapsed(output: str) -> float:
    return int(re.findall(r"^elapsed_ns: (\d+)$", output, re.MULTILINE)[-1]) / 1e9


def child_cpu_seconds(output: str) -> float:
    user, system, per_second = map(int, re.findall(r"^child_ticks: (.*)$", output, re.MULTILINE)[-1].split())
    return (user + system) / per_second


def cpu_count(output: str) -> int | None:
    found = re.search(r"^cpus: (\d+)$", output, re.MULTILINE)
    return int(found[1]) if found else None


class CacheEvidence(NamedTuple):
    #: For the test's name, so that it is never pooled with reads from the drive.
    qualifier: str = ""
    notes: tuple[str, ...] = ()


def cache_evidence(output: str, bytes_read: float, disk: Disk | None) -> CacheEvidence:
    """Whether less came from the drive than was read. O_DIRECT being accepted proves nothing."""
    fetched = re.search(r"^read_bytes: (\d+)$", output, re.MULTILINE)
    if not bytes_read or disk is None or disk.in_memory:
        return CacheEvidence()
    if _OWN_CACHE.fullmatch(disk.filesystem):
        note = f"{disk.filesystem} can answer reads from a cache without saying so, so these may not be the drive's."
        return CacheEvidence("maybe-cached", (note,))
    if fetched is None:
        note = "This kernel does not count each process's I/O, so reads from a cache cannot be ruled out."
        return CacheEvidence(notes=(note,))
    if int(fetched[1]) < bytes_read / 2:
        note = f"Most reads on {disk.filesystem} came from a cache or a network, not from a local drive."
        return CacheEvidence("cached", (note,))
    return CacheEvidence()
