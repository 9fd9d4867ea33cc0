"""An experiment on servers, side by side. Each is returned to its original state, whatever happens."""

import threading
from collections.abc import Sequence

from spectrebench._errors import InputError, SpectrebenchError, TargetError
from spectrebench._experiment.plan import Plan
from spectrebench._experiment.progress import Progress
from spectrebench._experiment.study import Study
from spectrebench._experiment.turns import each_step, label, open_sessions, remaining, switched, take_turn
from spectrebench._targets.kexec import KexecBoots, not_restored
from spectrebench._targets.ssh import SshTarget


def require_consent(plan: Plan, consented: Sequence[str]) -> None:
    lacking = [host for host in plan.hosts if not {host, host.rpartition("@")[2]} & set(consented)]
    if lacking and plan.reboots:
        raise InputError(
            f"This plan reboots {', '.join(lacking)} again and again, at times without mitigations. To allow that, "
            f"pass {' '.join(f'--reboot {host}' for host in plan.hosts)} (reboot={plan.hosts} in Python)."
        )


class _Worker(threading.Thread):
    def __init__(self, study: Study, host: str, progress: Progress) -> None:
        super().__init__(daemon=True)
        self._study, self._host, self._progress = study, host, progress
        self.target = SshTarget(host, study.plan.keys.target.ssh_config)
        self.failure: BaseException | None = None
        self.ended = threading.Event()

    def run(self) -> None:
        try:
            self._conduct()
        except BaseException as error:
            self.failure = error
            if isinstance(error, SpectrebenchError) and len(self._study.plan.hosts) > 1:
                self._progress.say(f"{self._host} has stopped. The other hosts go on.")
        finally:
            self.ended.set()

    def _conduct(self) -> None:
        study, host, plan = self._study, self._host, self._study.plan
        boots = KexecBoots(self.target, plan.keys.target.boot_timeout) if plan.reboots else None
        try:
            if boots:
                boots.recover()
            if remaining(study, host):
                self._check_before_any_boot()
            for step in each_step(study, host):
                if boots:
                    self._progress.say(f"Booting {label(study, host, step)}.")
                    boots.boot(plan.keys.configs[step.config].parameters)
                    self._progress.advance(plan.boot_seconds)
                take_turn(study, host, step, self.target, self._progress)
        finally:
            self.target.ignore_interrupts()
            if boots and boots.restore():
                self._progress.say(f"{host} is back in its original state.")

    def _check_before_any_boot(self) -> None:
        plan = self._study.plan
        open_sessions(plan, self.target)
        for config in plan.keys.configs.values() if not plan.reboots else ():
            switched(self.target, config)


def conduct(study: Study, progress: Progress) -> str | None:
    workers = [_Worker(study, host, progress) for host in study.plan.hosts]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.ended.wait()
    except KeyboardInterrupt:
        _stop([worker for worker in workers if worker.ident], progress)
        _raise_failures(workers)
        raise
    _raise_failures(workers)
    return None


def _stop(workers: list[_Worker], progress: Progress) -> None:
    try:
        for worker in workers:
            worker.target.interrupt()
        progress.say("Stopping, and returning every host to its original state. This can take a reboot.")
        for worker in workers:
            worker.ended.wait()
    except KeyboardInterrupt:
        unsafe = (
            not_restored(worker.target, "The return was interrupted.")
            for worker in workers
            if not worker.ended.is_set()
        )
        raise TargetError("\n".join(map(str, unsafe))) from None


def _raise_failures(workers: list[_Worker]) -> None:
    failed = [worker for worker in workers if isinstance(worker.failure, Exception)]
    for worker in failed:
        if worker.failure and (len(workers) == 1 or not isinstance(worker.failure, SpectrebenchError)):
            raise worker.failure
    if failed:
        causes = "\n".join(f"{worker.target.name}: {worker.failure}" for worker in failed)
        raise TargetError(
            f"{len(failed)} of {len(workers)} hosts failed. All that was measured is stored, and the same "
            f"command resumes.\n{causes}"
        )
