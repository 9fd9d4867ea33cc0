"""Workloads' names as a reader would say them."""

import re

_OPERATIONS = {"read": "read", "write": "write"}
_SIZES = {"b": "B", "k": "KiB", "m": "MiB", "g": "GiB"}
_SCRIPTS = {"ro": "read-only", "rw": "read-write", "tpcb": "TPC-B"}
_COPIED = {"large": "large files", "tree": "a game folder"}
_STORAGE = re.compile(r"(rand)?(read|write|rw(\d+))-(\d+)([bkmg])-q(\d+)t(\d+)((?:-[a-z\d]+)*)( .*)?")


def readable(label: str) -> str:
    """`randread-4k-q32t1` as `Random read 4 KiB, Q32 T1`. A name of the user's own stays as it is."""
    if match := _STORAGE.fullmatch(label):
        random, operation, share, size, unit, depth, threads, caveats, rest = match.groups()
        access = f"{'Random' if random else 'Sequential'} {_OPERATIONS.get(operation, f'{share}% read')}"
        remark = caveats and f",{caveats.replace('-', ' ')}"
        return f"{access} {size} {_SIZES[unit]}, Q{depth} T{threads}{remark}{rest or ''}"
    if match := re.fullmatch(r"pgbench-(ro|rw|tpcb)(-prepared)?-s(\d+)(?:-c(\d+))?( .*)?", label):
        script, prepared, scale, clients, rest = match.groups()
        details = [f"pgbench {_SCRIPTS[script]}", prepared and "prepared", f"scale {scale}"]
        details.append(f"{clients} clients" if clients not in (None, "16") else None)
        return ", ".join(filter(None, details)) + (rest or "")
    if match := re.fullmatch(r"tpch-q0?(\d+)(?:-(\d+)g)?( .*)?", label):
        size = f", {match[2]} GB" if match[2] else ""
        return f"Query {match[1]}{size}{match[3] or ''}"
    if match := re.fullmatch(r"copy-(large|tree)-(read|write)( .*)?", label):
        return f"Copy {_COPIED[match[1]]} {'from' if match[2] == 'read' else 'to'} the drive{match[3] or ''}"
    return label
