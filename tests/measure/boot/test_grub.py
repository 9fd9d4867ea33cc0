import pytest
from scripted import ScriptedServer, failed

from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.grub import Grub
from spectrebench._model.errors import CommandError, InputError

OFF = Config(cmdline="nopti")


def boot_twice(method):
    method.check()
    for _ in range(2):
        with method.boot(OFF):
            pass


def test_the_servers_own_panic_setting_quotes_and_backslashes_are_kept(on_server):
    server = ScriptedServer(r'panic=5 root=LABEL=a\x20b acpi_osi="Windows 2020"')
    boot_twice(on_server(Grub, server))
    assert server.boots[1].endswith(r" panic=5 root=LABEL=a\x20b acpi_osi=Windows 2020 spectrebench.once=1")


def test_a_grub_that_cannot_clear_its_choice_never_boots_unprotected(on_server):
    server = ScriptedServer()
    server.clears_its_choice = False
    method = on_server(Grub, server)
    with pytest.raises(InputError, match="GRUB did not clear its one-time choice"):
        boot_twice(method)
    method.restore()
    assert not any("nopti" in cmdline for cmdline in server.boots)
    assert server.grub_choice is None and server.boots[-1] == server.boots[0]


def test_a_grub_that_stops_clearing_its_choice_stops_the_experiment(on_server):
    server = ScriptedServer()
    method = on_server(Grub, server)
    boot_twice(method)
    server.clears_its_choice = False
    with pytest.raises(InputError, match="did not clear"), method.boot(OFF):
        pass
    assert server.grub_choice is None


def test_a_server_without_grub_is_told_of_kexec(on_server):
    with pytest.raises(InputError, match=r'db1 has no GRUB.*"kexec"'):
        on_server(Grub, ScriptedServer().on("for name in grub", "")).check()


def test_an_entry_that_cannot_be_added_is_followed_by_no_reboot(on_server):
    server = ScriptedServer().on(" set next_entry", failed("No space left on device"))
    with pytest.raises(CommandError, match=r"Adding a GRUB entry on db1 failed.*No space"):
        boot_twice(on_server(Grub, server))
    assert len(server.boots) == 1
