"""A small initramfs that turns the host's file system into a guest's, and takes commands."""

import gzip
import lzma
import re
import shutil
import struct
import subprocess
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from spectrebench._model.errors import InputError

_MODULES = (
    "virtio_pci",
    "virtio_blk",
    "virtio_console",
    "9pnet_virtio",
    "9p",
    "overlay",
    "crc32c_generic",
    "ext4",
)
_XZ, _GZIP, _ZSTD = b"\xfd7zXZ", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_PVH_ENTRY_NOTE = b"\x12\0\0\0Xen\0"
SCRATCH = "/mnt/spectrebench-scratch"
EXCHANGE = "/run/exchange"

# The host's files are read-only below a RAM overlay. Scripts and their output travel through a
# shared folder, and a serial port carries only "go" and the exit status.
_INIT = f"""\
#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /dev /lower /upper /new
mount -t devtmpfs dev /dev
for module in /modules/*; do [ -e "$module" ] && insmod "$module"; done
set -e
nine="trans=virtio,version=9p2000.L,msize=512000"
mount -t 9p -o "$nine,ro,cache=loose" root /lower
mount -t tmpfs upper /upper
mkdir /upper/data /upper/work
mount -t overlay -o lowerdir=/lower,upperdir=/upper/data,workdir=/upper/work root /new
mkdir -p /new/proc /new/sys /new/dev /new/run /new{SCRATCH}
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t tracefs tracefs /new/sys/kernel/tracing || true
mount -t devtmpfs dev /new/dev
mount -t tmpfs run /new/run
mkdir -p /new/dev/shm /new{EXCHANGE} /new/run/tmp
chmod 1777 /new/run/tmp
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin; ln -s fd/1 /new/dev/stdout; ln -s fd/2 /new/dev/stderr
mount -t tmpfs -o mode=1777 shm /new/dev/shm
mount -t 9p -o "$nine" exchange /new{EXCHANGE}
mount -t ext4 /dev/vda /new{SCRATCH}
chmod 1777 /new{SCRATCH}
ip link set lo up
until ls /dev/vport*p1 >/dev/null 2>&1; do sleep 0.1; done
exec 3<>$(ls /dev/vport*p1)
set +e
export LC_ALL=C HOME=/root TMPDIR=/run/tmp
echo ready >&3
while read -r _ <&3; do
    chroot /new /bin/sh {EXCHANGE}/script </dev/null >/new/run/stdout 2>/new/run/stderr 3>&-
    status=$?
    cat /new/run/stdout >/new{EXCHANGE}/stdout
    cat /new/run/stderr >/new{EXCHANGE}/stderr
    echo $status >&3
done
poweroff -f
"""


@dataclass(frozen=True)
class KernelImage:
    image: Path
    modules: Path
    release: str

    @classmethod
    def locate(cls, image: Path) -> "KernelImage":
        """An image whose modules lie where a package puts them: boot/vmlinuz-RELEASE, or modules/RELEASE/vmlinuz."""
        try:
            image = image.resolve(strict=True)
            image.open("rb").close()
        except OSError as error:
            raise InputError(
                f"Cannot read the kernel image {image}: {error.strerror}. Set target.kernel to a readable "
                "vmlinuz-RELEASE; `make kernel` unpacks the distribution's into .cache/kernel/vmlinuz."
            ) from error
        if image.name == "vmlinuz":
            return cls(image, image.parent, image.parent.name)
        release = image.name.partition("-")[2]
        folders = [image.parent.parent / prefix / "modules" / release for prefix in ("lib", "usr/lib")]
        return cls(image, next((folder for folder in folders if folder.is_dir()), folders[0]), release)

    def require_9p(self, modules: Container[str]) -> None:
        """A guest sees the host's files through 9p. Where nothing says what is built in, the boot will tell."""
        lists = (
            self.modules / "modules.builtin",
            self.modules / "config",
            self.image.with_name(f"config-{self.release}"),
        )
        built_in = "".join(file.read_text() for file in lists if file.exists())
        if "9pnet_virtio" not in modules and built_in and not re.search(r"/9pnet_virtio\.ko|NET_9P_VIRTIO=y", built_in):
            raise InputError(
                f"The kernel {self.release} lacks 9p (CONFIG_NET_9P_VIRTIO), through which a guest sees the host's "
                "files. Cloud kernels leave it out. Use the generic kernel, which `make kernel` unpacks."
            )

    def quick_to_boot(self, folder: Path) -> Path:
        """The x86 kernel inside the image, if QEMU can enter it directly. Emulated, unpacking takes half the boot."""
        image = self.image.read_bytes()
        if image[0x202:0x206] != b"HdrS":
            return self.image
        offset, length = struct.unpack_from("<II", image, 0x248)
        start = (image[0x1F1] + 1) * 512 + offset
        # All but gzip have the unpacked size appended.
        appended = 0 if image.startswith(_GZIP, start) else 4
        kernel = _unpacked(image[start : start + length - appended])
        if not kernel.startswith(b"\x7fELF") or _PVH_ENTRY_NOTE not in kernel:
            return self.image
        (folder / "vmlinux").write_bytes(kernel)
        return folder / "vmlinux"


def _unpacked(content: bytes) -> bytes:
    if content.startswith(_ZSTD):
        return bytes(pa.input_stream(pa.py_buffer(content), compression="zstd").read())
    if content.startswith(_XZ):
        return lzma.decompress(content)
    return gzip.decompress(content) if content.startswith(_GZIP) else content


def build(kernel: KernelImage, busybox: Path, folder: Path) -> Path:
    tree = folder / "initramfs"
    for name in ("bin", "modules"):
        (tree / name).mkdir(parents=True)
    shutil.copy(busybox, tree / "bin/busybox")
    (tree / "init").write_text(_INIT)
    (tree / "init").chmod(0o755)
    available = {path.name.partition(".")[0].replace("-", "_"): path for path in kernel.modules.rglob("*.ko*")}
    kernel.require_9p(available)
    loaded: dict[str, bytes] = {}
    for name in _MODULES:
        _add_module(name, available, loaded)
    for position, (name, content) in enumerate(loaded.items()):
        (tree / f"modules/{position:02}-{name}.ko").write_bytes(content)
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    archive = folder / "initramfs.cpio"
    with archive.open("wb") as stream:
        command = ["busybox", "cpio", "-o", "-H", "newc"]
        subprocess.run(command, input=names.encode(), stdout=stream, stderr=subprocess.PIPE, cwd=tree, check=True)
    return archive


def _add_module(name: str, available: dict[str, Path], loaded: dict[str, bytes]) -> None:
    """Add a module after those it needs. An unpacked package has no modules.dep to ask."""
    if name in loaded or name not in available:  # absent where it is built in
        return
    content = _unpacked(available[name].read_bytes())
    needs = re.search(rb"\0depends=([\w,-]*)\0", content)
    for need in needs[1].decode().split(",") if needs else []:
        _add_module(need.replace("-", "_"), available, loaded)
    loaded[name] = content
