"""Variables for a suite's setup, service and commands. They need no boot."""

from collections.abc import Mapping
from dataclasses import dataclass

from spectrebench._measure.boot.settings.setting import Setting
from spectrebench._model.masking import mask_settings


@dataclass(frozen=True)
class Environment(Setting):
    variables: Mapping[str, object]

    @property
    def identity(self) -> frozenset[tuple[str, str]]:
        return frozenset((name, str(value)) for name, value in self.variables.items())

    @property
    def facts(self) -> Mapping[str, str]:
        masked = mask_settings({"env": self.variables})["env"]
        return {f"env {name}": str(value) or "(empty)" for name, value in masked.items()}
