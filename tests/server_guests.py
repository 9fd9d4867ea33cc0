"""Guests of the small Debian server that tests/server/build.sh makes."""

import subprocess
from pathlib import Path

from support import ROOT, commands, started

import spectrebench as sb

SERVER = ROOT / ".cache" / "server"
CLIENT = f"""
IdentityFile {SERVER}/key
IdentitiesOnly yes
StrictHostKeyChecking yes
HostKeyAlias server
KexAlgorithms ecdh-sha2-nistp256
"""
QUICK_START = "rw console=ttyS0 quiet norandmaps cryptomgr.notests no_timer_check"


def write_ssh_config(path, ports):
    hosts = "".join(f"Host {name}\nPort {port}\n" for name, port in ports.items())
    Path(path).write_text(f"{CLIENT}UserKnownHostsFile {SERVER}/known_hosts\nHostName 127.0.0.1\nUser root\n{hosts}")
    return Path(path).absolute()


def guest(port, *more, **changes):
    """A running guest, whose default boot is QEMU's own. An option of None is left out."""
    options = {
        "cpu": "Haswell",
        "m": "512M",
        "kernel": SERVER / "vmlinuz",
        "initrd": SERVER / "initrd",
        "append": f"root=/dev/vda {QUICK_START}",
        "drive": f"file={SERVER}/disk,format=raw,if=none,id=root,snapshot=on",
        "device": "virtio-blk-pci,drive=root,serial=test",
        "nic": f"user,id=link,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22",
        "serial": "file:console.log",
        "display": "none",
    } | changes
    words = [word for name, value in options.items() if value is not None for word in (f"-{name}", value)]
    return started("qemu-system-x86_64", "-nodefaults", *words, *more, stderr=subprocess.DEVNULL)


def answers(target):
    try:
        return target.succeeds("systemctl is-system-running | grep -Eq 'running|degraded'")
    except sb.SpectrebenchError:
        return False


def plan(config, hosts, unpatched="mitigations=off", command="head -c 1M /dev/zero > file"):
    return {
        "suites": [commands(write=command)],
        "baseline": "unpatched",
        "blocks": 1,
        "target": {"kind": "ssh", "hosts": hosts, "ssh_config": str(config)},
        "configs": {"unpatched": {"cmdline": unpatched}, "patched": {}},
    }
