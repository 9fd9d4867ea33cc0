"""All that the measurements say of what was measured, and under what."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from spectrebench._model.corrections import REVISION, correction
from spectrebench._model.errors import InputError
from spectrebench._model.schema import PARAMETER_COLUMNS, from_json
from spectrebench._model.units import parse_size, short_size
from spectrebench._system.state import StoredState

#: Sorted (name, value) pairs: the tool, every parameter that changes the figure, and whether it was emulated.
Setup = tuple[tuple[str, str], ...]
EMULATED = "emulated"


class Description(NamedTuple):
    """What some rows have in common."""

    host: Any
    config: Any
    workload: Any
    metric: str
    unit: str
    higher_is_better: bool
    primary: bool
    control: bool
    suite: Any
    device: Any
    origin: Any
    source: Any
    cpu: Any
    governor: Any
    filesystem: Any
    virtualised: Any
    tool_version: Any
    kernel: Any
    vulnerabilities: Any
    cpu_flags: Any
    switches: Any
    microcode: Any
    emulated: Any
    tool: Any
    parameters: Any
    operation: Any
    engine: Any
    block_size: Any
    queue_depth: Any
    threads: Any
    size: Any

    @property
    def is_emulated(self) -> bool:
        return str(self.emulated).lower() in ("true", "1", "1.0", "yes")

    @property
    def setup(self) -> Setup:
        return _setup(self.tool, self.workload, self.parameters, self[-len(PARAMETER_COLUMNS) :], self.is_emulated)

    @property
    def state(self) -> StoredState:
        return StoredState(self.vulnerabilities, self.cpu_flags, self.switches, self.microcode)


@lru_cache(maxsize=4096, typed=True)
def _setup(tool: object, workload: object, parameters: object, common: tuple[object, ...], is_emulated: bool) -> Setup:
    columns = zip(("tool", *PARAMETER_COLUMNS), (tool, *common), strict=True)
    settings = from_json(parameters) | {name: value for name, value in columns if value is not None}
    if correction(tool, workload):
        settings.setdefault(REVISION, 1)
    settings[EMULATED] = "yes" if is_emulated else "no"
    return tuple(sorted((name, _as_text(name, value)) for name, value in settings.items() if value is not None))


def _as_text(name: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if name.endswith("size") and isinstance(value, str):
        with suppress(InputError):  # a table can spell one size in several ways
            value = parse_size(value)
    return short_size(value) if name.endswith("size") and isinstance(value, int) and value else str(value)
