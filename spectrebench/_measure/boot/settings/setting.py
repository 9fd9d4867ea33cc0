"""What each kind of setting says for itself."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from spectrebench._system.state import State
from spectrebench._targets.base import Target


@dataclass(frozen=True)
class BootEntry:
    """What a boot method is asked to boot."""

    parameters: tuple[str, ...] = ()
    #: None for the machine's own.
    kernel: str | None = None


class Setting(ABC):
    """One kind of setting in a config, such as its kernel. By default it changes nothing."""

    #: Whether only a boot can apply it, and whether only the user can.
    needs_boot: ClassVar[bool] = False
    needs_user: ClassVar[bool] = False

    @property
    @abstractmethod
    def identity(self) -> Hashable:
        """Equal for two settings that are the same. Empty or None where the config leaves this kind alone."""

    @property
    def factors(self) -> Mapping[str, bool]:
        """The on/off factors that it stands for, where the plan names none."""
        return {}

    @property
    def facts(self) -> Mapping[str, str]:
        """What it sets and the machine's state does not show. It is stored with that state."""
        return {}

    def for_boot(self, entry: BootEntry) -> BootEntry:
        """Apply it to a boot."""
        return entry

    def for_commands(self, target: Target) -> Target:
        """Apply it to all that runs on a machine which is up."""
        return target

    def is_booted(self, state: State) -> bool:
        """Whether this boot was started with it."""
        return True

    def shortfalls(self, state: State) -> list[str]:
        """The proof that it took: a sentence for each thing that it asks for and `state` lacks."""
        return []

    def instructions(self) -> list[str]:
        """How a user applies it by hand."""
        return []
