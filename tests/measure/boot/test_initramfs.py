"""Header offsets are those of the kernel's Documentation/arch/x86/boot.rst."""

import gzip
import lzma
import struct
from pathlib import Path

import pyarrow as pa
import pytest

from spectrebench._measure.boot import initramfs
from spectrebench._measure.boot.initramfs import KernelImage
from spectrebench._model.errors import InputError

PVH_KERNEL = b"\x7fELF code \x12\0\0\0Xen\0"
PACKERS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": lambda data: pa.compress(data, "zstd", asbytes=True)}


def put(name, content=b""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return Path(name).absolute()


def bz_image(kernel, packer):
    payload = PACKERS[packer](kernel) + (b"" if packer == "gzip" else struct.pack("<I", len(kernel)))
    setup = bytearray(3 * 512 + 16)
    setup[0x1F1], setup[0x202:0x206] = 2, b"HdrS"
    struct.pack_into("<II", setup, 0x248, 16, len(payload))
    return bytes(setup) + payload + b"trailer"


@pytest.mark.parametrize(
    ("image", "modules"),
    [
        ("boot/vmlinuz-6.1.0-9", "lib/modules/6.1.0-9"),
        ("boot/vmlinuz-6.1.0-9", "usr/lib/modules/6.1.0-9"),
        ("usr/lib/modules/6.1.0-9/vmlinuz", "usr/lib/modules/6.1.0-9"),
    ],
)
def test_modules_are_found_where_packages_put_them(image, modules):
    folder = put(f"{modules}/modules.builtin").parent
    assert KernelImage.locate(put(image)) == KernelImage(put(image), folder, "6.1.0-9")


def test_a_missing_image_says_how_to_get_one():
    with pytest.raises(InputError, match=r"No such file.*make kernel"):
        KernelImage.locate(Path("vmlinuz"))


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("kernel", [PVH_KERNEL, b"\x7fELF code"], ids=["pvh", "plain"])
def test_a_kernel_is_unpacked_only_where_qemu_can_enter_it(packer, kernel):
    image = put("boot/vmlinuz-6.1", bz_image(kernel, packer))
    expected = kernel if kernel == PVH_KERNEL else image.read_bytes()
    assert KernelImage.locate(image).quick_to_boot(Path()).read_bytes() == expected


def test_an_image_for_another_architecture_stays_as_it_is():
    image = put("boot/vmlinuz-6.1", b"ARMd" * 300)
    assert KernelImage.locate(image).quick_to_boot(Path()) == image


def test_a_kernel_without_9p_is_refused():
    kernel = KernelImage.locate(put("boot/vmlinuz-6.1"))
    put("boot/config-6.1", b"CONFIG_NET_9P_VIRTIO=y\n")
    kernel.require_9p([])
    put("boot/config-6.1", b"# CONFIG_NET_9P is not set\n")
    with pytest.raises(InputError, match="lacks 9p"):
        kernel.require_9p([])


def test_each_module_is_loaded_once_and_after_those_that_it_needs(monkeypatch):
    put("lib/modules/6.1/fs/9p.ko.xz", lzma.compress(b"\0depends=9pnet,net-fs\0"))
    put("lib/modules/6.1/net/9pnet_virtio.ko", b"\0depends=9pnet,virtio\0")
    put("lib/modules/6.1/net/9pnet.ko", b"\0depends=\0")
    put("lib/modules/6.1/fs/net-fs.ko")
    put("lib/modules/6.1/unneeded.ko")
    put("bin/busybox", b"#!/bin/sh\ncat\n").chmod(0o755)  # its archive is the list of names
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
    names = (
        initramfs.build(KernelImage.locate(put("boot/vmlinuz-6.1")), Path("bin/busybox"), Path()).read_text().split()
    )
    modules = ["00-9pnet", "01-9pnet_virtio", "02-net_fs", "03-9p"]
    assert names == ["bin", "bin/busybox", "init", "modules", *(f"modules/{name}.ko" for name in modules)]
