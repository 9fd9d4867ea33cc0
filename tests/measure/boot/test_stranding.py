"""Real boots that fail before the lease can begin: each must be refused, or must end by itself."""

import re
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from server_guests import QUICK_START, SERVER, answers, guest, plan, write_ssh_config
from support import free_port, started, wait_for

import spectrebench as sb
from spectrebench._measure.boot.cmdline import cmdline_for
from spectrebench._measure.boot.config import Config
from spectrebench._targets.ssh import SshTarget

pytestmark = pytest.mark.slow
PASSPHRASE = "only-for-tests"


def console(name="console.log"):
    return Path(name).read_text(errors="replace") if Path(name).exists() else ""


def test_an_initramfs_that_finds_no_root_restarts_the_machine():
    # Without our limit, dracut searches for many minutes.
    cmdline = cmdline_for(Config(), f"root=/dev/absent {QUICK_START} panic=1 rootdelay=1", [], seconds=10)
    last_words = {"dracut": "Timed out waiting for device", "initramfs-tools": "Gave up waiting for root"}
    with ExitStack() as stack:
        guests = [
            stack.enter_context(
                guest(free_port(), "-no-reboot", initrd=SERVER / name, append=cmdline, serial=f"file:{name}.log")
            )
            for name in last_words
        ]
        wait_for(lambda: all(one.poll() is not None for one in guests), 400, pause=1)
    for name, words in last_words.items():
        assert words in console(f"{name}.log") and "reboot: Restarting system" in console(f"{name}.log")


def test_an_encrypted_root_is_refused_until_it_unlocks_by_itself_and_then_comes_back_from_a_withheld_key():
    port = free_port()
    config = write_ssh_config("config", {"vault": port})
    server, content = SshTarget("vault", config), plan(config, ["vault"])
    content["target"] |= {"method": "kexec", "boot_timeout": 30, "lease": 900}
    uuid = (SERVER / "encrypted").open("rb").read(204)[168:].decode()  # where a LUKS header keeps it
    with ExitStack() as stack:
        stack.enter_context(started("swtpm", "socket", "--tpm2", "--tpmstate=dir=.", "--ctrl=type=unixio,path=tpm"))
        wait_for(Path("tpm").exists)
        devices = "-chardev socket,id=tpm,path=tpm -tpmdev emulator,id=tpm,chardev=tpm -device tpm-tis,tpmdev=tpm"
        keyboard = "-chardev socket,id=console,path=keyboard,server=on,wait=off,logfile=console.log"
        machine = guest(
            port,
            *f"{devices} {keyboard}".split(),
            m="768M",
            initrd=SERVER / "dracut",
            append=f"root=/dev/mapper/vault rd.luks.name={uuid}=vault {QUICK_START}",
            drive=f"file={SERVER}/encrypted,format=raw,if=none,id=root,snapshot=on",
            serial="chardev:console",
        )
        stack.enter_context(machine)
        wait_for(lambda: "enter passphrase" in console(), 600, pause=1)
        with socket.socket(socket.AF_UNIX) as typing:
            typing.connect("keyboard")
            typing.sendall(f"{PASSPHRASE}\n".encode())
            wait_for(lambda: "*" * len(PASSPHRASE) in console() or answers(server), 600, pause=1)
        wait_for(lambda: answers(server), 600, pause=3)
        before = server.probe()

        with pytest.raises(sb.SpectrebenchError, match="GRUB would wait for a passphrase"):
            sb.experiment(content, reboot="vault")
        server.output("rm /boot/grub/grub.cfg", "rm")
        with pytest.raises(sb.SpectrebenchError, match=r"vault does not unlock by itself.*by hand"):
            sb.experiment(content, reboot="vault")
        assert server.probe().boot == before.boot

        # GRUB measures each command line into the TPM's register 8. Here, loading our kernel changes it.
        server.output(
            f"set -e; PASSWORD={PASSPHRASE} systemd-cryptenroll --tpm2-device=auto --tpm2-pcrs=8 /dev/vda\n"
            f"echo 'tpm2_pcrextend 8:sha256={'1' * 64}; exec /sbin/kexec \"$@\"' > /usr/local/sbin/kexec\n"
            "chmod +x /usr/local/sbin/kexec",
            "Giving the key to the TPM",
        )
        with pytest.raises(sb.SpectrebenchError, match=r"^vault did not come back within 30 s"):
            sb.experiment(content, reboot="vault")
        after = server.probe()
        assert after.boot != before.boot and after.diff(before) == {}
        assert re.search("(?s)enter passphrase.*enter passphrase.*reboot: Restarting system", console())
