import tomllib

import pytest
from machines import machine
from scripted import ScriptedTarget

import spectrebench as sb
from spectrebench._measure.boot import same_boot

SKYLAKE = machine("skylake-6.1")


@pytest.mark.parametrize(
    ("design", "options", "problem"),
    [
        ("best", {}, "no design 'best'"),
        ("on-off", {"factors": ["pti"]}, "factorial design only"),
        ("on-off", {"boots": 12}, "sized by boots="),
        ("screening", {"blocks": 2}, "sized by boots="),
        ("screening", {"boots": 0}, "boots is 0"),
        ("factorial", {"factors": ["ptii"]}, "ptii"),
        ("no-reboot", {}, "no per-process mitigation switch"),
    ],
)
def test_options_that_do_not_fit_the_design_are_refused(design, options, problem):
    with pytest.raises(sb.SpectrebenchError, match=problem):
        sb.write_plan(design, system=SKYLAKE, **options)


def test_a_plan_for_servers_looks_at_the_first_and_reboots_none(monkeypatch):
    monkeypatch.setattr(same_boot, "SshTarget", lambda host, _: {"db1": ScriptedTarget(state=SKYLAKE)}[host])
    plan = tomllib.loads(sb.write_plan("leave-one-out", hosts=["db1", "db2"]))
    assert plan["target"] == {"kind": "ssh", "hosts": ["db1", "db2"]} and "without-pti" in plan["configs"]


def test_a_kernel_means_guests_and_its_path_holds_from_any_folder(tmp_path):
    plan = tomllib.loads(sb.write_plan(kernel="vmlinuz", system=SKYLAKE))
    assert plan["target"] == {"kind": "vm", "kernel": str(tmp_path / "vmlinuz")}
