"""Register numbers and bits are those of the kernel's msr-index.h."""

import pytest
from machines import machine
from scripted import ScriptedServer, ScriptedTarget, failed

from spectrebench._measure.boot import leftovers
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.kexec import Kexec
from spectrebench._model.errors import CommandError, InputError, TargetError
from spectrebench._model.labels import KEXEC_LEFTOVER, UNREADABLE

SPEC_CTRL, EFER = 0x48, 0xC0000080
IBRS, BHI_DIS_S, AUTOMATIC_IBRS = 1 << 0, 1 << 10, 1 << 21


def reading(register):
    return rf"^\[ -e /dev/cpu/0/msr \] \|\| sudo modprobe msr; sudo perl -e 'my .*' {register}$"


@pytest.mark.parametrize(
    ("name", "register", "values", "left_on"),
    [
        ("sapphire-6.12", SPEC_CTRL, [0, 0], None),
        ("sapphire-6.12", SPEC_CTRL, [0b100, 0b100], None),
        ("zen2-6.12", SPEC_CTRL, [0b10, 0], "STIBP"),
        ("sapphire-6.12", SPEC_CTRL, [IBRS, 0], "IBRS"),
        ("sapphire-6.12", SPEC_CTRL, [0, IBRS | BHI_DIS_S], "IBRS and BHI_DIS_S"),
        ("zen5-6.14", EFER, [0xD01], None),
        ("zen5-6.14", EFER, [0xD01 | AUTOMATIC_IBRS], "Automatic IBRS"),
    ],
)
def test_a_bit_on_any_cpu_is_a_leftover(name, register, values, left_on):
    target = ScriptedTarget({reading(r"\d+"): "0\n", reading(register): "".join(f"{value}\n" for value in values)})
    state = machine(name, spectre_v2="Vulnerable", cpuinfo={r"(?m)^(flags.*)": r"\1 ibrs_enhanced stibp"})
    assert leftovers.find(target, "sudo ", state) == left_on


@pytest.mark.parametrize("name", ["sapphire-6.12", "zen2-6.12", "power9-6.12"])
def test_a_control_that_is_meant_to_be_on_or_does_not_exist_is_not_read(name):
    assert leftovers.find(ScriptedTarget(), "", machine(name)) is None


@pytest.mark.parametrize(("answer", "label"), [("0\n", None), ("1\n", "IBRS"), (failed(), UNREADABLE)])
def test_a_kexec_boot_carries_what_was_found(on_server, answer, label):
    server = ScriptedServer(is_root=False).on("; sudo -n perl -e", answer)
    state = machine("sapphire-6.12", spectre_v2="Vulnerable; BHI: BHI_DIS_S")
    method = on_server(Kexec, server, method="kexec")
    assert method.findings(state) == ({KEXEC_LEFTOVER: label} if label else {})


@pytest.mark.parametrize(("answer", "cause"), [("1\n", "kexec has left IBRS on"), (failed(), "cannot be read")])
def test_kexec_as_a_default_measures_only_where_the_registers_prove_it_clean(on_server, answer, cause):
    method = on_server(Kexec, ScriptedServer().on("; perl -e", answer))
    with pytest.raises(TargetError, match=f'Nothing was measured.*{cause}.*method = "grub"'):
        method.findings(machine("sapphire-6.12", spectre_v2="Vulnerable; BHI: BHI_DIS_S"))


def test_store_bypass_protection_that_this_boot_should_lack_is_a_leftover():
    state = machine("skylake-6.1", spec_store_bypass="Vulnerable", cpuinfo={r"(?m)^(flags.*)": r"\1 stibp"})
    assert leftovers.find(ScriptedTarget({reading(SPEC_CTRL): "4\n"}), "sudo ", state) == "SSBD"


def test_kexec_names_its_package(on_server):
    with pytest.raises(InputError, match=r"kexec is not installed on db1.*apt install kexec-tools\)"):
        on_server(Kexec, ScriptedServer().on("^for name in kexec;", "kexec\n")).check()


def test_a_kernel_that_kexec_refuses_is_followed_by_no_restart(on_server):
    server = ScriptedServer().on("kexec --kexec-syscall-auto -l", failed("Key was rejected by service"))
    method = on_server(Kexec, server)
    method.check()
    with pytest.raises(CommandError, match=r"Loading the kernel on db1 failed.*rejected"), method.boot(Config()):
        pass
    assert len(server.boots) == 1
