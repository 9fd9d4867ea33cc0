"""What kexec and GRUB share: the checks before a boot, and the way back whatever fails."""

from dataclasses import replace
from pathlib import Path

import pytest
from scripted import ScriptedServer, failed

import spectrebench as sb
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.grub import Grub
from spectrebench._measure.boot.kexec import Kexec
from spectrebench._model.errors import InputError, TargetError

OFF, ON = Config(cmdline="nopti"), Config()
UNSAFE = "db1 MAY BE RUNNING WITHOUT ITS MITIGATIONS"


@pytest.fixture(params=[Kexec, Grub])
def kind(request):
    return request.param


@pytest.fixture
def server():
    return ScriptedServer()


def boot(method, config=OFF):
    method.check()
    with method.boot(config) as booted:
        return booted.target.probe()


def is_protected(server):
    return server.state.vulnerabilities["meltdown"].text == "Mitigation: PTI" and "once" not in server.state.cmdline


@pytest.mark.parametrize("is_root", [True, False])
def test_each_config_boots_once_and_the_server_comes_back(kind, on_server, said, is_root):
    server = ScriptedServer(is_root=is_root)
    method = on_server(kind, server)
    assert boot(method).cmdline.endswith(" root=/dev/sda1 ro nopti spectrebench.once=1")
    with method.boot(ON) as booted:
        assert booted.target is method.machine() is server
        assert server.state.cmdline.endswith(" ro spectrebench.once=1")
    method.restore()
    assert server.boots[-1] == server.boots[0] and server.boots[-2].endswith("once=1")
    assert (server.loaded_for_kexec, server.grub_entry, server.grub_choice) == (None, None, None)
    assert not server.has_unit and server.owner is None
    assert said[-1] == "admin@db1 is back in its original state." and server.interrupts == ["ignored"]


def test_the_connection_follows_the_plan_and_is_never_shared_across_a_reboot(kind, method_of):
    Path("config").touch()
    command = method_of(kind, ssh_config="config").target.command("true")
    assert command[:2] == ["ssh", "-F"] and command[2].endswith("config")
    assert "-oControlPath=none" in command and command[-2] == "admin@db1"


def test_a_server_that_was_only_checked_is_left_alone(kind, on_server, server):
    method = on_server(kind, server)
    method.check()
    server.scripts.clear()
    method.restore()
    assert server.scripts == [] and len(server.boots) == 1


@pytest.mark.parametrize(
    ("boot_id", "problem"),
    [(Path("/proc/sys/kernel/random/boot_id").read_text().strip(), "is the very machine"), (None, "no boot id")],
    ids=["ours", "none"],
)
def test_a_machine_that_may_be_our_own_is_refused_before_any_command(on_server, server, boot_id, problem):
    server.state = replace(server.state, boot=boot_id)
    with pytest.raises(InputError, match=problem):
        on_server(Kexec, server).check()
    assert server.scripts == []


@pytest.mark.parametrize(
    ("kind", "check", "reason"),
    [
        (Kexec, r"^! sudo -n true$", "neither root nor sudo"),
        (Kexec, r"^\[ ! -d /run/systemd/system \]$", "does not run systemd"),
        (Kexec, r"^systemd-detect-virt -qc$", "is a container"),
        (Kexec, r"""^grep -Eqs '\^LOAD_KEXEC="\?true' /etc/default/kexec$""", "LOAD_KEXEC=true"),
        (Kexec, r"^grep -qsx 1 /sys/kernel/kexec_loaded$", "already loaded"),
        (Kexec, r"^! grep -qx 0 /proc/sys/kernel/kexec_load_disabled$", "kexec turned off"),
        (Grub, r"^! sudo -n grep -q custom.cfg /boot/grub/grub.cfg$", "does not read custom.cfg"),
        (Grub, r"^! sudo -n grep -q next_entry /boot/grub/grub.cfg$", "does not honour"),
        (Grub, r"^sudo -n test -L /boot/grub/custom.cfg$", "is a link"),
        (Grub, r"^sudo -n grub-editenv /boot/grub/grubenv list \| grep", "choice waiting"),
    ],
)
def test_whatever_could_make_a_boot_last_is_refused(on_server, kind, check, reason):
    server = ScriptedServer(is_root=False)
    server.obstacles = [check]
    with pytest.raises(InputError, match=f"boot of db1 cannot be guaranteed: [^;]*{reason}[^;]*$"):
        on_server(kind, server).check()
    assert len(server.boots) == 1


@pytest.mark.parametrize("kernel", ["6.12.0", "/opt/vmlinuz-6.12.0"])
def test_another_kernel_is_booted_and_then_left(kind, on_server, server, kernel):
    config = Config(kernel=kernel)
    method = on_server(kind, server, {"new": config})
    assert boot(method, config).kernel == "6.12.0"
    *_, loading, hashing = server.ran(kernel if kernel.startswith("/") else "/boot/vmlinuz-6.12.0")
    assert "initrd.img-6.12.0" in loading and "sha256sum" in hashing
    method.restore()
    assert server.state.kernel == "6.1.0"


def test_a_kernel_that_is_not_installed_is_refused(on_server, server):
    with pytest.raises(InputError, match=r"kernel 7\.0\.0 are not both in /boot"):
        on_server(Kexec, server, {"new": Config(kernel="7.0.0")}).check()


def test_firmware_that_no_boot_can_change_is_refused(on_server, server):
    with pytest.raises(InputError, match=r"configs\.new\.expect: firmware reads 'nothing'"):
        on_server(Kexec, server, {"new": Config(expect={"firmware": "2.0"})}).check()


def test_a_boot_into_the_wrong_kernel_is_not_measured(on_server, server):
    config = Config(kernel="6.12.0")
    server.on("systemctl kexec", lambda _: server.come_up("6.1.0", server.loaded_for_kexec[1]))
    with pytest.raises(TargetError, match=r"came up with the kernel 6\.1\.0, and not 6\.12\.0"):
        boot(on_server(Kexec, server, {"new": config}), config)


def test_a_boot_into_the_default_entry_is_not_measured(kind, on_server, server):
    server.honours_a_choice = False
    method = on_server(kind, server)
    with pytest.raises(TargetError, match="came up in its default entry"):
        boot(method)
    method.restore()
    assert len(server.boots) == 2 and is_protected(server)


def test_a_restart_that_is_refused_leaves_nothing_armed(kind, on_server, server):
    method = on_server(kind, server.on("systemctl (reboot|kexec)", failed("inhibited")))
    with pytest.raises(sb.SpectrebenchError, match=r"systemctl \w+ failed with status 1: inhibited"):
        boot(method)
    method.restore()
    assert (server.loaded_for_kexec, server.grub_choice, len(server.boots)) == (None, None, 1)


def test_a_boot_that_a_killed_experiment_left_is_not_taken_for_the_original(kind, on_server, server):
    server.come_up("6.1.0", "ro nopti spectrebench.once=1")
    server.loaded_for_kexec = server.grub_choice = ("6.1.0", "ro nopti spectrebench.once=1")
    method = on_server(kind, server)
    method.check()
    assert is_protected(server)
    assert "nopti" not in boot(method, ON).cmdline


@pytest.mark.parametrize(("failure", "cause"), [(failed("no"), "status 1: no"), (KeyboardInterrupt(), "interrupted")])
def test_failing_to_leave_such_a_boot_is_said_loudly(on_server, server, failure, cause):
    server.come_up("6.1.0", "ro nopti spectrebench.once=1")
    with pytest.raises(TargetError, match=f"{UNSAFE}.*{cause}"):
        on_server(Kexec, server.on("systemctl reboot", failure)).check()


@pytest.mark.parametrize("last_phase", ["running", "degraded"])
def test_a_boot_is_over_only_once_start_up_has_finished(on_server, server, pauses, last_phase):
    server.start_up = [TargetError("away"), "initializing", "starting", last_phase]
    boot(on_server(Kexec, server))
    assert pauses == [2, 2, 2] * 2 and server.timeouts[server.scripts.index("systemctl is-system-running")] == 60


def test_a_boot_waits_for_its_root_as_long_as_the_plan_waits_for_the_boot(on_server, server):
    assert " rd.timeout=91 " in boot(on_server(Kexec, server, boot_timeout=90.5)).cmdline


def test_the_boot_that_is_still_going_down_is_not_taken_for_the_new_one(on_server, server, pauses):
    server.on("systemctl kexec", "")
    with pytest.raises(TargetError, match="did not come back within 30 s"):
        boot(on_server(Kexec, server, boot_timeout=30))
    assert 28 <= sum(pauses) <= 32


def test_a_server_that_stays_away_is_reported_with_the_way_to_mend_it(kind, on_server, server):
    method = on_server(kind, server, boot_timeout=10)
    boot(method)
    server.on("is-system-running", TargetError("away"))
    with pytest.raises(
        TargetError, match=f"{UNSAFE}. db1 did not come back.*`ssh admin@db1 'kexec -u; systemctl reboot'`"
    ):
        method.restore()


def test_a_server_that_crashed_into_its_default_entry_needs_no_further_boot(on_server, server):
    method = on_server(Kexec, server)
    boot(method)
    server.come_up(*server.default_entry)
    method.restore()
    assert len(server.boots) == 4


def test_a_fault_of_our_own_is_not_waited_out(on_server, server, pauses):
    with pytest.raises(ZeroDivisionError):
        boot(on_server(Kexec, server.on("is-system-running", ZeroDivisionError())))
    assert pauses == []


def test_a_server_whose_default_entry_is_not_what_ran_gets_back_what_ran(kind, on_server, server):
    server.default_entry = ("6.12.0", "ro nopti")
    method = on_server(kind, server)
    boot(method)
    method.restore()
    assert server.state.kernel == "6.1.0" and server.state.cmdline.split()[1:] == ["root=/dev/sda1", "ro"]
    assert server.state.vulnerabilities["meltdown"].text == "Mitigation: PTI"


def test_a_state_that_cannot_be_brought_back_is_named(on_server, server):
    method = on_server(Kexec, server)
    boot(method)
    server.default_entry, server.honours_a_choice = ("6.1.0", "ro nopti"), False
    with pytest.raises(TargetError, match=f"{UNSAFE}.*meltdown was 'Mitigation: PTI' and is 'Vulnerable'"):
        method.restore()


def test_a_changed_command_line_alone_is_not_the_original_state(on_server, server):
    method = on_server(Kexec, server)
    boot(method)
    server.default_entry, server.honours_a_choice = ("6.1.0", "ro iommu=off"), False
    with pytest.raises(TargetError, match=r"cmdline was .* and is 'ro iommu=off'"):
        method.restore()


@pytest.mark.filterwarnings("error")
def test_a_governor_that_was_set_by_hand_is_kept(on_server):
    server = ScriptedServer(is_root=False)
    server.governor = "performance"
    method = on_server(Kexec, server)
    assert boot(method).governor == "performance"
    method.restore()
    assert server.governor == "performance" and len(server.boots) == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("governor", ["powersave", None])
def test_a_governor_that_needs_no_help_is_not_written(on_server, server, governor):
    server.governor = governor
    boot(on_server(Kexec, server))
    assert not server.ran("echo .* > /sys")


def test_a_lost_governor_is_a_warning_and_no_loss_of_protection(on_server, server, said):
    server.governor, server.governor_can_be_set = "performance", False
    method = on_server(Kexec, server)
    with pytest.warns(sb.SpectrebenchWarning, match="lost its CPU governor performance"):
        boot(method)
    method.restore()
    assert "original state" in said[-1]


def test_ctrl_c_reaches_the_connection(on_server, server):
    on_server(Kexec, server).interrupt()
    assert server.interrupts == ["asked"]


def test_a_protected_boot_comes_first_and_every_boot_is_on_a_lease(kind, on_server, server, said):
    method = on_server(kind, server, lease=100)
    method.check()
    with method.boot(OFF):
        ((renewal, interval),) = server.repeated
        assert "now + 100)) me@here" in renewal and interval == 20
        assert server.is_watched and not server.has_unit
    assert ["nopti" in cmdline for cmdline in server.boots] == [False, False, True]
    assert all("panic=30" in cmdline for cmdline in server.boots[1:])
    assert "one protected boot first" in said[0] and not server.repeated


def test_a_server_that_does_not_start_the_lease_never_boots_unprotected(kind, on_server, server):
    server.starts_the_lease = False
    method = on_server(kind, server)
    with pytest.raises(InputError, match="cannot be guaranteed: it did not start /etc/systemd/system/spectrebench"):
        boot(method)
    method.restore()
    assert is_protected(server) and not any("nopti" in cmdline for cmdline in server.boots)


def test_a_first_boot_that_differs_from_what_was_found_stops_it(kind, on_server, server):
    server.state = replace(server.state, cpu=replace(server.state.cpu, microcode="0xff"))
    with pytest.raises(TargetError, match=f"comes up differently through {kind.name}: microcode was '0xff' and is"):
        boot(on_server(kind, server))
    assert len(server.boots) == 2


@pytest.mark.parametrize("cmdline", ["ro", "ro nopti spectrebench.once=1"])
def test_a_server_that_another_experiment_holds_is_left_alone(kind, on_server, server, cmdline):
    server.come_up("6.1.0", cmdline)
    server.owner = "ada@laptop"
    method = on_server(kind, server)
    with pytest.raises(InputError, match=r"Another experiment is using db1.*belongs to ada@laptop"):
        method.check()
    method.restore()
    assert len(server.boots) == 2 and server.owner == "ada@laptop"


@pytest.mark.parametrize("step", ["boot", "restore"])
def test_a_server_that_was_taken_over_after_our_lease_lapsed_is_left_alone(on_server, server, step):
    method = on_server(Kexec, server)
    boot(method)
    server.owner = "ada@laptop"
    with pytest.raises(InputError, match="Another experiment"):
        method.restore() if step == "restore" else method.boot(OFF).__enter__()
    assert len(server.boots) == 3


def test_the_same_experiment_resumes_without_waiting_for_its_lease(on_server, server):
    boot(on_server(Kexec, server))
    on_server(Kexec, server).check()
    assert is_protected(server)


def test_the_way_back_waits_for_the_lease_of_a_boot_that_has_no_network(on_server, server, pauses):
    method = on_server(Kexec, server, boot_timeout=100)
    boot(method)
    pauses.clear()

    def after_the_lapse(_):
        if sum(pauses) < 350:
            return TargetError("away")
        server.come_up(*server.default_entry)
        return "running"

    server.on("is-system-running", after_the_lapse)
    method.restore()
    assert is_protected(server)
