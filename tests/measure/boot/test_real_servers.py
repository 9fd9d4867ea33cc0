"""Real sshd: guests that really reboot by kexec, and this machine through a pipe."""

import base64
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import tomli_w
from server_guests import CLIENT, QUICK_START, SERVER, answers, guest, plan, write_ssh_config
from support import ROOT, command_line, commands, free_port, processes_in, stored, wait_for

import spectrebench as sb
from spectrebench._measure.boot.grub import Grub
from spectrebench._measure.boot.method import BootRequest
from spectrebench._measure.boot.server import ServerKeys
from spectrebench._targets.ssh import SshTarget

pytestmark = pytest.mark.slow
rebooting = pytest.mark.xdist_group("rebooting")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two guests, whose default boot is QEMU's own. The host `gone` never answers."""
    ports = {name: free_port() for name in ("one", "two", "gone")}
    config = write_ssh_config(tmp_path_factory.mktemp("fleet") / "config", ports)
    with ExitStack() as stack:
        for name in ("one", "two"):
            files = config.parent / name
            stack.enter_context(
                guest(ports[name], serial=f"file:{files}.log", monitor=f"unix:{files}.monitor,server,nowait")
            )
        targets = {name: SshTarget(name, config) for name in ("one", "two")}
        wait_for(lambda: all(map(answers, targets.values())), 600, pause=5)
        yield config, targets


def assert_rebooted_and_back(target, before):
    after = target.probe()
    assert after.boot != before.boot and after.diff(before) == {}
    assert after.vulnerabilities["meltdown"].text == "Mitigation: PTI"
    assert target.output("cat /sys/kernel/kexec_loaded; ls; find /etc /run -name '*spectrebench*'", "ls") == "0\n"


@rebooting
def test_a_fleet_finishes_in_spite_of_a_lost_host_and_is_left_as_found(fleet):
    config, targets = fleet
    before = {name: target.probe() for name, target in targets.items()}
    with pytest.raises(sb.SpectrebenchError, match=r"1 of 3 hosts failed.*\ngone: Cannot reach"):
        sb.experiment(plan(config, ["one", "two", "gone"]), reboot=["one", "two", "gone"])
    for name, target in targets.items():
        assert_rebooted_and_back(target, before[name])
    frame = sb.experiment(plan(config, ["one", "two"]), reboot=["one", "two"]).measurements.query("primary")
    assert len(frame) == frame["boot"].nunique() == 4
    assert (frame["cmdline"].str.count("mitigations=off") == (frame["config"] == "unpatched")).all()
    assert (frame["cmdline"].str.count("spectrebench.once") == 1).all()
    assert sb.compare(frame, "unpatched").summary["host"].tolist() == ["one", "two"]
    assert sb.compare(frame, "unpatched", by="cpu").summary["basis"].tolist() == ["hosts"]


@rebooting
def test_an_inventory_reads_three_guests_while_a_fourth_is_down(fleet, monkeypatch, cli):
    config, targets = fleet
    port = free_port()
    Path("config").write_text(f"{config.read_text()}Host three\nPort {port}\n")
    Path("ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {Path.cwd()}/config "$@"\n')
    Path("ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    with guest(port, append=f"root=/dev/vda {QUICK_START} nopti"):
        wait_for(lambda: answers(SshTarget("three")), 600, pause=3)
        before = targets["one"].probe()
        shown = cli("inventory", "--ssh", "one,gone,two,three", "--protect", "user_kernel", "--fail-on", "exposed")
    assert shown.code == 1 and targets["one"].probe() == before
    assert re.search(r"(?s)on 1 host: three\n  meltdown: Take nopti off.*2 hosts: one, two\n.*gone: Cannot", shown.out)


def unpatched_first(content):
    def first(seed):
        return sb.experiment(content | {"seed": seed}, dry_run=True).schedule["config"][0]

    return content | {"seed": next(seed for seed in range(99) if first(seed) == "unpatched")}


@rebooting
def test_a_host_is_back_after_an_error_and_after_ctrl_c(fleet):
    config, targets = fleet
    before = {name: target.probe() for name, target in targets.items()}
    Path("plan.toml").write_text(
        tomli_w.dumps(unpatched_first(plan(config, ["two"], command="touch /run/measuring; sleep 900")))
    )
    Path("failing.toml").write_text(tomli_w.dumps(unpatched_first(plan(config, ["one"], "nopti spectre_v2=ibrs"))))

    def measuring():
        return answers(targets["two"]) and targets["two"].succeeds("[ -e /run/measuring ]")

    with (
        command_line("experiment", "failing.toml", "--reboot", "one") as failing,
        command_line("experiment", "plan.toml", "--reboot", "two") as interrupted,
    ):
        wait_for(measuring, 600, pause=5)
        assert targets["two"].probe().vulnerabilities["meltdown"].status == "vulnerable"
        interrupted.send_signal(signal.SIGINT)
        assert "two is back in its original state" in interrupted.communicate()[1]
        assert "did not take" in failing.communicate()[1]
        assert (interrupted.returncode, failing.returncode) == (130, 2)
    for name, target in targets.items():
        assert_rebooted_and_back(target, before[name])
    assert stored().empty


@rebooting
def test_a_connection_that_drops_in_an_unprotected_boot_is_resumed(fleet):
    config, targets = fleet
    before = targets["one"].probe()
    hang_up = "kill $(grep -ls '^sshd.*: root' /proc/[0-9]*/cmdline | cut -d / -f 3) && sleep 900"
    drops_once = f"echo >> /var/tmp/calls; [ $(wc -l < /var/tmp/calls) != 2 ] || {{ {hang_up}; }}"
    content = unpatched_first(plan(config, ["one"]) | {"suites": [commands(2, w=drops_once)]})
    with pytest.raises(sb.SpectrebenchError, match="Cannot reach one"):
        sb.experiment(content, reboot="one")
    assert_rebooted_and_back(targets["one"], before)
    (kept,) = sb.load().query("primary")["value"]
    resumed = sb.experiment(content, reboot="one").measurements.query("primary")
    assert kept in set(resumed["value"]) and resumed.groupby(["config", "repeat"]).size().tolist() == [1] * 4
    assert_rebooted_and_back(targets["one"], before)


@rebooting
def test_it_refuses_where_a_reboot_would_keep_the_parameters(fleet):
    config, targets = fleet
    before = targets["one"].probe()
    targets["one"].output("echo LOAD_KEXEC=true > /etc/default/kexec", "echo")
    with pytest.raises(sb.SpectrebenchError, match=r"cannot be guaranteed.*LOAD_KEXEC"):
        sb.experiment(plan(config, ["one"]), reboot="one")
    targets["one"].output("echo LOAD_KEXEC=false > /etc/default/kexec", "echo")
    assert targets["one"].probe().boot == before.boot


ON_LVM = (
    "pvcreate $disk; vgcreate boot $disk; lvcreate -Zn -l 100%FREE -n grub boot; vgmknodes; disk=/dev/mapper/boot-grub"
)


@rebooting
@pytest.mark.parametrize(
    ("place", "making"), [("LVM or RAID", f"{ON_LVM}; mkfs.ext2 -q $disk"), ("Btrfs", "mkfs.btrfs -qM $disk")]
)
def test_a_grub_that_could_not_clear_its_choice_is_found_out_before_any_reboot(fleet, place, making):
    config, targets = fleet
    server, content = targets["one"], plan(config, ["one"])
    boot = server.probe().boot
    content["target"]["method"] = "grub"
    server.output(
        f"set -e; modprobe -a loop dm_mod; truncate -s 32M /run/boot; disk=$(losetup -f --show /run/boot); {making}\n"
        "mount $disk /mnt; cp /boot/grub/grub.cfg /boot/grub/grubenv /mnt; umount /mnt; mount $disk /boot/grub",
        "Moving GRUB's files",
    )
    with server.cleaning_up("umount /boot/grub; vgchange -an; losetup -D; rm /run/boot"):
        with pytest.raises(
            sb.SpectrebenchError, match=f'choice on {place}, where it cannot clear it .method = "kexec"'
        ):
            sb.experiment(content, reboot="one")
        grub = Grub(BootRequest(ServerKeys(ssh_config=config), "one", {}, Path(), print, "me"))
        assert not grub.is_available()
        server.output("cd /boot/grub; echo '# env_block' >> grub.cfg; grub-editenv grubenv set env_block=512+1", "set")
        assert grub.is_available() == (place == "Btrfs")
    assert server.probe().boot == boot


def set_link(config, name, position):
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(f"{config.parent}/{name}.monitor")
        monitor.sendall(f"set_link link {position}\n".encode())
        answer = b""
        while answer.count(b"(qemu)") < 2:
            answer += monitor.recv(4096)


def restarts(config, name):
    return (config.parent / f"{name}.log").read_text(errors="replace").count("reboot: Restarting system")


@rebooting
def test_the_lease_ends_an_unprotected_boot_after_a_kill_and_after_a_cut_link(fleet):
    config, targets = fleet
    before = {name: target.probe() for name, target in targets.items()}
    for name in targets:
        content = unpatched_first(plan(config, [name], command="sleep 45; touch /run/outlasted; sleep 900"))
        content["target"]["lease"] = 30
        Path(f"{name}.toml").write_text(tomli_w.dumps(content | {"directory": "/run"}))

    def outlasted(target):
        return answers(target) and target.succeeds("[ -e /run/outlasted ]")

    with (
        command_line("experiment", "one.toml", "--reboot", "one") as killed,
        command_line("experiment", "two.toml", "--reboot", "two") as cut_off,
    ):
        wait_for(lambda: killed.poll() or cut_off.poll() or all(map(outlasted, targets.values())), 900, pause=5)
        for process in (killed, cut_off):
            assert process.poll() is None, process.communicate()[1]
        assert all(target.probe().vulnerabilities["meltdown"].status == "vulnerable" for target in targets.values())
        with pytest.raises(sb.SpectrebenchError, match="Another experiment is using one"):
            sb.experiment(plan(config, ["one"], "nopti"), reboot="one")
        counts = {name: restarts(config, name) for name in targets}
        killed.kill()
        set_link(config, "two", "off")
        wait_for(lambda: all(restarts(config, name) > counts[name] for name in targets), 300, pause=2)
        cut_off.kill()
    set_link(config, "two", "on")
    wait_for(lambda: all(map(answers, targets.values())), 600, pause=5)
    for name, target in targets.items():
        assert_rebooted_and_back(target, before[name])


@rebooting
def test_the_lease_ends_a_boot_that_has_no_network(fleet):
    config, targets = fleet
    before = targets["two"].probe()
    content = unpatched_first(plan(config, ["two"], "nopti systemd.mask=network.service"))
    content["target"] |= {"boot_timeout": 120, "lease": 60}
    with pytest.raises(sb.SpectrebenchError, match=r"^two did not come back within 120 s"):
        sb.experiment(content, reboot="two")
    assert_rebooted_and_back(targets["two"], before)


@pytest.fixture
def piped_ssh(tmp_path, monkeypatch):
    """`ssh here` reaches this machine through a real sshd on a pipe, so that no port opens."""
    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", "host"], check=True)
    Path("known").write_text(f"server {Path('host.pub').read_text()}")
    Path("sshd").write_text(f"HostKey {tmp_path}/host\nAuthorizedKeysFile {SERVER}/key.pub\nStrictModes no\n")
    sshd = f"{ROOT}/.cache/sshd/usr/sbin/sshd -i -f {tmp_path}/sshd"
    if os.geteuid() == 0:  # it then needs a user and a folder of its own, which only its mount namespace gets
        Path("passwd").write_text(f"{Path('/etc/passwd').read_text()}sshd:*:65533:65534::/run/sshd:/bin/false\n")
        mounts = f"mount --bind {tmp_path}/passwd /etc/passwd && mount -t tmpfs run /run && mkdir -m 755 /run/sshd"
        sshd = f"unshare --mount sh -c '{mounts} && exec {sshd}'"
    Path("config").write_text(f"{CLIENT}UserKnownHostsFile {tmp_path}/known\nProxyCommand {sshd}\n")
    Path("bin").mkdir()
    Path("bin/ssh").write_text(f'#!/bin/sh\necho $$ > client\nexec {shutil.which("ssh")} -F {tmp_path}/config "$@"\n')
    Path("bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def test_probe_and_every_tool_work_through_ssh(piped_ssh, tmp_path):
    assert sb.probe(ssh="here").diff(sb.probe()) == {}
    suites = [
        {"workloads": [{"rw": "randwrite"}]},
        {"tool": "replay", "workloads": [{"name": "w", "phases": [{"rw": "read", "block_size": "4k", "count": 5}]}]},
        {"tool": "copy", "workloads": [{"files": "large", "operation": "read"}]},
        {"tool": "syscalls", "workloads": [{"entry": "getppid"}]},
        {"tool": "pgbench", "workloads": [{"script": "ro", "scale": 1}]},
        {"tool": "tpch", "workloads": [{"query": 6}]},
    ]
    for suite in suites:
        frame = sb.run(suite, config="any", ssh="here", directory=tmp_path, quick=True, repeats=1, size="8M")
        assert set(frame["host"]) == {"here"} and (frame.query("primary")["value"] > 0).all()
    assert not list(Path().glob("spectrebench-*"))


def test_a_plan_without_reboots_is_resumed_after_a_dropped_connection(piped_ssh, tmp_path):
    if sb.probe().process.get("store_bypass") != "thread vulnerable":
        pytest.skip("this kernel has no per-process switch, which a plan without reboots needs")
    stalls_once = f"cd {tmp_path}; echo >> calls; [ $(wc -l < calls) != 4 ] || {{ touch stalled; sleep 900; }}"
    content = {
        "suites": [commands(2, w=stalls_once)],
        "baseline": "off",
        "blocks": 1,
        "directory": str(tmp_path),
        "target": {"kind": "ssh", "hosts": ["here"]},
        "configs": {name: {"prctl": {"store_bypass": name == "on"}} for name in ("off", "on")},
    }
    Path("plan.toml").write_text(tomli_w.dumps(content))
    with command_line("experiment", "plan.toml") as process:
        wait_for(Path("stalled").exists)
        os.kill(int(Path("client").read_text()), signal.SIGTERM)
        assert "Cannot reach here" in process.communicate()[1] and process.returncode == 2
    wait_for(lambda: not processes_in(tmp_path) and not list(Path().glob("spectrebench-*")))
    kept = set(sb.load().query("primary")["value"])
    resumed = sb.experiment("plan.toml").measurements.query("primary")
    assert len(kept) == 2 and kept < set(resumed["value"])
    assert resumed.groupby(["config", "repeat"]).size().tolist() == [1] * 4


def test_env_is_on_no_command_line_at_either_end(piped_ssh, tmp_path):
    suite = commands(w=f'echo "$PLAIN" > {tmp_path}/got; cat /proc/[0-9]*/cmdline > {tmp_path}/ps || true')
    suite["workloads"][0]["env"] = {"PLAIN": "visible-to-nobody"}
    sb.run(suite, config="any", ssh="here", directory=tmp_path)
    listed = Path("ps").read_bytes()
    scripts = [base64.b64decode(text) for text in re.findall(rb"echo (\S+) \| base64 -d", listed)]
    assert Path("got").read_text() == "visible-to-nobody\n" and scripts
    assert not any(b"visible-to-nobody" in text for text in [listed, *scripts])


def test_an_unknown_host_key_is_refused(piped_ssh):
    Path("known").write_text("")
    with pytest.raises(sb.SpectrebenchError, match="Host key verification failed"):
        sb.probe(ssh="here")


@pytest.mark.parametrize("login", ['echo Welcome; eval "$SSH_ORIGINAL_COMMAND"', "true"])
def test_a_login_that_prints_or_runs_something_else_is_refused(piped_ssh, tmp_path, login):
    Path("sshd").write_text(f"{Path('sshd').read_text()}ForceCommand {login}\n")
    with pytest.raises(sb.SpectrebenchError, match="prints text of its own, or does not run the command"):
        sb.run(commands(w="true"), config="any", ssh="here", directory=tmp_path)
    assert not list(Path().glob("spectrebench-*"))


def test_a_clean_up_is_done_even_if_its_own_connection_died(piped_ssh, tmp_path):
    # This clean-up ends the shell that runs it the first time, before that can answer.
    dies_once = f"cd {tmp_path}; if [ -e tried ]; then touch cleaned; else touch tried; kill -s KILL $PPID; fi"
    with SshTarget("here").cleaning_up(dies_once):
        pass
    assert Path("cleaned").exists()


@pytest.mark.parametrize("shell", ["tcsh", "fish"])
def test_any_login_shell_and_a_users_ssh_settings_leave_commands_whole(piped_ssh, tmp_path, shell):
    login = f'HOME={tmp_path} exec {shell} -c "$SSH_ORIGINAL_COMMAND"'
    Path("sshd").write_text(f"{Path('sshd').read_text()}ForceCommand {login}\n")
    settings = (
        "RemoteCommand tmux attach\nRequestTTY force\nExitOnForwardFailure yes\nLocalForward /absent/socket /absent\n"
    )
    Path("config").write_text(Path("config").read_text() + settings)
    text = "a\\\\b 'c' !d $e\n\"f\""
    sb.run(commands(w=f"printf %s {shlex.quote(text)} > {tmp_path}/out"), config="any", ssh="here", directory=tmp_path)
    assert Path("out").read_text() == text


@contextmanager
def grub_guest(port):
    """A guest that boots through GRUB from the file `disk`. Leaving the block cuts its power."""
    with guest(
        port, kernel=SERVER / "grub.img", initrd=None, append=None, drive="file=disk,format=raw,if=none,id=root"
    ):
        target = SshTarget("server", Path("config").absolute())
        wait_for(lambda: answers(target), 600, pause=3)
        yield target


def test_grub_boots_once_only_through_a_password_a_power_cut_and_an_entry_that_fails():
    subprocess.run(["cp", "--sparse=always", SERVER / "disk", "disk"], check=True)
    port = free_port()
    write_ssh_config("config", {"server": port})
    stalls_once = "[ -e /var/tmp/stalled ] || { touch /var/tmp/stalled; sync; sleep 900; }"
    content = plan(Path("config").absolute(), ["server"], command=stalls_once)
    content["target"]["method"] = "grub"
    Path("plan.toml").write_text(tomli_w.dumps(unpatched_first(content)))
    as_found = "md5sum /boot/grub/grub.cfg; ls /boot/grub; grub-editenv /boot/grub/grubenv list | grep -v '=$' || true"
    with grub_guest(port) as target, command_line("experiment", "plan.toml", "--reboot", "server") as process:
        before = target.output(as_found, "ls")
        wait_for(lambda: process.poll() or (answers(target) and target.succeeds("[ -e /var/tmp/stalled ]")), 600, 5)
        assert process.poll() is None, process.communicate()[1]
        assert target.probe().vulnerabilities["meltdown"].status == "vulnerable"
    with grub_guest(port) as target:
        assert target.probe().vulnerabilities["meltdown"].text == "Mitigation: PTI"
        assert target.output(as_found, "ls") == before
        # The entry then names a file that is not there, as where a path is wrong for GRUB.
        target.output("echo 'echo /absent' > /usr/local/bin/grub-mkrelpath; chmod +x /usr/local/bin/grub-*", "echo")
        with pytest.raises(sb.SpectrebenchError, match="came up in its default entry"):
            sb.experiment("plan.toml", reboot="server")
        target.output("rm /usr/local/bin/grub-mkrelpath", "rm")
        # GRUB then reads its one-time choice and does not clear it, for a reason that no check foresees.
        target.output("sed -i /save_env/d /boot/grub/grub.cfg", "sed")
        with pytest.raises(sb.SpectrebenchError, match="did not clear its one-time choice"):
            sb.experiment("plan.toml", reboot="server")
        assert target.probe().vulnerabilities["meltdown"].text == "Mitigation: PTI"
        assert "custom.cfg" not in target.output("ls /boot/grub", "ls")


@rebooting
def test_a_server_with_our_own_boot_id_is_refused(fleet, monkeypatch):
    config, targets = fleet
    boot = targets["one"].probe().boot
    Path("boot_id").write_text(f"{boot}\n")
    monkeypatch.setattr("spectrebench._measure.boot.server._OUR_BOOT_ID", Path("boot_id").absolute())
    with pytest.raises(sb.SpectrebenchError, match="the very machine that runs spectrebench"):
        sb.experiment(plan(config, ["one"]), reboot="one")
    assert targets["one"].probe().boot == boot
