"""What every way of reaching a config offers: check that it can work, boot a config, and restore the machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.settings.expectations import MACHINE_FACTS, facts_to_expect
from spectrebench._model.errors import InputError, TargetError
from spectrebench._model.validation import Strict
from spectrebench._model.words import listing
from spectrebench._system.state import State
from spectrebench._targets.base import Target

#: The fact that holds the start of a kernel image's SHA-256.
KERNEL_IMAGE = "kernel image"


class BootError(TargetError):
    """A boot failed, and its console may say why."""

    def __init__(self, message: str, console: bytes) -> None:
        super().__init__(message)
        self.console = console


@dataclass(frozen=True)
class BootRequest:
    """What a boot method is told of a plan."""

    #: An instance of the method's own `keys`.
    target: Any
    #: The SSH destination, or "" where the kind of target has one machine only.
    host: str
    configs: Mapping[str, Config]
    #: Where the plan's relative paths start.
    folder: Path
    #: Tells the user something.
    say: Callable[[str], None]
    #: Names who runs which experiment. It is the same when that experiment is resumed.
    owner: str = ""


@dataclass(frozen=True)
class Booted:
    """A machine that is up in one config."""

    target: Target
    #: Stored with everything that is measured in this boot.
    notes: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    #: What tells this config from another, and the machine's state does not show. It is stored with that state.
    facts: Mapping[str, str] = field(default_factory=dict)
    #: Called after each measurement. It raises an error if the machine has left this boot.
    confirm: Callable[[], None] = lambda: None


class BootMethod(ABC):
    """Reaches each config of a plan on one machine. Making one changes nothing."""

    #: The plan's `target.kind`, and its `target.method`. The first method of a kind is its default.
    kind: ClassVar[str]
    name: ClassVar[str] = ""
    #: The further keys of the plan's [target].
    keys: ClassVar[type[Strict]]
    #: A guess at how long a boot takes.
    seconds: ClassVar[float]
    #: Whether it reboots a machine that is not ours to throw away, which needs the user's consent.
    needs_consent: ClassVar[bool] = False
    has_network: ClassVar[bool] = True
    #: Whether configs can differ in what only the user can change, such as the firmware.
    user_changes_machine: ClassVar[bool] = False

    def __init__(self, request: BootRequest) -> None:
        self.request = request

    @abstractmethod
    def check(self) -> None:
        """Refuse, before the first boot, whatever cannot work."""

    @abstractmethod
    def boot(self, config: Config) -> AbstractContextManager[Booted]:
        """The machine in this config, for as long as the block lasts. Per-process switches are the caller's."""

    def restore(self) -> None:
        """Leave the machine as it was found. This is called whatever has happened, even if `check` failed."""
        return

    @abstractmethod
    def machine(self) -> Target:
        """The machine as it is now. For guests that is the host, whose tools they run."""

    def default_state(self) -> State:
        """The state of a boot with no added parameters."""
        return self.machine().probe()

    def is_the_measured_machine(self) -> bool:
        """Whether a suite's own checks can run on `machine()` before any boot."""
        return True

    @property
    def varies_the_kernel(self) -> bool:
        """Whether the configs boot different kernel images.

        If so, each image is known by its hash, since two can have one release name.
        """
        return any(config.kernel for config in self.request.configs.values())

    def side_by_side(self) -> int:
        """How many configs can be up at once."""
        return 1

    def can_boot(self, config: Config) -> bool:
        """Whether `boot` can reach this config now, with no help from the user."""
        return True

    def instructions(self, config: Config) -> list[str]:
        """What the user must do where `can_boot` is false."""
        return []

    def last_instructions(self) -> list[str]:
        """What the user must do to have the machine as it was, where `restore` cannot."""
        return []

    def interrupt(self) -> None:
        """Ctrl-C for the thread that works here, where that is not the main one."""
        return


def require_known_expectations(configs: Mapping[str, Config], state: State, fixed: tuple[str, ...]) -> None:
    """Refuse an `expect` that names nothing on this machine, or asks a `fixed` fact to be what it is not."""
    facts = facts_to_expect(state)
    for config_name, config in configs.items():
        for name, text in config.expect.items():
            if name not in facts and not config.kernel:
                raise InputError(
                    f"configs.{config_name}.expect: this machine reports no {name}. It has: "
                    f"{listing([*MACHINE_FACTS, *state.vulnerabilities], 30)}."
                )
            is_fixed = name in fixed and (
                name == "firmware" or not (config.kernel or "dis_ucode_ldr" in config.parameters)
            )
            if is_fixed and text.lower() not in facts[name].lower():
                raise InputError(
                    f"configs.{config_name}.expect: {name} reads {facts[name] or 'nothing'!r} here, and nothing in "
                    f'this plan can make it {text!r}. Correct it, or use kind = "local" and change it by hand.'
                )
