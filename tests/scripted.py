"""Targets that run nothing and answer as a test tells them, so that any failure can be had in milliseconds."""

import hashlib
import json
import re
import shlex
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from machines import machine

from spectrebench._model.errors import TargetError
from spectrebench._targets.base import Completed, Target


def failed(stderr="", code=1):
    return Completed(code, "", stderr)


class ScriptedTarget(Target):
    """Answers a script by the newest rule whose pattern is in it. A script that no rule expects fails the test.

    An answer is the text printed, a `Completed`, an exception to raise, or a function from the match to one of
    those. A list gives its answers in turn, and then stays at the last.
    """

    name = "scripted"

    def __init__(self, rules=(), state=None):
        self.rules = [
            (r'^for name in .*command -v "\$name"', ""),
            (r"mktemp -d", "/work/spectrebench-12345678\n"),
            (r"^rm -rf -- ", ""),
            *dict(rules).items(),
        ]
        self.state = state or machine("skylake-6.1")
        self.scripts, self.timeouts, self.files = [], [], {}

    def on(self, pattern, answer):
        self.rules.append((pattern, answer))
        return self

    def ran(self, pattern):
        return [script for script in self.scripts if re.search(pattern, script, re.DOTALL)]

    def execute(self, script, timeout=None):
        self.scripts.append(script)
        self.timeouts.append(timeout)
        for pattern, answer in reversed(self.rules):
            if found := re.search(pattern, script, re.DOTALL):
                return _completed(answer, found)
        raise AssertionError(f"No rule expects this script: {script}")

    def write(self, path, content):
        self.files[path] = content.read_bytes() if isinstance(content, Path) else content

    @contextmanager
    def cleaning_up(self, script):
        try:
            yield
        finally:
            self.execute(script)

    def probe(self):
        return self.state


def _completed(answer, found):
    if isinstance(answer, list):
        answer = answer.pop(0) if len(answer) > 1 else answer[0]
    if callable(answer):
        answer = answer(found)
    if isinstance(answer, BaseException):
        raise answer
    return answer if isinstance(answer, Completed) else Completed(0, answer or "", "")


class ScriptedServer(ScriptedTarget):
    """A server with systemd, kexec and GRUB, whose boots take no time. Its attributes choose what goes wrong."""

    GOVERNOR_FILE = "/sys/devices/system/cpu/cpufreq/policy0/scaling_governor"
    name, destination, ssh = "db1", "admin@db1", ("ssh",)

    def __init__(self, cmdline="BOOT_IMAGE=/vmlinuz root=/dev/sda1 ro", is_root=True):
        super().__init__()
        self.default_entry = ("6.1.0", cmdline)
        self.installed = {"6.1.0", "6.12.0"}
        #: Patterns for those checks of an obstacle that come out true.
        self.obstacles = []
        self.clears_its_choice = self.honours_a_choice = True
        #: What `systemctl is-system-running` answers after each restart, before it stays at the last.
        self.start_up = [TargetError("Cannot reach db1."), "starting", "running"]
        self.governor, self.governor_can_be_set = "powersave", True
        self.interrupts, self.repeated = [], []
        self.starts_the_lease, self.has_unit, self.owner = True, False, None
        self.loaded_for_kexec = self.grub_entry = self.grub_choice = None
        self.boots, self._phases = [], ["running"]
        self.come_up(*self.default_entry)
        self._sudo = "" if is_root else "sudo -n "
        self._answer_questions()
        self._obey_root()

    def _answer_questions(self):
        self.on(r"^id -u$", "1000\n" if self._sudo else "0\n")
        self.on(r"^cat /proc/sys/kernel/random/boot_id$", lambda _: f"{self.state.boot}\n")
        self.on(r'^read -r now .*"\$owner" != (\S+) ', lambda found: self._other_owner(found[1]))
        self.on(r"^systemctl -q is-active spectrebench-lease", lambda _: "" if self.is_watched else failed())
        self.on(r"^if \{ ", self._list_obstacles)
        self.on(r"^release=(\S+)\nfor file in (\S*) /boot/vmlinuz", self._list_images)
        self.on(
            r"^grep -sH '' /sys/\S+governor$", lambda _: self.governor and f"{self.GOVERNOR_FILE}:{self.governor}\n"
        )
        self.on(r"^systemctl is-system-running$", lambda found: _completed(self._phases, found))

    def _obey_root(self):
        for pattern, answer in {
            r"systemctl (reboot|kexec)$": self._restart,
            r"kexec --kexec-syscall-auto -l \S+vmlinuz-(\S+) --initrd=/boot/initrd.img-\1 (.*)": self._load,
            r"""sh -c 'umask 077.*flock.*"\$owner" != (\S+) .*now \+ \d+""": self._renew,
            r"sh -c 'read -r now.*rm -f /run/spectrebench.lease": lambda _: setattr(self, "owner", None),
            r"sh -c 'umask 022; printf .*now \+ \d+\)\) ([^\\]+).* > /etc/systemd/system/": self._write_unit,
            r"sh -c 'sha256sum < (.*)'": lambda found: hashlib.sha256(found[1].encode()).hexdigest(),
            r"sh -c 'for name in grub grub2": "grub\n",
            r"sh -c 'beneath\(\)": "",
            r"sh -c ('set -e\ncd /boot/grub\n.*set next_entry=spectrebench-once\nsync')$": self._add_entry,
            r"sh -c 'set -e\n.*kexec-syscall-auto -u.*unset next_entry.*### END.*mv -f /etc/systemd": self._disarm,
            rf"sh -c 'echo (\w+) > {self.GOVERNOR_FILE}'$": self._set_governor,
        }.items():
            self.on(f"^{self._sudo}{pattern}", answer)

    def come_up(self, kernel, cmdline):
        self.boots.append(cmdline)
        is_wanted = "systemd.wants=spectrebench-lease.service" in cmdline
        self.is_watched = bool(is_wanted and self.has_unit and self.starts_the_lease)
        self.owner = self.has_unit if self.is_watched else None
        is_off = {"mitigations=off", "nopti"} & set(cmdline.split())
        lines = {"meltdown": "Vulnerable", "cpuinfo": {r" pti\b": ""}} if is_off else {}
        self.governor = self.governor and "powersave"
        self.state = replace(
            machine("skylake-6.1", kernel=kernel, **lines),
            host=self.name,
            cmdline=cmdline,
            boot=f"boot-{len(self.boots)}",
        )

    def probe(self):
        return replace(self.state, governor=self.governor)

    def interrupt(self):
        self.interrupts.append("asked")

    def ignore_interrupts(self):
        self.interrupts.append("ignored")

    def _list_obstacles(self, found):
        checks = re.findall(r"^if \{ (.*); \} >/dev/null 2>&1; then echo (\d+); fi$", found.string, re.MULTILINE)
        assert len(checks) == len(found.string.splitlines())
        return "\n".join(number for test, number in checks if any(re.search(one, test) for one in self.obstacles))

    def _list_images(self, found):
        release, image = found.groups()
        return f"{image or f'/boot/vmlinuz-{release}'}\n/boot/initrd.img-{release}\n" * (release in self.installed)

    def _load(self, found):
        (append,) = shlex.split(found[2])
        self.loaded_for_kexec = (found[1], append.removeprefix("--append="))

    def _add_entry(self, found):
        (script,) = shlex.split(found[1])
        release = re.search(r"image=\$\(\$path \S+vmlinuz-(\S+)\)", script)[1]
        assert f"done) /boot/initrd.img-{release};" in script and self.grub_entry is None
        (arguments,) = shlex.split(re.search(r"""'\$image' "(.*)"; then" "if initrd""", script)[1])
        self.grub_entry = self.grub_choice = (release, " ".join(["BOOT_IMAGE=/once", *shlex.split(arguments)]))

    def _disarm(self, _):
        was_armed, self.grub_entry, self.grub_choice = self.grub_choice, None, None
        self.loaded_for_kexec, self.has_unit = None, False
        return "was_armed\n" if was_armed else ""

    def _write_unit(self, found):
        self.has_unit = found[1]

    def _other_owner(self, asker):
        return f"{self.owner}\n" if self.owner not in (None, asker) else ""

    def _renew(self, found):
        self.owner = self.owner or found[1]
        return self._other_owner(found[1])

    @contextmanager
    def repeating(self, script, seconds):
        self.repeated.append((script, seconds))
        yield
        self.repeated.pop()

    def _set_governor(self, found):
        if self.governor_can_be_set:
            self.governor = found[1]

    def _restart(self, found):
        chosen = self.loaded_for_kexec if found[1] == "kexec" else self.grub_choice
        self.come_up(*(chosen if chosen and self.honours_a_choice else self.default_entry))
        self.loaded_for_kexec, self._phases = None, list(self.start_up)
        if self.clears_its_choice:
            self.grub_choice = None
        return TargetError("The connection closed.")


def answer_as_fio(target, figures):
    """Give a scripted target an ext4 disk and a fio, whose job files are kept in its `jobs`.

    `figures` turns a job's options into what fio then reports: each metric that we store, in base units.
    """
    target.jobs = []

    def run(found):
        text = shlex.split(found[1])[0]
        options = dict(line.split("=", 1) for line in text.splitlines()[1:])
        target.jobs.append(options)
        if "runtime" not in options:  # it only fills the file
            return ""
        report = _fio_report(options, figures(options))
        return Completed(0, json.dumps(report), f"read_bytes: {2**60}\n")

    mount = {"fstype": "ext4", "source": None, "target": "/", "uuid": "1"}
    target.on("^readlink", "/work\n").on(r"^\[ -b", failed()).on("^for glance", "").on(r"^cat -- .*_bw.log", "")
    target.on("findmnt", f"1000000000 4096\n{json.dumps({'filesystems': [mount]})}")
    return target.on(r"\nprintf %s (.*) \| fio ", run)


def _fio_report(options, figures):
    """The fields are those of fio's HOWTO. The job lasts a second on each of its threads."""
    requests, threads = round(figures["iops"]), int(options["numjobs"])
    percentiles = {"50": 0.4 * figures["latency_p99"], "90": 0.7 * figures["latency_p99"]}
    percentiles |= {"99": figures["latency_p99"], "99.9": figures["latency_p999"], "99.99": 2 * figures["latency_p999"]}
    busy = {
        "io_bytes": round(figures["throughput"]),
        "io_kbytes": round(figures["throughput"] / 1024),
        "bw_bytes": figures["throughput"],
        "iops": figures["iops"],
        "runtime": 1000,
        "total_ios": requests,
        "clat_ns": {"mean": 0.8e9 * figures["latency_mean"]},
        "lat_ns": {
            "mean": 1e9 * figures["latency_mean"],
            "percentile": {f"{float(percent):f}": 1e9 * seconds for percent, seconds in percentiles.items()},
        },
    }
    idle = {"io_bytes": 0, "total_ios": 0}
    cpu_percent = 100 * figures["cpu_per_op"] * requests / threads
    job = {
        "jobname": "spectrebench",
        "job options": options,
        "read": busy if "read" in options["rw"] else idle,
        "write": idle if "read" in options["rw"] else busy,
        "job_runtime": 1000 * threads,
        "usr_cpu": 0.25 * cpu_percent,
        "sys_cpu": 0.75 * cpu_percent,
    }
    return {"fio version": "fio-3.33", "jobs": [job]}


class ScriptedFio(ScriptedTarget):
    """A machine on which every fio job gives the same figures."""

    def __init__(self):
        super().__init__()
        latencies = {"latency_mean": 1e-4, "latency_p99": 2e-4, "latency_p999": 3e-4}
        answer_as_fio(
            self, lambda job: {"throughput": 1000 * int(job["bs"]), "iops": 1000, "cpu_per_op": 1e-5} | latencies
        )
