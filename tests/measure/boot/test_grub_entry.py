"""Our scripts in a real shell, on a /boot of the test's own. A real GRUB boots the entry in test_real_servers.py."""

from pathlib import Path

import pytest

from spectrebench._measure.boot.grub_entry import REMOVE_ENTRY, adding_entry
from spectrebench._targets.local import LocalTarget

PROGRAMS = {
    "grub-probe": "echo x",
    "grub-editenv": "true",
    "grub-mkrelpath": '[ "$1" = -r ] && echo "/${2##*/}" || echo "/@/snapshot/${1##*/}"',
}


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """Adds our entry beside these files, and gives its text. Removing it must leave no trace."""
    for name, script in PROGRAMS.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def run(script):
        here = script.replace("/boot", f"{tmp_path}/boot").replace("/etc/default", f"{tmp_path}/default")
        LocalTarget().output(here, "The script")

    def add(files):
        for name, text in ({"boot/grub/grub.cfg": "", "boot/initrd": ""} | files).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        run(adding_entry("grub", "/boot/vmlinuz", "/boot/initrd", "ro nopti"))
        text = Path("boot/grub/custom.cfg").read_text()
        run(f"set -e\n{REMOVE_ENTRY}")
        assert [file.name for file in Path("boot/grub").iterdir()] == ["grub.cfg"]
        return text

    return add


def test_microcode_is_loaded_in_the_order_of_grub_mkconfig(entry):
    files = dict.fromkeys(["boot/microcode.cpio", "boot/intel-uc.img", "boot/own.img", "boot/other-ucode.img"], "")
    text = entry(files | {"default/grub.d/own.cfg": "GRUB_EARLY_INITRD_LINUX_CUSTOM=own.img\n"})
    loaded = " ".join(f"'/@/snapshot/{name}'" for name in ("intel-uc.img", "microcode.cpio", "own.img", "initrd"))
    assert f"if initrd {loaded}; then boot; fi" in text


def test_paths_are_relative_to_the_subvolume_where_grub_expects_that(entry):
    text = entry({"boot/grub/grub.cfg": 'set btrfs_relative_path="y"\n'})
    assert "if linux '/vmlinuz' ro nopti; then\nif initrd '/initrd'; then" in text


def test_the_entry_needs_no_password_and_has_a_way_out(entry):
    text = entry({})
    assert "--unrestricted {\nset fallback=0\n" in text and "then reboot; fi\n}" in text
