"""A running QEMU guest as a target. Scripts travel through a shared folder."""

import os
import select
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spectrebench._measure.boot import initramfs
from spectrebench._measure.boot.method import BootError
from spectrebench._model.labels import EMULATED_NOTE
from spectrebench._targets.base import Completed, Target, timed_out

_NOTES = {
    True: EMULATED_NOTE,
    False: "Measured in a KVM guest: only the guest kernel's mitigations change, and the host's stay on.",
}
# `timeout` ends the script's whole process group. The file tells its status from one that the script chose itself.
_WITH_LIMIT = f"""\
rm -f /run/finished
timeout -k 5 {{seconds}} sh -c 'sh {{command}}; status=$?; : > /run/finished; exit $status'
status=$?
[ -e /run/finished ] || : > {initramfs.EXCHANGE}/timed-out
exit $status"""
# After this much longer, it is the guest itself that hangs.
_GRACE_SECONDS = 120


class Guest(Target):
    default_directory = initramfs.SCRATCH

    def __init__(self, qemu: "subprocess.Popen[bytes]", folder: Path, emulated: bool) -> None:
        assert qemu.stdin and qemu.stdout
        self._qemu, self._requests, self._replies = qemu, qemu.stdin, qemu.stdout
        self._folder = folder
        self._responsive = True
        self.name = f"{socket.gethostname()}-{'emulated' if emulated else 'kvm'}-guest"
        self.emulated = emulated
        self.notes = (_NOTES[emulated],)

    def await_line(self, timeout: float | None, failure: str) -> bytes:
        self._responsive = False
        ready = select.select([self._replies], [], [], timeout)[0]
        if ready and (line := self._replies.readline()):
            self._responsive = True
            return line
        console = (self._folder / "console").read_bytes()
        raise BootError(f"The guest {failure}: {'it stopped' if ready else f'no answer in {timeout:g} s'}.", console)

    def execute(self, script: str, timeout: float | None = None) -> Completed:
        exchange = self._folder / "exchange"
        path = shlex.quote(f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
        (exchange / "command").write_text(f"{script}\n")
        command = f"{initramfs.EXCHANGE}/command"
        run = f". {command}" if timeout is None else _WITH_LIMIT.format(command=command, seconds=f"{timeout:f}")
        (exchange / "script").write_text(f"export PATH={path}\n{run}\n")
        (exchange / "timed-out").unlink(missing_ok=True)
        with suppress(BrokenPipeError):
            self._requests.write(b"\n")
        code = int(self.await_line(timeout and timeout + _GRACE_SECONDS, "did not finish a command"))
        if (exchange / "timed-out").exists():
            raise timed_out(timeout)
        return Completed.from_bytes(code, (exchange / "stdout").read_bytes(), (exchange / "stderr").read_bytes())

    def write(self, path: str, content: bytes | Path) -> None:
        upload = self._folder / "exchange/upload"
        if isinstance(content, Path):
            shutil.copyfile(content, upload)
        else:
            upload.write_bytes(content)
        self.output(f"umask 077; cat {initramfs.EXCHANGE}/upload > {shlex.quote(path)}", f"Writing {path}")

    @contextmanager
    def cleaning_up(self, script: str) -> Iterator[None]:
        try:
            yield
        finally:
            if self._responsive:  # otherwise the whole guest is about to be discarded
                self.execute(script, timeout=600)
