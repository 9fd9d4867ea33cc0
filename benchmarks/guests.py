"""Checks in emulated guests that take too long for the tests. Exits 1 if a target is missed.

They are about the method, and say nothing about hardware.
"""

import argparse
import itertools
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import spectrebench as sb
from spectrebench._analysis.machine import recorded_states
from spectrebench._api.comparison import analysis_of

CACHE = Path(__file__).parent.parent / ".cache"
KERNEL, NEW_KERNEL = CACHE / "kernel" / "vmlinuz", CACHE / "new-kernel" / "vmlinuz"
VECTORS = ("user_kernel", "user_user", "guest_host", "guest_guest")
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
    frame = in_guests(
        [nothing], configs, kernel, cpu, blocks=1, allow_same_state=True, count_entries=False, interleave=False
    )
    return recorded_states(analysis_of(sb.compare(frame, "off")).groups[0])


def differences_from_the_kernel(cpu, protected_sets):
    """Where our parameters and the kernel's own vector controls give different states."""
    default = boot_and_probe({"default": ""}, NEW_KERNEL, cpu)["default"]
    pairs = {}
    for protect in protected_sets:
        dropped = [f"no_{vector}" for vector in (*VECTORS, "cross_thread") if vector not in protect]
        pairs[",".join(["mitigations=auto", *dropped])] = sb.recommend(
            protect=protect or "none", system=default
        ).cmdline
    cmdlines = dict.fromkeys([*pairs, *pairs.values()])
    states = boot_and_probe({f"boot {cmdline}".strip(): cmdline for cmdline in cmdlines}, NEW_KERNEL, cpu)
    found = {}
    for theirs, ours in pairs.items():
        one, other = (states[f"boot {cmdline}".strip()].vulnerabilities for cmdline in (theirs, ours))
        found |= {(theirs, name): (one[name].text, other[name].text) for name in one if one[name] != other[name]}
    return found


def vectors():
    sets = [list(chosen) for count in range(5) for chosen in itertools.combinations(VECTORS, count)]
    differences = {cpu: differences_from_the_kernel(cpu, sets) for cpu in ("Skylake-Client", "EPYC")}
    print(f"Differences from the kernel's own controls, in 16 sets of vectors: {differences}")
    return not any(differences.values())


def interleaving():
    suite = {"workloads": [{"rw": ["randread", "randwrite"], "queue_depth": [1, 32]}], "size": "16M", "runtime": 0.3}
    keys = {"blocks": 1, "repeats": 2, "directory": "/dev/shm", "count_entries": False}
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
    checks = {check.__name__: check for check in (interleaving, vectors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Some of: {', '.join(checks)}.")
    warnings.simplefilter("ignore", sb.SpectrebenchWarning)
    met = [checks[name]() for name in parser.parse_args().names or checks]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
