"""Figures whose method was corrected. Those from before and after must never be compared in silence."""

#: The parameter that says which method measured a value. Values from before it existed have revision 1.
REVISION = "revision"

# What changed, by tool or by workload.
_CORRECTIONS = {
    "fio": "latency now includes the submitting system call, and writes use fresh random data",
    "replay": "a pause no longer absorbs the request before it",
    "context-switch": "a round trip now counts as two switches",
    "tpch-q11": "its fraction is now divided by the scale",
}


def correction(tool: object, workload: object) -> str | None:
    """What was corrected in this measurement's method, if anything."""
    return _CORRECTIONS.get(str(tool)) or (_CORRECTIONS.get(str(workload)) if tool in ("syscalls", "tpch") else None)


def current_revision(tool: object, workload: object) -> dict[str, object]:
    """The parameter to store with a new measurement. Empty where nothing was ever corrected."""
    return {REVISION: 2} if correction(tool, workload) else {}
