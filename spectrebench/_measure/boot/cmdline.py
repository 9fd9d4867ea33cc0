"""A server's command line for one config: its own, without whatever would defeat the config."""

import re
from collections.abc import Iterable, Mapping

from spectrebench._measure.boot.config import Config
from spectrebench._model.errors import InputError
from spectrebench._model.own_boots import MARKER, way_back
from spectrebench._system.catalogue import CATALOGUE, MITIGATIONS, Mitigation, entries_of

# Each stops a boot before the lease begins, or lifts a limit on such a wait.
_WAITS_FOR_EVER = re.compile(
    r"panic=0*|rd\.timeout=(0*|infinity)"
    r"|(rd\.?shell|rd\.?break|break|rd\.(emergency|rescue|systemd\.unit)|(rd\.)?systemd\.break)(=.*)?"
)
_REPLACES_SYSTEMD = re.compile(r"(rd)?init=.*")


def require_a_way_back(configs: Mapping[str, Config]) -> None:
    """Refuse a parameter with which a boot could last for ever."""
    for name, config in configs.items():
        for word in config.parameters:
            if _WAITS_FOR_EVER.fullmatch(word) or _REPLACES_SYSTEMD.fullmatch(word):
                raise InputError(
                    f"configs.{name}.cmdline: with {word}, the server might never return to its protected default. "
                    "Remove it."
                )


def cmdline_for(config: Config, original: str, all_configs: Iterable[Config], seconds: int) -> str:
    """The kernel command line that boots a config.

    `original` with the config's parameters and our own, which stay ahead of init's arguments. `seconds` is
    how long the boot may wait for its root file system.
    """
    kernel_part, dashes, init_part = f" {original} ".partition(" -- ")
    in_play = {parameter for other in all_configs for parameter in other.parameters}
    kept = [
        word
        for word in kernel_part.split()
        if word not in in_play and not _defeats(word, config) and not _WAITS_FOR_EVER.fullmatch(word)
    ]
    # The last of two values counts, so the server's own delays stand.
    return f"{' '.join([*way_back(seconds), *kept, *config.parameters, MARKER])}{dashes}{init_part}".strip()


def _speaks_of(word: str, entry: Mitigation) -> bool:
    keys = {parameter.partition("=")[0].removeprefix("no") for parameter in entry.off}
    return entry.is_asked_off_by(word) or entry.is_asked_on_by(word) or word.partition("=")[0] in keys


def _defeats(word: str, config: Config) -> bool:
    """Which of two such parameters wins differs between kernels, so the server's must go."""
    if word.partition("=")[0] in {parameter.partition("=")[0] for parameter in config.parameters}:
        return True
    if any(parameter.startswith("mitigations=") for parameter in config.parameters):
        return any(_speaks_of(word, entry) for entry in MITIGATIONS)
    entries = CATALOGUE.values()
    wanted_on = [entry for factor, on in config.boot_factors.items() if on for entry in entries_of(factor)]
    asked_on = [entry for entry in entries if any(map(entry.is_asked_on_by, config.parameters))]
    asked_off = [entry for entry in entries if any(map(entry.is_asked_off_by, config.parameters))]
    if word.startswith("mitigations=") and not word.endswith(("=auto", "=auto,nosmt")):
        return bool(wanted_on or asked_on)
    return any(entry.is_asked_off_by(word) for entry in (*wanted_on, *asked_on)) or any(
        _speaks_of(word, entry) and not entry.is_asked_off_by(word) for entry in asked_off
    )
