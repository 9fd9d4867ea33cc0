import pytest
from machines import machine
from scripted import ScriptedServer

from spectrebench._measure.boot.choosing import settled
from spectrebench._measure.boot.grub import Grub
from spectrebench._measure.boot.kexec import Kexec

NO_CONTROLS = {r" (ibrs|stibp|ssbd)\b": ""}


@pytest.mark.parametrize(
    ("has_controls", "obstacles", "chosen"),
    [
        (True, [], Grub),
        (False, [], Kexec),
        (True, ["custom.cfg"], Kexec),
        (True, ["-t abstraction"], Kexec),
        (True, ["grep -qx zfs"], Kexec),
        (False, ["kexec_load_disabled"], Grub),
        (True, ["custom.cfg", "kexec_load_disabled"], Grub),
    ],
)
def test_the_firmware_is_preferred_where_kexec_could_carry_a_mitigation(on_server, has_controls, obstacles, chosen):
    server = ScriptedServer()
    server.state = machine("sapphire-6.12") if has_controls else machine("skylake-6.1", cpuinfo=NO_CONTROLS)
    server.obstacles = obstacles
    method = settled(on_server(Kexec, server), earlier=None)
    assert type(method) is chosen and method.target is server


def test_a_server_without_grub_uses_kexec(on_server):
    server = ScriptedServer().on("for name in grub", "")
    server.state = machine("sapphire-6.12")
    assert type(settled(on_server(Kexec, server), earlier=None)) is Kexec


@pytest.mark.parametrize("earlier", [Kexec, Grub])
def test_an_experiment_keeps_the_method_that_it_began_with(on_server, earlier):
    assert type(settled(on_server(Kexec, ScriptedServer()), earlier.name)) is earlier


def test_the_plan_overrules(on_server):
    server = ScriptedServer()
    server.state = machine("sapphire-6.12")
    named = on_server(Kexec, server, method="kexec")
    assert settled(named, earlier=None) is named
