"""An experiment's plan: checked in full before any boot, and turned into a schedule."""

import hashlib
import json
import random
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from spectrebench._measure.boot.config import Config, need_reboots
from spectrebench._measure.boot.method import BootMethod
from spectrebench._measure.boot.registry import ALL_TARGET_KEYS, TargetKeys
from spectrebench._measure.workloads.driver import PlanNeeds
from spectrebench._measure.workloads.options import Options
from spectrebench._measure.workloads.registry import ALL_OPTIONS
from spectrebench._measure.workloads.suites import Suite, load_suite, refuse_unused
from spectrebench._model.errors import InputError
from spectrebench._model.files import PathLike, local_path
from spectrebench._model.masking import mask_settings
from spectrebench._model.validation import Name, load_toml, merged, validate
from spectrebench._model.words import listing
from spectrebench._stats.sequential import Looks

PlanSource = PathLike | Mapping[str, Any]
if TYPE_CHECKING:
    _Target = TargetKeys
else:
    _Target = ALL_TARGET_KEYS

# Changing these does not make another experiment.
_PLAN_DETAILS = {"blocks", "suites", "allow_same_state", "interleave", "count_entries"}
_TARGET_DETAILS = {"kernel", "scratch", "ssh_config", "hosts", "boot_timeout", "lease"}


class PlanKeys(Options):
    suites: Annotated[list[str | dict[str, Any]], Field(min_length=1)]
    baseline: str
    blocks: Annotated[int, Field(ge=1, le=1000)] = 5
    seed: int = 0
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.02
    stop_early: bool = False
    allow_same_state: bool = False
    interleave: bool = True
    together: bool = False
    target: _Target = _Target()
    configs: Annotated[dict[Name, Config], Field(min_length=2)]

    @property
    def hosts(self) -> list[str]:
        """SSH destinations. The other kinds of target have one machine, with no name."""
        return getattr(self.target, "hosts", []) or [""]

    @property
    def needs_reboots(self) -> bool:
        """Configs that are all alike get them too, unless they are to run together."""
        are_all_plain = not any(any(config.identity(user_changes_machine=False)) for config in self.configs.values())
        return need_reboots(self.configs.values()) and not (self.together and are_all_plain)

    def may_share_a_state(self, one: str, other: str) -> bool:
        """Configs with the same factors are meant as replicates."""
        first, second = self.configs[one], self.configs[other]
        return self.allow_same_state or bool(first.factors and first.factors == second.factors)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.baseline not in self.configs:
            raise ValueError(f"baseline: {self.baseline!r} is not one of the configs ({listing(self.configs, 20)})")
        if self.stop_early and len(self.hosts) > 1:
            raise ValueError("stop_early: it works for one host, and the plan lists several")
        if self.together:
            self._check_together()
        if any(config.registry for config in self.configs.values()):
            self._check_registry()
        user_changes_machine = self.target.boot_method(reboots=True).user_changes_machine
        first_with: dict[object, str] = {}
        for name, config in self.configs.items():
            first = first_with.setdefault(config.identity(user_changes_machine), name)
            if first != name and not self.may_share_a_state(first, name):
                raise ValueError(
                    f"configs.{name}: it is the same as {first}. If that is meant, set allow_same_state = true"
                )
        return self

    def _check_registry(self) -> None:
        names = {frozenset(config.registry) for config in self.configs.values()}
        if getattr(self.target, "ends_in", None) not in self.configs or len(names) > 1:
            raise ValueError(
                'registry: every config must name the same values, and [target] needs kind = "local" and ends_in, '
                "which names the config with the machine's first values"
            )
        for name in (name for name, config in self.configs.items() if config.cmdline or not config.boot_factors):
            raise ValueError(f"configs.{name}: with registry it takes no cmdline, and needs factors to prove it by")

    def _check_together(self) -> None:
        if self.target.boot_method(self.needs_reboots).seconds or not self.interleave:
            raise ValueError(
                'together: the configs must be up at once on one machine. That takes kind = "local" or "ssh", configs '
                "that differ only in env and prctl, and interleaving"
            )
        if len({config.prctl.get("indirect_branch") for config in self.configs.values()}) > 1:
            raise ValueError(
                "together: indirect_branch clears the branch predictor at each switch between the sides, which would "
                "charge its cost to all of them. Measure that switch without together"
            )


_ALL_PLAN_KEYS = merged(PlanKeys, [ALL_OPTIONS])


@dataclass(frozen=True)
class PlanStep:
    """One config's part of one block."""

    block: int
    config: str


@dataclass(frozen=True)
class Plan:
    keys: PlanKeys
    suites: list[Suite]
    #: Where its relative paths start.
    folder: Path
    #: The file that it was read from, if any.
    file: Path | None = None
    _steps: dict[str, list[PlanStep]] = field(default_factory=dict)

    @property
    def hosts(self) -> list[str]:
        return self.keys.hosts

    @property
    def boot_method(self) -> type[BootMethod]:
        return self.keys.target.boot_method(reboots=self.keys.needs_reboots)

    @property
    def step_seconds(self) -> float:
        """A guess, for want of any measurement."""
        return self.boot_method.seconds + sum(suite.seconds(self.keys) for suite in self.suites)

    def steps(self, host: str) -> list[PlanStep]:
        """Each block has a seed of its own, so adding blocks leaves the earlier ones as they were."""
        if host not in self._steps:
            self._steps[host] = self._drawn_steps(host)
        return self._steps[host]

    def _drawn_steps(self, host: str) -> list[PlanStep]:
        steps = []
        for block in range(1, self.keys.blocks + 1):
            draws = {
                name: random.Random(f"{self.keys.seed}/{host}/{block}/{name}").random() for name in self.keys.configs
            }
            steps += [PlanStep(block, config) for config in sorted(draws, key=draws.__getitem__)]
        return steps

    @cached_property
    def _description(self) -> dict[str, Any]:
        keys = self.keys
        kernel: Path | None = getattr(keys.target, "kernel", None)
        described = keys.model_dump(mode="json", exclude_defaults=True, exclude=_PLAN_DETAILS)
        described["target"] = keys.target.model_dump(mode="json", exclude_defaults=True, exclude=_TARGET_DETAILS)
        described["suites"] = [
            [suite.name, suite.keys.model_dump(mode="json", exclude_defaults=True)] for suite in self.suites
        ]
        image = kernel.resolve() if kernel else None
        described["kernel"] = image and (image.parent.name if image.name == "vmlinuz" else image.name)
        described["machine"] = socket.gethostname() if self.hosts == [""] else None
        if digests := [
            digest for suite in self.suites for digest in suite.driver.input_digests(suite.assignment(keys))
        ]:
            described["inputs"] = digests
        return described

    def fingerprint(self) -> str:
        """What makes two plans the same experiment. More blocks, hosts or patience do not, nor another password."""
        return _digest(mask_settings(self._description), {})

    def question(self) -> str:
        """The fingerprint of what is asked, whatever the seed, and whichever folder of a drive it is asked in."""
        asked = {name: value for name, value in self._description.items() if name not in ("seed", "directory")}
        return _digest(mask_settings(asked), {})

    @property
    def needs_boots(self) -> bool:
        return self.keys.needs_reboots or bool(self.boot_method.seconds)

    def stored_fingerprints(self, looks: Looks) -> set[str]:
        """The fingerprints by which a store may know this plan.

        In a format 1 store, a fingerprint can also cover secrets, and the `looks` of a plan that may stop early.
        """
        return {self.fingerprint(), _digest(self._description, {}), _digest(self._description, looks)}


def _digest(description: dict[str, Any], looks: Looks) -> str:
    return hashlib.sha256(json.dumps(description | {"looks": looks}, sort_keys=True).encode()).hexdigest()[:16]


def load_plan(source: PlanSource, folder: Path = Path()) -> Plan:
    """Read and check a plan.

    `folder` is where the paths of a dictionary start.
    """
    if isinstance(source, Mapping):
        content, where, file = source, "The plan", None
    else:
        file = local_path(source)
        content, where, folder = load_toml(source), str(source), file.parent
    keys = validate(_ALL_PLAN_KEYS, content, where, folder)
    configs = keys.configs.values()
    try:
        plan = Plan(keys, [load_suite(suite, folder) for suite in keys.suites], folder, file)
        refuse_unused(keys, plan.suites)
        needs = PlanNeeds(
            has_network=plan.boot_method.has_network,
            uses_switches=any(config.prctl for config in configs),
            uses_environment=any(config.env for config in configs),
            together=keys.together,
        )
        for suite in plan.suites:
            suite.driver.check_plan(suite.assignment(keys), needs)
    except InputError as error:
        raise InputError(f"{where}: suites: ", error) from error
    if len({suite.name for suite in plan.suites}) < len(plan.suites):
        raise InputError(f"{where}: suites: two have the same name. Remove or rename one.")
    return plan
