"""Boot parameters, with the factors that they are meant to set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from spectrebench._measure.boot.settings.setting import BootEntry, Setting
from spectrebench._system.state import State
from spectrebench._system.verification import unmet


@dataclass(frozen=True)
class BootParameters(Setting):
    needs_boot = True

    words: tuple[str, ...]
    claimed_factors: Mapping[str, bool]

    @property
    def identity(self) -> tuple[str, ...]:
        return self.words

    def for_boot(self, entry: BootEntry) -> BootEntry:
        return replace(entry, parameters=(*entry.parameters, *self.words))

    def is_booted(self, state: State) -> bool:
        return set(self.words) <= set((state.cmdline or "").split())

    def shortfalls(self, state: State) -> list[str]:
        return unmet(list(self.words), self.claimed_factors, state)

    def instructions(self) -> list[str]:
        if not self.words:
            return ["Reboot as usual, with no added parameters."]
        return [
            "Reboot, press e on the entry in GRUB's or systemd-boot's menu, and add this to the end of "
            "the kernel's line (`linux ...` in GRUB):",
            f"    {' '.join(self.words)}",
            "Start it with Ctrl-X (Enter in systemd-boot). The edit holds for that boot only.",
        ]
