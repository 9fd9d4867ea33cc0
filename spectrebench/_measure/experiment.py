"""From a plan to a verdict."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from spectrebench._compare.comparison import Comparison, analysis_of, compare
from spectrebench._compare.gate_words import CANNOT_TELL
from spectrebench._compare.sources import store_named
from spectrebench._measure import fleet
from spectrebench._measure.gating import gates_tolerance
from spectrebench._measure.loop import remaining
from spectrebench._measure.plan import Plan, PlanSource, load_plan
from spectrebench._measure.progress import Progress
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import PathLike
from spectrebench._model.text_table import TextTable, notebook_html
from spectrebench._model.units import show_duration
from spectrebench._model.words import as_list, counted, joined
from spectrebench._store.location import Store


@dataclass(frozen=True, repr=False, eq=False)
class Experiment:
    """Where an experiment stands, as `experiment` returns it.

    Attributes
    ----------
    schedule : pandas.DataFrame
        Every step, which is one config in one block: host, block, config, cmdline, and status (done, pending or
        not needed).
    seconds : float
        Roughly how long the pending steps take.
    measurements : pandas.DataFrame
        All that it has measured so far.
    comparison : Comparison or None
        The result, once no step is pending.
    next_step : str or None
        What to boot next, where the user does the rebooting. On Windows it ends with how to put the registry back.

    Examples
    --------
    >>> import spectrebench as sb
    >>> plan = {"suites": ["cdm6"], "baseline": "off", "configs": {"off": {"cmdline": "nopti"}, "on": {}}}
    >>> len(sb.experiment(plan, dry_run=True).schedule)
    10
    """

    schedule: pd.DataFrame
    seconds: float
    measurements: pd.DataFrame
    comparison: Comparison | None
    next_step: str | None

    def __repr__(self) -> str:
        if self.comparison is not None:
            return joined(repr(self.comparison), self.next_step, separator="\n\n")
        if self.next_step:
            return f"{self._left}\n{self.next_step}"
        return f"{self._steps.text()}\n\n{self._left}"

    def _repr_html_(self) -> str:
        next_step = f"<pre>{html.escape(self.next_step)}</pre>" if self.next_step else ""
        if self.comparison is not None:
            return self.comparison._repr_html_() + notebook_html(next_step)
        return notebook_html(f"<p>{self._left}</p>{next_step}{self._steps.html()}")

    @property
    def _steps(self) -> TextTable:
        shown = self.schedule.dropna(axis=1).astype(str)
        return TextTable(list(shown.columns), shown.to_numpy().tolist())

    @property
    def _left(self) -> str:
        return _steps_left(int((self.schedule["status"] == "pending").sum()), self.seconds)


def _steps_left(count: int, seconds: float) -> str:
    return f"{counted(count, 'step')} to go, about {show_duration(seconds)}."


def experiment(
    plan: PlanSource,
    *,
    store: PathLike = "results",
    dry_run: bool = False,
    reboot: str | Sequence[str] = (),
    fail_on: str | None = None,
    tolerance: float = 0.1,
    progress: bool | None = None,
) -> Experiment:
    """Carry out a plan, or resume it from the store.

    A finished one that needs no boot is measured afresh.

    Parameters
    ----------
    plan : path or dict
        A TOML file, such as `write_plan` gives, or a dictionary in its form.
    store : path or URI, default "results"
        Where the results go. It is also the only record of progress.
    dry_run : bool, default False
        Only work out the schedule.
    reboot : str or list of str
        The SSH hosts that may be rebooted.
    fail_on : {"slower"}, optional
        Measure until that gate is decided, or the plan's blocks are spent. The comparison's `regressions` then gives
        its answer.
    tolerance : float, default 0.1
        With `fail_on`, the largest loss that may pass unproven.
    progress : bool, optional
        Show each boot and the time left. By default only in a terminal or a notebook.

    Returns
    -------
    Experiment
        Where it stands, with the comparison once it is finished.

    Examples
    --------
    >>> import spectrebench as sb
    >>> plan = {"suites": ["cdm6"], "baseline": "off", "configs": {"off": {"cmdline": "nopti"}, "on": {}}}
    >>> sb.experiment(plan, dry_run=True).schedule["status"].unique().tolist()
    ['pending']
    """
    loaded, destination, gate = load_plan(plan), Store(store), gates_tolerance(fail_on, tolerance)
    if dry_run:
        return _standing(StoredExperiment(loaded, destination, gate), is_dry_run=True)
    fleet.require_consent(loaded, as_list(reboot))
    with fleet.only_once(loaded, destination), Progress(progress) as shown:
        study = _current_study(loaded, destination, gate, shown)
        destination.check_writable()
        steps = sum(len(remaining(study, host)) for host in loaded.hosts)
        shown.expect(steps * loaded.step_seconds, steps, len(loaded.hosts))
        if steps:
            shown.say(_steps_left(steps, _seconds_left(study)))
        try:
            next_step = fleet.carry_out(study, shown)
        except KeyboardInterrupt:
            shown.say(f"Stopped. Every whole round is in {destination.name}. Run the same command again to resume.")
            raise
    return _standing(study, next_step=next_step)


def _current_study(plan: Plan, store: Store, gate: float | None, shown: Progress) -> StoredExperiment:
    """The experiment to go on with. An old answer is never given as if it were a new one."""
    study = StoredExperiment(plan, store)  # whether it has finished is a matter of its own rule, and not of this gate
    is_finished = not any(remaining(study, host) for host in plan.hosts)
    if is_finished and plan.needs_boots:
        _say_that_it_is_old(study, gate)
    elif is_finished or study.is_stale:
        why = "has finished" if is_finished else "used files that have changed since"
        shown.say(f"The last experiment of this plan in {store.name} {why}, so a new one begins.")
        return StoredExperiment(plan, store, gate, afresh=True)
    return study if gate is None else StoredExperiment(plan, store, gate)


def _say_that_it_is_old(study: StoredExperiment, gate: float | None) -> None:
    ended = f"{study.measurements()['time'].max():%Y-%m-%d %H:%M} UTC"
    measured = f"This experiment was measured until {ended}, and is not repeated unasked, since it needs boots."
    again = "To measure again, change the plan's seed."
    if not study.is_stale:
        warn(f"{measured} {again} For more of the same, raise its blocks.")
    elif gate is None:
        warn(f"{measured} The files that its commands use have changed since, so its answer is not about them. {again}")
    else:
        raise InputError(f"{CANNOT_TELL} {measured} The files that its commands use have changed since. {again}")


def _standing(study: StoredExperiment, is_dry_run: bool = False, next_step: str | None = None) -> Experiment:
    schedule, measurements, keys = _schedule(study), study.measurements(), study.plan.keys
    finished = not is_dry_run and not (schedule["status"] == "pending").any()
    comparison = None
    if finished:
        analysis = analysis_of(compare(measurements, keys.baseline, margin=keys.margin))
        comparison = Comparison(analysis, store_named(study.store.name))
    return Experiment(schedule, _seconds_left(study), measurements, comparison, next_step)


def _seconds_left(study: StoredExperiment) -> float:
    return max(len(remaining(study, host)) for host in study.plan.hosts) * study.step_seconds()


def _schedule(study: StoredExperiment) -> pd.DataFrame:
    rows = []
    for host in study.plan.hosts:
        status = dict.fromkeys(study.pending(host), "not needed") | dict.fromkeys(remaining(study, host), "pending")
        for step in study.plan.steps(host):
            cmdline = study.plan.keys.configs[step.config].cmdline
            rows.append((host or None, step.block, step.config, cmdline, status.get(step, "done")))
    return pd.DataFrame(rows, columns=["host", "block", "config", "cmdline", "status"])
