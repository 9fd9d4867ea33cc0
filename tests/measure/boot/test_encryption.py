"""Which encrypted servers are rebooted. The rules are from crypttab(5). test_stranding.py boots a real one."""

import pytest
from scripted import ScriptedServer

from spectrebench._measure.boot.grub import Grub
from spectrebench._measure.boot.kexec import Kexec
from spectrebench._model.errors import InputError

ASKS = "volume vault does not unlock by itself"


@pytest.mark.parametrize("method", [Kexec, Grub])
@pytest.mark.parametrize(
    ("facts", "tokens_unlock", "refusal"),
    [
        ("root vault", False, ASKS),
        ("root vault\ncrypttab vault UUID=1 none luks,discard\ninitramfs dracut", False, ASKS),
        ("root vault\ncrypttab vault UUID=1 - nofail", False, ASKS),
        ("crypttab vault /dev/sdb1", False, ASKS),
        ("crypttab swap /dev/sda3 /dev/urandom swap\ncrypttab vault /dev/sdb1 none", False, ASKS),
        ("root vault\ncrypttab vault UUID=1 group luks,keyscript=decrypt_keyctl", False, ASKS),
        ("root vault\nkey another", False, ASKS),
        ("root vault", True, "only an initramfs made by dracut"),
        ("root vault\ngrub vault\ncrypttab vault UUID=1 /etc/keys/root.key", True, "GRUB would wait"),
        ("zfs aes-256-gcm", False, "ZFS encrypts"),
        ("root vault\ninitramfs dracut", True, None),
        ("crypttab vault /dev/sdb1 none", True, None),
        ("root vault\ncrypttab vault UUID=1 /etc/keys/root.key luks", False, None),
        ("root vault\ncrypttab vault UUID=1 /dev/sdc1:/key keyscript=/lib/cryptsetup/scripts/passdev", False, None),
        ("crypttab vault /dev/sdb1\nkey vault", False, None),
        ("crypttab vault /dev/sdb1 none noauto\ncrypttab backup /dev/sdc1 none luks,nofail", False, None),
    ],
)
def test_a_server_that_would_wait_for_a_passphrase_is_not_rebooted(on_server, method, facts, tokens_unlock, refusal):
    server = ScriptedServer().on(r"beneath\(\)", facts).on("cryptsetup status vault", "unlocks\n" * tokens_unlock)
    if refusal:
        with pytest.raises(InputError, match=f'db1 is not rebooted, since .*{refusal}.*by hand.*kind = "local"'):
            on_server(method, server).check()
    else:
        on_server(method, server).check()
    assert len(server.boots) == 1


def test_a_key_on_the_command_line_counts_for_the_root_alone(on_server):
    server = ScriptedServer("root=/dev/mapper/vault rd.luks.key=/key:LABEL=stick").on("cryptsetup status", "")
    on_server(Kexec, server.on(r"beneath\(\)", "root vault")).check()
    with pytest.raises(InputError, match="volume data does not unlock"):
        on_server(Kexec, server.on(r"beneath\(\)", "root vault\ncrypttab data /dev/sdb1")).check()
