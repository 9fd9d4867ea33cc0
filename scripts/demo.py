"""`make demo`: this machine's state and its own disk, and then patched against unpatched in guests.

Each step is a command that a user could type, and is shown before it runs.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import spectrebench as sb

PLAN, KERNEL = Path("data/demo.toml"), Path(".cache/kernel/vmlinuz")
#: Each program that the demo needs, with what usually holds it.
PROGRAMS = {
    "fio": "fio",
    f"qemu-system-{platform.machine()}": "QEMU",
    "busybox": "a static BusyBox",
    "mkfs.ext4": "e2fsprogs",
    "setpriv": "util-linux",
}
EMULATED = (
    "The guests were emulated, since this user has no working KVM here. So the comparison of patched with unpatched "
    "shows the method, and says nothing about any hardware."
)
UNDER_KVM = (
    "The guests ran on this CPU under KVM. Only their own kernel's mitigations changed, and their disk is a virtual "
    "one. So the comparison of patched with unpatched is about such a guest, and not about this machine."
)


def missing():
    """What the demo needs and this machine lacks."""
    if not sys.platform.startswith("linux"):
        return ["Linux"]
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
    lacking = [f"{name}, from {source}" for name, source in PROGRAMS.items() if not shutil.which(name, path=path)]
    if not os.access(KERNEL, os.R_OK):
        lacking.append(f"a readable kernel image for the guests, with its modules, linked as {KERNEL}")
    return lacking


def say(text):
    print(f"\n{textwrap.fill(text, 80)}", flush=True)


def run(*arguments):
    words = [str(argument) for argument in arguments]
    print(f"$ spectrebench {shlex.join(words)}\n", flush=True)
    if code := subprocess.run([sys.executable, "-m", "spectrebench", *words]).returncode:
        sys.exit(code)


def main(folder):
    if lacking := missing():
        sys.exit("\n  ".join(["The demo cannot run here. It needs:", *lacking]))
    folder.mkdir(parents=True)
    own, guests, report, chart = (folder / name for name in ("this-machine", "guests", "report.html", "chart.png"))

    say("Step 1 of 3. Which mitigations are on in this machine?")
    run("probe")

    say("Step 2 of 3. CrystalDiskMark 6's tests, shortened, on this machine's own disk and as it is booted now.")
    run("run", "cdm6", "--quick", "--config", "as-booted", "--directory", folder, "--store", own)

    say("Step 3 of 3. The same tests in guests that boot patched and unpatched, three times each.")
    run("experiment", PLAN, "--store", guests)
    print()
    run("report", guests, "--baseline", "unpatched", "--output", report, "--bars", chart)

    say(EMULATED if sb.load(guests)["emulated"].any() else UNDER_KVM)
    say(
        "Only step 2 measured this machine, and only one side of it. For its own cost, run these. They change "
        "nothing by themselves, and tell you when to reboot and with what:"
    )
    command = Path(sys.executable).with_name("spectrebench")
    print(f"  {os.path.relpath(command)} plan on-off > plan.toml\n  {os.path.relpath(command)} experiment plan.toml")
    print(f"\nThe report is {report}, and the chart is {chart}.")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)
