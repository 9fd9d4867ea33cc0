"""One mitigation setting, as a plan describes it, and the proof that a boot has it."""

from typing import Annotated, Literal

from pydantic import Field

from spectrebench._model.validation import Name, Strict
from spectrebench._system.state import State
from spectrebench._system.verification import unmet
from spectrebench._targets.base import Target
from spectrebench._targets.switched import SwitchedTarget

#: What `expect` can name, beside the vulnerabilities.
MACHINE_FACTS = ("microcode", "kernel", "firmware")


class Config(Strict):
    cmdline: Annotated[str, Field(pattern=r"^[\w .,:=/+-]*$", max_length=1000)] = ""
    #: The per-process switches. True turns the mitigation on.
    prctl: dict[Literal["store_bypass", "indirect_branch"], bool] = Field(default_factory=dict)
    factors: dict[Name, bool] = Field(default_factory=dict)
    #: Text that a vulnerability's line, or one of `MACHINE_FACTS`, must hold.
    expect: dict[str, str] = Field(default_factory=dict)
    #: For a guest, an image's path. Elsewhere, the release of an installed kernel, or its image's path.
    kernel: Annotated[str, Field(min_length=1, max_length=1000)] | None = None

    @property
    def parameters(self) -> list[str]:
        return self.cmdline.split()

    @property
    def boot_factors(self) -> dict[str, bool]:
        """The factors that a boot settles, rather than a per-process switch."""
        return {name: level for name, level in self.factors.items() if name not in self.prctl}

    def shortfalls(self, state: State) -> list[str]:
        """One sentence for each thing that this config asks for and `state` lacks."""
        found = facts_to_expect(state)
        return unmet(self.parameters, self.boot_factors, state) + [
            f"{name} should hold {text!r}, but reads {found.get(name) or 'nothing'!r}"
            for name, text in self.expect.items()
            if text.lower() not in found.get(name, "").lower()
        ]

    def with_switches(self, target: Target) -> Target:
        """`target`, with this config's per-process switches set for its commands."""
        return SwitchedTarget(target, {str(name): on for name, on in self.prctl.items()}) if self.prctl else target


def facts_to_expect(state: State) -> dict[str, str]:
    machine = zip(MACHINE_FACTS, (state.cpu.microcode, state.kernel, state.firmware), strict=True)
    return {name: line.text for name, line in state.vulnerabilities.items()} | {
        name: text or "" for name, text in machine
    }


def release_of(kernel: str) -> str:
    """The release that a config's `kernel` names, by itself or in an image's path."""
    *folders, name = kernel.split("/")
    return folders[-1] if name == "vmlinuz" and folders else name.removeprefix("vmlinuz-")
