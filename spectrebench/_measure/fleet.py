"""Carrying out a plan on all of its machines. Each is returned to its original state, whatever happens."""

import getpass
import hashlib
import socket
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock

from spectrebench._measure.boot.method import BootMethod, BootRequest
from spectrebench._measure.boot.server import ServerBoot
from spectrebench._measure.loop import HostLoop
from spectrebench._measure.plan import Plan
from spectrebench._measure.progress import Progress
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._model.errors import InputError, Option, SpectrebenchError, TargetError
from spectrebench._store.location import Store


def require_consent(plan: Plan, consented: Sequence[str]) -> None:
    lacking = [host for host in plan.hosts if not {host, host.rpartition("@")[2]} & set(consented)]
    if lacking and plan.boot_method.needs_consent:
        raise InputError(
            f"This plan reboots {', '.join(lacking)} again and again, at times without mitigations. Each such boot "
            "has a lease: if spectrebench is killed or cut off, the server reboots by itself into its protected "
            "default. To allow all that, pass ",
            Option("reboot", plan.hosts),
            ".",
        )


def _token(plan: Plan, store: Store) -> str:
    identity = repr((getpass.getuser(), plan.fingerprint(), plan.hosts, store.root))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


@contextmanager
def only_once(plan: Plan, store: Store) -> Iterator[None]:
    """Refuse a plan that is already running from this machine. The lock is here, and not in the store."""
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"spectrebench.{_token(plan, store)}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            "This plan is already running from this machine, and a second start would disturb it and measure its "
            "steps twice. Wait for it, or stop it and start again to resume."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _method_for(experiment: StoredExperiment, host: str, progress: Progress) -> BootMethod:
    plan = experiment.plan
    # `only_once` holds the lock of this token, so a lease of this owner is that of a start which has ended.
    owner = f"{getpass.getuser()}@{socket.gethostname()}/{_token(plan, experiment.store)}"
    return plan.boot_method(BootRequest(plan.keys.target, host, plan.keys.configs, plan.folder, progress.say, owner))


def carry_out(experiment: StoredExperiment, progress: Progress) -> str | None:
    """Returns what the user must do next, where the user does the rebooting."""
    plan = experiment.plan
    loops = {host: HostLoop(experiment, host, _method_for(experiment, host, progress), progress) for host in plan.hosts}
    if plan.hosts == [""]:
        return loops[""].run()
    # Servers work in threads, even a single one, so that the first Ctrl-C cannot cut their way back short.
    workers = [_Worker(host, loop, progress if len(loops) > 1 else None) for host, loop in loops.items()]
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


class _Worker(threading.Thread):
    def __init__(self, host: str, loop: HostLoop, progress: Progress | None) -> None:
        super().__init__(daemon=True)
        self.host, self.loop, self._progress = host, loop, progress
        self.failure: BaseException | None = None
        self.ended = threading.Event()

    def run(self) -> None:
        try:
            self.loop.run()
        except BaseException as error:
            self.failure = error
            if isinstance(error, SpectrebenchError) and self._progress:
                self._progress.say(f"{self.host} has stopped. The other hosts go on.")
        finally:
            self.ended.set()


def _stop(workers: list[_Worker], progress: Progress) -> None:
    try:
        for worker in workers:
            worker.loop.method.interrupt()
        progress.say("Stopping, and returning every host to its original state. This can take a reboot.")
        for worker in workers:
            worker.ended.wait()
    except KeyboardInterrupt:
        methods = [worker.loop.method for worker in workers if not worker.ended.is_set()]
        unsafe = [
            method.not_restored("The return was interrupted.") for method in methods if isinstance(method, ServerBoot)
        ]
        if not unsafe:
            raise
        raise TargetError("\n".join(map(str, unsafe))) from None


def _raise_failures(workers: list[_Worker]) -> None:
    failures = {worker.host: worker.failure for worker in workers if isinstance(worker.failure, Exception)}
    for failure in failures.values():
        if len(workers) == 1 or not isinstance(failure, SpectrebenchError):
            raise failure
    if failures:
        causes = "\n".join(f"{host.rpartition('@')[2]}: {failure}" for host, failure in failures.items())
        raise TargetError(
            f"{len(failures)} of {len(workers)} hosts failed. All that was measured is stored, and the same "
            f"command resumes.\n{causes}"
        )
