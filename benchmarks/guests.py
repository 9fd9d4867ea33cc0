"""Checks in emulated guests that take too long for the tests. Exits 1 if a target is missed.

They are about the method, and say nothing about hardware.
"""

import argparse
import itertools
import sys
import tempfile
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import spectrebench as sb
from spectrebench._compare.comparison import analysis_of
from spectrebench._compare.sorting.machine import recorded_states
from spectrebench._recommend.protection.machine import protection_of
from spectrebench._recommend.protection.parameters import after_reboot

CACHE = Path(__file__).parent.parent / ".cache"
OLD_KERNEL, KERNEL, NEW_KERNEL = (CACHE / name / "vmlinuz" for name in ("old-kernel", "kernel", "new-kernel"))
VECTORS = ("user_kernel", "user_user", "guest_host", "guest_guest", "cross_thread")
ON_OFF = {"unpatched": {"cmdline": "mitigations=off"}, "patched": {}}


def in_guests(suites, configs, kernel=KERNEL, cpu="Haswell", **keys):
    target = {"kernel": str(kernel), "accelerator": "tcg", "cpu": cpu, "cpus": 1, "memory": "768M", "disk": "256M"}
    plan = {"suites": suites, "configs": configs, "baseline": next(iter(configs)), "target": target, "warmup": False}
    with tempfile.TemporaryDirectory() as store:
        return sb.experiment(plan | keys, store=store).measurements


def boot_and_probe(cmdlines, kernel, cpu):
    """The state that each named command line gives."""
    nothing = {"tool": "command", "disk": False, "repeats": 1, "workloads": [{"name": "nothing", "command": "true"}]}
    configs = {name: {"cmdline": cmdline} for name, cmdline in ({"off": "mitigations=off"} | cmdlines).items()}
    frame = in_guests([nothing], configs, kernel, cpu, blocks=1, allow_same_state=True, interleave=False)
    return recorded_states(analysis_of(sb.compare(frame, "off")).groups[0])


def surprises(kernel, cpu, protected_sets):
    """Where a boot with the advised command line, or with a cheaper form, is not as the model foretold."""
    default = boot_and_probe({"default": ""}, kernel, cpu)["default"]
    cmdlines = {}
    for protect in protected_sets:
        plan = tomllib.loads(sb.recommend(protect=protect or "none", system=default).plan)
        cmdlines |= {config["cmdline"]: protect for config in plan.get("configs", {}).values() if config["cmdline"]}
    assert cmdlines, "nothing was advised, so nothing would be checked"
    found = {}
    for cmdline, state in boot_and_probe({line: line for line in cmdlines}, kernel, cpu).items():
        if cmdline in cmdlines:
            foretold, booted = after_reboot(protection_of(default), cmdline.split()).modes, protection_of(state).modes
            differing = [flaw for flaw in booted if booted[flaw] != foretold[flaw]]
            found |= {(cmdline, flaw): (foretold[flaw].name, booted[flaw].name) for flaw in differing}
            before, after = (sb.recommend(protect=cmdlines[cmdline] or "none", system=one) for one in (default, state))
            if len(after.missing) > len(before.missing):
                found[cmdline, "lacks"] = (before.missing, after.missing)
    return found


def advice():
    sets = [list(chosen) for count in range(6) for chosen in itertools.combinations(VECTORS, count)]
    found = {
        (str(kernel.resolve().relative_to(CACHE.resolve())), cpu): surprises(kernel, cpu, sets)
        for kernel in (OLD_KERNEL, KERNEL, NEW_KERNEL)
        for cpu in ("Skylake-Client", "Cascadelake-Server", "EPYC", "EPYC-Milan")
    }
    for machine, differences in found.items():
        print(f"{machine}: {differences or 'as foretold, for every set of vectors'}")
    return not any(found.values())


def interleaving():
    suite = {"workloads": [{"rw": ["randread", "randwrite"], "queue_depth": [1, 32]}], "size": "16M", "runtime": 0.3}
    keys = {"blocks": 1, "repeats": 2, "directory": "/dev/shm"}
    blocks = {True: [], False: []}
    for seed in range(8):  # the two orders alternate, so that both meet the same host
        for interleave in list(blocks)[:: -1 if seed % 2 else 1]:
            blocks[interleave].append(in_guests([suite], ON_OFF, **keys, seed=seed, interleave=interleave))
    widths = {}
    for interleave, frames in blocks.items():
        rows = sb.compare(pd.concat(frames), "unpatched").table.query("primary")
        assert set(rows["basis"]) == {"blocks"}
        widths[interleave] = np.log(rows["ci_high"] / rows["ci_low"]).median()
    print(f"Interleaved intervals are {widths[True] / widths[False]:.2f} times as wide. The target is 0.7 at most.")
    return widths[True] <= 0.7 * widths[False]


def main():
    checks = {check.__name__: check for check in (interleaving, advice)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Some of: {', '.join(checks)}.")
    warnings.simplefilter("ignore", sb.SpectrebenchWarning)
    met = [checks[name]() for name in parser.parse_args().names or checks]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
