"""What is decided about guests before QEMU starts. test_real_guests.py boots them."""

from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pytest
from scripted import ScriptedTarget

from spectrebench._measure.boot import guests
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.guests import Guests
from spectrebench._measure.boot.qemu import GuestSpec
from spectrebench._model.errors import InputError


@pytest.fixture
def hypervisors(monkeypatch):
    made = []

    class ScriptedHypervisor(AbstractContextManager):
        release = "6.1.0-Cloud"
        image_digest = property(lambda self: f"digest of {self.spec.kernel}")

        def __init__(self, spec):
            self.spec, self.emulated, self.boots, self.is_closed = spec, spec.accelerator != "kvm", [], False
            made.append(self)

        def __exit__(self, *_):
            self.is_closed = True

        def mentions(self, name):
            return name == "new_flaw"

        @contextmanager
        def boot(self, parameters):
            self.boots.append(parameters)
            yield ScriptedTarget()

    monkeypatch.setattr(guests, "Hypervisor", ScriptedHypervisor)
    return made


def test_each_kernel_gets_one_hypervisor_with_the_plans_keys(method_of, hypervisors):
    configs = {"off": Config(cmdline="nopti nopcid"), "on": Config(), "new": Config(kernel="new/vmlinuz")}
    sizes = {"accelerator": "tcg", "cpu": "EPYC", "cpus": 3, "memory": 2**30, "disk": 2**31, "boot_timeout": 7}
    method = method_of(Guests, configs, kernel="/boot/vmlinuz", scratch="/fast", **sizes)
    method.check()
    for config in configs.values():
        with method.boot(config) as booted:
            assert isinstance(booted.target, ScriptedTarget)
            assert booted.facts == {"kernel image": f"digest of {'plans/new' if config.kernel else '/boot'}/vmlinuz"}
    assert method.default_state().vulnerabilities and not method.is_the_measured_machine()
    method.restore()
    assert [(one.spec, one.boots, one.is_closed) for one in hypervisors] == [
        (GuestSpec(Path("/boot/vmlinuz"), directory=Path("/fast"), **sizes), [["nopti", "nopcid"], [], []], True),
        (GuestSpec(Path("plans/new/vmlinuz"), directory=Path("/fast"), **sizes), [[]], True),
    ]


@pytest.mark.parametrize(
    ("configs", "problem"),
    [
        ([{"prctl": {"store_bypass": True}}], "an emulated CPU has no such switches"),
        ([{"expect": {"meltdwon": "PTI"}}], "reports no meltdwon"),
        ([{"expect": {"kernel": "6.12"}}], "its kernel is 6.1.0-Cloud, and not '6.12'"),
        ([{"expect": {"firmware": "1"}}, {"expect": {"firmware": "2"}}], "the same firmware"),
        ([{"expect": {"microcode": "1"}}, {"expect": {"microcode": "2"}}, {}], "the same microcode"),
    ],
)
def test_what_no_guest_can_do_is_refused_before_any_boot(method_of, hypervisors, configs, problem):
    with pytest.raises(InputError, match=problem):
        method_of(Guests, {f"c{number}": Config(**keys) for number, keys in enumerate(configs)}).check()
    assert hypervisors[0].boots == []


def test_what_a_guest_can_do_is_let_through(method_of, hypervisors):
    expect = {"new_flaw": "x", "mds": "x", "kernel": "cLOUD", "firmware": "1"}
    configs = {"a": Config(expect=expect, prctl={"store_bypass": True}), "b": Config(expect=expect)}
    method_of(Guests, configs, accelerator="kvm").check()
    assert len(hypervisors) == 1


@pytest.mark.parametrize(("free_gib", "guests_at_once"), [(1, 1), (6.2, 1), (6.25, 2), (12.5, 4), (500, 8), (None, 1)])
def test_guests_of_2_gib_and_their_overhead_take_at_most_four_fifths_of_memory(
    method_of, monkeypatch, free_gib, guests_at_once
):
    method = method_of(Guests)
    meminfo = f"MemAvailable:   {int(free_gib * 2**20)} kB\n" if free_gib else ""
    monkeypatch.setattr(Path, "read_text", lambda path: {"/proc/meminfo": meminfo}[str(path)])
    assert method.side_by_side() == guests_at_once
