"""A QEMU guest with a distribution kernel, a scratch disk, no network, and the host's own tools."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from spectrebench._measure.boot import initramfs
from spectrebench._measure.boot.guest import Guest
from spectrebench._model.errors import InputError
from spectrebench._targets.local import LocalTarget

# Architecture: QEMU's machine, its console, a CPU model that has the 2018 flaws, the package.
_ARCHITECTURES = {
    "x86_64": ("pc", "ttyS0", "Haswell", "qemu-system-x86"),
    "aarch64": ("virt,gic-version=max", "ttyAMA0", "cortex-a72", "qemu-system-arm"),
}


@dataclass(frozen=True)
class GuestSpec:
    kernel: Path | None = None
    accelerator: str = "auto"
    cpu: str | None = None
    cpus: int | None = None
    memory: int = 2 * 2**30
    disk: int = 16 * 2**30
    boot_timeout: float = 300
    #: The folder on the host that holds the scratch disk.
    directory: Path | None = None
    #: The file system that the guest sees, and its architecture.
    root: Path = Path("/")
    architecture: str = platform.machine()


def kvm_usable() -> bool:
    """/dev/kvm can exist where guests hang, so on x86 the CPU must offer it too."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    offered = platform.machine() != "x86_64" or bool({"vmx", "svm"} & flags)
    return offered and os.access("/dev/kvm", os.R_OK | os.W_OK)


class Hypervisor:
    """Boots fresh guests of one kernel. As a context manager it owns their files."""

    def __init__(self, spec: GuestSpec) -> None:
        self._host = LocalTarget()
        if spec.architecture not in _ARCHITECTURES:
            raise InputError(f"The vm target runs on x86_64 and aarch64, not {spec.architecture}. Use local or ssh.")
        self._spec = spec
        self._qemu = f"qemu-system-{spec.architecture}"
        self._host.require(
            {
                self._qemu: _ARCHITECTURES[spec.architecture][3],
                "busybox": "busybox-static",
                "mkfs.ext4": "e2fsprogs",
                "setpriv": "util-linux",
            }
        )
        self._busybox = Path(shutil.which("busybox") or "") if spec.root == Path("/") else spec.root / "bin/busybox"
        if self._host.succeeds(f"ldd {shlex.quote(str(self._busybox))}"):
            raise InputError(f"{self._busybox} is not statically linked. Install the package busybox-static.")
        self._kernel = initramfs.KernelImage.locate(spec.kernel or Path(f"/boot/vmlinuz-{platform.release()}"))
        self.emulated = spec.accelerator == "tcg" or (spec.accelerator == "auto" and not kvm_usable())
        self._stack = ExitStack()

    @property
    def release(self) -> str:
        return self._kernel.release

    @cached_property
    def image_digest(self) -> str:
        return hashlib.sha256(self._kernel.image.read_bytes()).hexdigest()[:16]

    def mentions(self, name: str) -> bool:
        """Whether the kernel may have a sysfs file of this name. A packed image cannot say no."""
        return self._image == self._kernel.image or f"{name}\0".encode() in self._image.read_bytes()

    def __enter__(self) -> "Hypervisor":
        with ExitStack() as stack:
            parent = self._spec.directory or tempfile.gettempdir()
            self._folder = Path(stack.enter_context(self._host.scratch(str(parent))))
            self._initramfs = initramfs.build(self._kernel, self._busybox, self._folder)
            self._image = self._kernel.quick_to_boot(self._folder) if self.emulated else self._kernel.image
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @contextmanager
    def boot(self, parameters: list[str]) -> Iterator[Guest]:
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            folder = Path(name)
            (folder / "exchange").mkdir()
            mkfs = "mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0"
            self._host.output(f"cd {shlex.quote(name)} && truncate -s {self._spec.disk} disk && {mkfs} disk", "mkfs")
            with (folder / "console").open("ab") as log:
                qemu = subprocess.Popen(
                    self._command(folder, parameters),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    bufsize=0,
                    cwd=folder,
                    start_new_session=True,
                )
            with qemu:
                try:
                    guest = Guest(qemu, folder, self.emulated)
                    guest.await_line(self._spec.boot_timeout, "did not boot")
                    yield guest
                finally:
                    qemu.kill()

    def _command(self, folder: Path, parameters: list[str]) -> list[str]:
        spec = self._spec
        machine, console, flawed_cpu, _ = _ARCHITECTURES[spec.architecture]
        cache = "writeback"
        with suppress(OSError):  # the host's page cache should not stand in for the disk
            os.close(os.open(folder / "disk", os.O_RDONLY | os.O_DIRECT))
            cache = "none"
        root = str(spec.root).replace(",", ",,")
        # Fixed addresses let QEMU reuse what it translated for an earlier process.
        speedups = ["norandmaps", "cryptomgr.notests"] if self.emulated else []
        options = [
            ("-machine", machine),
            # With a thread for each emulated CPU, a guest can lock up.
            ("-accel", "tcg,thread=single" if self.emulated else "kvm"),
            ("-cpu", spec.cpu or (flawed_cpu if self.emulated else "host")),
            ("-smp", str(spec.cpus or (1 if self.emulated else 2))),
            ("-m", f"{spec.memory // 2**20}M"),
            ("-kernel", str(self._image)),
            ("-initrd", str(self._initramfs)),
            ("-append", " ".join([f"console={console}", "quiet", "panic=-1", *speedups, *parameters])),
            ("-display", "none"),
            ("-nic", "none"),
            ("-chardev", "file,id=console,path=console,append=on"),
            ("-serial", "chardev:console"),
            ("-chardev", "stdio,id=control,signal=off"),
            ("-device", "virtio-serial-pci"),
            ("-device", "virtserialport,chardev=control,nr=1"),
            ("-drive", f"file=disk,format=raw,if=none,id=scratch,cache={cache}"),
            ("-device", "virtio-blk-pci,drive=scratch,serial=guest-scratch-disk"),
            ("-virtfs", f"local,path={root},mount_tag=root,security_model=none,readonly=on,multidevs=remap"),
            ("-virtfs", "local,path=exchange,mount_tag=exchange,security_model=none"),
        ]
        flags = ["-nodefaults", "-no-user-config", "-no-reboot"]
        # The guest must not outlive us, even if we are killed.
        return ["setpriv", "--pdeathsig=KILL", self._qemu, *flags, *(word for pair in options for word in pair)]
