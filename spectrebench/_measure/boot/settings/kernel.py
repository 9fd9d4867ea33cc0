"""Another kernel than the machine's own."""

from dataclasses import dataclass, replace

from spectrebench._measure.boot.settings.setting import BootEntry, Setting
from spectrebench._system.state import State


@dataclass(frozen=True)
class KernelChoice(Setting):
    needs_boot = True

    #: For a guest, an image's path. Elsewhere, the release of an installed kernel, or its image's path.
    name: str | None

    @property
    def identity(self) -> str | None:
        return self.name

    def for_boot(self, entry: BootEntry) -> BootEntry:
        return replace(entry, kernel=self.name)

    def is_booted(self, state: State) -> bool:
        """A guest needs no such proof, since QEMU is handed the image itself."""
        return self.name is None or release_of(self.name) == state.kernel

    def instructions(self) -> list[str]:
        return [f"Choose the kernel {release_of(self.name)} in the boot menu."] if self.name else []


def release_of(kernel: str) -> str:
    """The release that a config's `kernel` names, by itself or in an image's path."""
    *folders, name = kernel.split("/")
    return folders[-1] if name == "vmlinuz" and folders else name.removeprefix("vmlinuz-")
