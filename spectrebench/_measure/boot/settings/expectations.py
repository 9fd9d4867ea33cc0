"""What only the user can change, such as the firmware, named by the text that the machine must then report."""

from collections.abc import Mapping
from dataclasses import dataclass

from spectrebench._measure.boot.settings.setting import Setting
from spectrebench._system.state import State

#: What `expect` can name, beside the vulnerabilities.
MACHINE_FACTS = ("microcode", "kernel", "firmware")


@dataclass(frozen=True)
class Expectations(Setting):
    needs_user = True

    texts: Mapping[str, str]

    @property
    def identity(self) -> frozenset[tuple[str, str]]:
        return frozenset(self.texts.items())

    def shortfalls(self, state: State) -> list[str]:
        found = facts_to_expect(state)
        return [
            f"{name} should hold {text!r}, but reads {found.get(name) or 'nothing'!r}"
            for name, text in self.texts.items()
            if text.lower() not in found.get(name, "").lower()
        ]

    def instructions(self) -> list[str]:
        return [f"Set the machine up so that {name} reads {text!r}." for name, text in self.texts.items()]


def facts_to_expect(state: State) -> dict[str, str]:
    machine = zip(MACHINE_FACTS, (state.cpu.microcode, state.kernel, state.firmware), strict=True)
    lines = {name: line.text for name, line in state.vulnerabilities.items()}
    return lines | {name: text or "" for name, text in machine}
