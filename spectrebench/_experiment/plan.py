"""An experiment's plan: checked in full before any boot, and turned into a schedule."""

import hashlib
import json
import random
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from spectrebench._errors import InputError
from spectrebench._stats.sequential import plan_looks
from spectrebench._text import PathLike, listing
from spectrebench._toml import LocalPath, Name, Seconds, Size, Strict, load_toml, validate
from spectrebench._workloads.driver import Options
from spectrebench._workloads.suites import Suite, load_suite, refuse_unused

PlanSource = PathLike | Mapping[str, Any]

_KEYS_OF_KIND = {
    "vm": {"host", "kernel", "accelerator", "cpu", "cpus", "memory", "disk", "scratch", "boot_timeout"},
    "local": {"host"},
    "ssh": {"hosts", "ssh_config", "boot_timeout"},
}
_BOOT_SECONDS = {"vm": 15, "local": 90, "ssh": 60}


class Config(Strict):
    cmdline: Annotated[str, Field(pattern=r"^[\w .,:=/+-]*$", max_length=1000)] = ""
    #: The per-process switches. True turns the mitigation on.
    prctl: dict[Literal["store_bypass", "indirect_branch"], bool] = Field(default_factory=dict)
    factors: dict[Name, bool] = Field(default_factory=dict)
    #: Text that a vulnerability's line, or `microcode`, must hold.
    expect: dict[str, str] = Field(default_factory=dict)

    @property
    def parameters(self) -> list[str]:
        return self.cmdline.split()


class TargetKeys(Strict):
    kind: Literal["vm", "local", "ssh"] = "vm"
    host: Name | None = None
    hosts: list[Name] = Field(default_factory=list)
    ssh_config: LocalPath | None = None
    boot_timeout: Seconds = 600
    kernel: LocalPath | None = None
    accelerator: Literal["auto", "tcg", "kvm"] = "auto"
    cpu: Annotated[str, Field(pattern=r"^[\w.,=+-]+$")] | None = None
    cpus: Annotated[int, Field(ge=1, le=255)] | None = None
    memory: Annotated[Size, Field(ge=2**28)] = 2 * 2**30
    disk: Annotated[Size, Field(ge=2**26)] = 16 * 2**30
    scratch: LocalPath | None = None

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        if foreign := self.model_fields_set - _KEYS_OF_KIND[self.kind] - {"kind"}:
            keys = listing(sorted(_KEYS_OF_KIND[self.kind]), 12)
            raise ValueError(f"{listing(sorted(foreign))} does not apply to the kind {self.kind}, which takes {keys}")
        names = [host.rpartition("@")[2] for host in self.hosts]
        if self.kind == "ssh" and not 0 < len(set(names)) == len(names):
            raise ValueError('hosts must list each server once, such as ["db1", "root@db2"]')
        return self


class PlanKeys(Options):
    suites: Annotated[list[str | dict[str, Any]], Field(min_length=1)]
    baseline: str
    blocks: Annotated[int, Field(ge=1, le=1000)] = 5
    seed: int = 0
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.02
    stop_early: bool = False
    allow_same_state: bool = False
    target: TargetKeys = TargetKeys()
    configs: Annotated[dict[Name, Config], Field(min_length=2)]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.baseline not in self.configs:
            raise ValueError(f"baseline: {self.baseline!r} is not one of the configs ({listing(self.configs, 20)})")
        if self.stop_early and len(self.target.hosts) > 1:
            raise ValueError("stop_early: it works for one host, and the plan lists several")
        if self.connection and self.target.kind == "vm":
            raise ValueError("connection: a guest has no network, and starts its own PostgreSQL")
        seen: dict[str, str] = {}
        for name, config in self.configs.items():
            # On bare metal the user can change what a plan cannot, such as the firmware.
            told_apart_by = {"cmdline", "prctl"} | ({"expect"} if self.target.kind == "local" else set())
            twin = seen.setdefault(config.model_dump_json(include=told_apart_by), name)
            if twin != name and not self.allow_same_state:
                raise ValueError(
                    f"configs.{name}: it is the same as {twin}. If that is meant, set allow_same_state = true"
                )
        return self


@dataclass(frozen=True)
class Step:
    block: int
    config: str


@dataclass(frozen=True)
class Plan:
    keys: PlanKeys
    suites: list[Suite]

    @property
    def hosts(self) -> list[str]:
        """SSH destinations. The other kinds have one machine, with no name."""
        return self.keys.target.hosts or [""]

    @property
    def reboots(self) -> bool:
        configs = self.keys.configs.values()
        return any(config.parameters for config in configs) or not any(config.prctl for config in configs)

    @property
    def looks(self) -> dict[int, float]:
        return plan_looks(self.keys.blocks) if self.keys.stop_early else {}

    @property
    def measuring_seconds(self) -> float:
        return sum(suite.seconds(self.keys) for suite in self.suites)

    @property
    def boot_seconds(self) -> float:
        kind = self.keys.target.kind
        return _BOOT_SECONDS[kind] if self.reboots or kind == "vm" else 0

    def steps(self, host: str) -> list[Step]:
        """Each block has a seed of its own, so adding blocks leaves the earlier ones as they were."""
        configs = sorted(self.keys.configs)
        return [
            Step(block, config)
            for block in range(1, self.keys.blocks + 1)
            for config in sorted(
                configs, key=lambda name: random.Random(f"{self.keys.seed}/{host}/{block}/{name}").random()
            )
        ]

    def fingerprint(self) -> str:
        """What makes two plans the same experiment. More blocks, hosts or patience do not."""
        keys = self.keys
        elsewhere = {"kernel", "scratch", "ssh_config", "hosts", "boot_timeout"}
        described = keys.model_dump(
            mode="json", exclude_defaults=True, exclude={"blocks", "suites", "allow_same_state"}
        )
        described["target"] = keys.target.model_dump(mode="json", exclude_defaults=True, exclude=elsewhere)
        described |= {
            "suites": [
                [suite.name, suite.defaults.model_dump(mode="json", exclude_defaults=True)] for suite in self.suites
            ],
            "kernel": keys.target.kernel and keys.target.kernel.resolve().name,
            "machine": None if keys.target.hosts else socket.gethostname(),
            "looks": self.looks,
        }
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]


def load_plan(source: PlanSource) -> Plan:
    if isinstance(source, Mapping):
        content, where, folder = source, "The plan", Path()
    else:
        content, where, folder = load_toml(source), str(source), Path(source).expanduser().parent
    keys = validate(PlanKeys, content, where, folder)
    try:
        suites = [load_suite(suite, folder) for suite in keys.suites]
        refuse_unused(keys, suites)
    except InputError as error:
        raise InputError(f"{where}: suites: {error}") from error
    if len({suite.name for suite in suites}) < len(suites):
        raise InputError(f"{where}: suites: two have the same name. Remove or rename one.")
    return Plan(keys, suites)
