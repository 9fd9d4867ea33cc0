"""One scripted study in which every value is different and known: cdm6 on two servers, under four configs.

A scripted fio keeps a ledger of what it reported, and the right answers are worked out from that alone.
"""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scripted import ScriptedServer, answer_as_fio

import spectrebench as sb
from spectrebench._measure.boot import server as server_boot
from spectrebench._system.state import Vulnerabilities
from spectrebench._system.status import Vulnerability

HOSTS, BLOCKS, REPEATS = ("db1", "db2"), 3, 2
BASELINE = "bare"
#: Each config's boot parameters, and its speed. No name is part of another, and the baseline is not the first.
CONFIGS = {
    "armoured": ("", 0.55),
    BASELINE: ("nopti nospectre_v2", 1.0),
    "isolated": ("nospectre_v2", 0.7),
    "thunked": ("nopti", 0.85),
}
#: The name of each of cdm6's tests in the store, and in a chart or a report.
TESTS = {
    "read-128k-q32t1": "Sequential read 128 KiB, Q32 T1",
    "write-128k-q32t1": "Sequential write 128 KiB, Q32 T1",
    **{
        f"rand{side}-4k-q{depth}t{threads}": f"Random {side} 4 KiB, Q{depth} T{threads}"
        for side in ("read", "write")
        for depth, threads in ((8, 8), (32, 1), (1, 1))
    },
}
#: Each metric's usual size, and whether more of it is better.
METRICS = {
    "throughput": (3e8, True),
    "iops": (5e4, True),
    "latency_mean": (2e-4, False),
    "latency_p99": (2e-3, False),
    "latency_p999": (2e-2, False),
    "cpu_per_op": (5e-6, False),
}


def factors_of(config):
    parameters = CONFIGS[config][0].split()
    return {"pti": "nopti" not in parameters, "spectre_v2": "nospectre_v2" not in parameters}


def _about_one(spread, *key):
    return random.Random(repr(key)).uniform(1 - spread, 1 + spread)


class _Server(ScriptedServer):
    def __init__(self, name, ledger):
        self.name, self._ledger = name, ledger
        super().__init__()
        self.start_up = ["running"]
        answer_as_fio(self, self._figures)

    def come_up(self, kernel, cmdline):
        super().come_up(kernel, cmdline)
        if "nospectre_v2" in cmdline.split():
            lines = self.state.vulnerabilities | {"spectre_v2": Vulnerability.from_text("Vulnerable")}
            self.state = replace(self.state, vulnerabilities=Vulnerabilities(lines))

    def _figures(self, job):
        parameters = " ".join(word for word in self.state.cmdline.split() if word in ("nopti", "nospectre_v2"))
        (config,) = (name for name, (own, _) in CONFIGS.items() if own == parameters)
        test = f"{job['rw']}-{int(job['bs']) // 1024}k-q{job['iodepth']}t{job['numjobs']}"
        figures = {}
        for metric, (usual, is_a_rate) in METRICS.items():
            speed = CONFIGS[config][1] * _about_one(0.1, self.name, config, test, metric)
            speed *= _about_one(0.5, self.name, test, metric)
            speed *= _about_one(0.004, self.name, self.state.boot)  # a boot's luck
            speed *= _about_one(0.002, self.name, len(self.jobs), metric)  # a repeat's
            figures[metric] = usual * speed if is_a_rate else usual / speed
            self._ledger.append((self.name, config, self.state.boot, test, metric, figures[metric]))
        return figures


class KnownStudy:
    """Making one carries out the plan, into `store`."""

    def __init__(self, store):
        self.store, ledger = store, []
        servers = {name: _Server(name, ledger) for name in HOSTS}
        plan = {
            "suites": ["cdm6"],
            "baseline": BASELINE,
            "blocks": BLOCKS,
            "repeats": REPEATS,
            "warmup": False,
            "runtime": 0.01,  # which is also the length of a pause
            "target": {"kind": "ssh", "hosts": list(HOSTS)},
            "configs": {name: {"cmdline": own, "factors": factors_of(name)} for name, (own, _) in CONFIGS.items()},
        }
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", f"{store}-state")
            patch.setattr(server_boot, "SshTarget", lambda host, *_, **__: servers[host])
            self.experiment = sb.experiment(plan, store=store, reboot=HOSTS)
        self.ledger = pd.DataFrame(ledger, columns=["host", "config", "boot", "workload", "metric", "value"])
        logs = np.log(self.ledger["value"]).groupby(
            [self.ledger[key] for key in ("host", "config", "workload", "metric")]
        )
        self._means = np.exp(logs.mean()).to_dict()

    def value(self, host, config, test, metric="throughput"):
        """Every boot has as many repeats, so this is the plain geometric mean."""
        return self._means[host, config, test, metric]

    def ratio(self, host, config, test=None, metric="throughput"):
        """Of speed, against the baseline. Without a test, it is the geometric mean of all."""
        if test is None:
            return np.exp(np.mean([np.log(self.ratio(host, config, one, metric)) for one in TESTS]))
        ratio = self.value(host, config, test, metric) / self.value(host, BASELINE, test, metric)
        return ratio if METRICS[metric][1] else 1 / ratio
