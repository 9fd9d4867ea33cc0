"""Data to try things on."""

from pathlib import Path

import numpy as np
import pandas as pd

from spectrebench._model.bundled import DATA
from spectrebench._model.errors import InputError
from spectrebench._model.schema import to_json

_NIGHTS = 60
# For each workload: its level, and its ratio after the microcode update and after the unrecorded change.
_WORKLOADS = {
    "redis-get": (120_000, 0.91, 1.0),
    "nginx": (45_000, 0.94, 1.0),
    "pgbench-ro": (30_000, 0.95, 0.92),
    "xz": (900, 1.0, 1.0),
}
_KERNEL_UPDATE, _MICROCODE_UPDATE, _UNRECORDED_CHANGE = 14, 28, 45


def example_store(name: str = "store") -> Path:
    """Find a store that was recorded in emulated guests. It shows the method, and says nothing about hardware.

    Parameters
    ----------
    name : str, default "store"
        The default has many suites under four configs, and its baseline is "nopti+noretpoline". "review" has one
        drive's sweep and application traces, patched and unpatched, with fio's own output.

    Returns
    -------
    pathlib.Path
        The store.

    Examples
    --------
    >>> import spectrebench as sb
    >>> bool(sb.load(sb.articles.example_store())["emulated"].all())
    True
    """
    if name not in ("store", "review"):
        raise InputError(f"There is no example store {name!r}. Leave the name out, or choose review.")
    return DATA / "example" / name


def example_history() -> pd.DataFrame:
    """Simulate sixty nights of one server, to try `history` on. None of it was measured.

    It has a kernel update that costs nothing, a microcode update that costs, and one step with no recorded cause.

    Returns
    -------
    pandas.DataFrame
        Measurements whose `origin` is "simulated". They are the same every time.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.articles.example_history()["origin"].unique().tolist()
    ['simulated']
    """
    random = np.random.default_rng(2018)
    rows = []
    for night in range(_NIGHTS):
        is_updated, luck = night >= _MICROCODE_UPDATE, random.normal(0, 0.01)
        spectre_v2 = "Mitigation: Retpolines; IBPB: conditional" if is_updated else "Mitigation: Retpolines"
        machine = {
            "config": "nightly",
            "host": "simulated-server",
            "time": pd.Timestamp("2026-01-05 02:00", tz="UTC") + pd.Timedelta(days=night),
            "boot": f"boot{night}",
            "kernel": "6.12.9" if night >= _KERNEL_UPDATE else "6.12.6",
            "microcode": "0xd6" if is_updated else "0xc2",
            "vulnerabilities": to_json({"spectre_v2": spectre_v2}),
        }
        for workload, (level, by_microcode, by_unrecorded) in _WORKLOADS.items():
            ratio = (by_microcode if is_updated else 1) * (by_unrecorded if night >= _UNRECORDED_CHANGE else 1)
            rows.append(
                machine | {"workload": workload, "value": level * ratio * np.exp(luck + random.normal(0, 0.01))}
            )
    return pd.DataFrame(rows).assign(unit="1/s", origin="simulated")
