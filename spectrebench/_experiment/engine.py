"""From a plan to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from spectrebench._comparison import Comparison, compare
from spectrebench._display import TextTable
from spectrebench._experiment import by_hand, in_guests, over_ssh
from spectrebench._experiment.plan import PlanSource, load_plan
from spectrebench._experiment.progress import Progress
from spectrebench._experiment.study import Study
from spectrebench._experiment.turns import remaining
from spectrebench._store.location import Store
from spectrebench._text import PathLike, counted
from spectrebench._units import show_duration

_CONDUCT = {"vm": in_guests.conduct, "local": by_hand.conduct, "ssh": over_ssh.conduct}


@dataclass(frozen=True, repr=False, eq=False)
class Experiment:
    """Where an experiment stands, as `experiment` returns it."""

    #: Every turn in order: host, block, config, cmdline, and status (done, pending or not needed).
    schedule: pd.DataFrame
    #: Roughly how long the pending turns take.
    seconds: float
    measurements: pd.DataFrame
    #: The result, once no turn is pending.
    comparison: Comparison | None
    #: What to boot next, where the user does the rebooting.
    next_step: str | None

    def __repr__(self) -> str:
        if self.comparison is not None:
            return repr(self.comparison)
        shown = self.schedule.dropna(axis=1).astype(str)
        left = f"{counted((shown['status'] == 'pending').sum(), 'turn')} to go, about {show_duration(self.seconds)}."
        if self.next_step:
            return f"{left}\n{self.next_step}"
        return f"{TextTable(list(shown.columns), shown.to_numpy().tolist()).text()}\n\n{left}"


def experiment(
    plan: PlanSource,
    *,
    store: PathLike = "results",
    dry_run: bool = False,
    reboot: str | Sequence[str] = (),
    progress: bool | None = None,
) -> Experiment:
    """Carry out a plan (a TOML file, or a dictionary in its form), or resume it from the store.

    `reboot` names the SSH hosts that may be rebooted. `dry_run` only works out the schedule.
    """
    loaded = load_plan(plan)
    study = Study(loaded, Store(store))
    kind, next_step = loaded.keys.target.kind, None
    if not dry_run:
        if kind == "ssh":
            over_ssh.require_consent(loaded, [reboot] if isinstance(reboot, str) else reboot)
        study.store.check_writable()
        with Progress(progress) as shown:
            turns = sum(len(remaining(study, host)) for host in loaded.hosts)
            shown.expect(turns * (loaded.measuring_seconds + loaded.boot_seconds))
            shown.say(
                f"{counted(turns, 'turn')} to go, about {show_duration(_seconds_left(study))}."
                if turns
                else f"{study.store.name} holds this whole experiment. For more, raise blocks or change the seed."
            )
            next_step = _CONDUCT[kind](study, shown)
    schedule, measurements = _schedule(study), study.measurements()
    finished = not dry_run and not (schedule["status"] == "pending").any()
    comparison = compare(measurements, loaded.keys.baseline, margin=loaded.keys.margin) if finished else None
    return Experiment(schedule, _seconds_left(study), measurements, comparison, next_step)


def _seconds_left(study: Study) -> float:
    plan = study.plan
    return max(len(remaining(study, host)) for host in plan.hosts) * (plan.measuring_seconds + plan.boot_seconds)


def _schedule(study: Study) -> pd.DataFrame:
    rows = []
    for host in study.plan.hosts:
        status = dict.fromkeys(study.pending(host), "not needed") | dict.fromkeys(remaining(study, host), "pending")
        rows += [
            (
                host or None,
                step.block,
                step.config,
                study.plan.keys.configs[step.config].cmdline,
                status.get(step, "done"),
            )
            for step in study.plan.steps(host)
        ]
    return pd.DataFrame(rows, columns=["host", "block", "config", "cmdline", "status"])
