"""The Windows target on any system, with made-up answers in place of the calls into Windows, and a real fio."""

import os
import re
import struct
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import filelock
import pytest
import tomli_w
from support import ONE_READ

import spectrebench as sb
from spectrebench._targets import win32
from spectrebench._targets.windows import WindowsTarget, drive_name

OVERRIDE, MASK = "FeatureSettingsOverride", "FeatureSettingsOverrideMask"


@pytest.fixture
def windows(monkeypatch):
    """A machine that reads its registry when it restarts."""
    machine = SimpleNamespace(
        registry={"VendorIdentifier": "GenuineIntel", "CurrentBuildNumber": "19045"}, boots=1, off=0
    )

    def information(kind, _):
        words = {201: 0x1A if machine.off & 1 else 0x19, 196: 0x30 if machine.off & 2 else 0x3D}
        return struct.pack("<I", words[kind])

    def restart():
        machine.boots, machine.off = machine.boots + 1, machine.registry.get(OVERRIDE, 0)

    def obey(text):
        for name, value in re.findall(
            r'reg (?:add|delete) "HKLM.SYSTEM.[^"]+" /v (\w+) (?:/t REG_DWORD /d (\d+) )?/f', text
        ):
            machine.registry.update({name: int(value)}) if value else machine.registry.pop(name, None)

    machine.restart, machine.obey = restart, obey
    answers = {
        "IS_WINDOWS": True,
        "is_wine": lambda: False,
        "system_information": information,
        "registry_value": lambda _, name: machine.registry.get(name),
        "has_sibling_threads": lambda: False,
        "boot_count": lambda: machine.boots,
        "seconds_since_boot": lambda: 100,
        "cpu_ticks": lambda: (0, 0),
        "volume": lambda _: ("ntfs", 0xC0FFEE, b""),
        "tied_to_us": lambda _: nullcontext(),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(win32, name, answer)
    monkeypatch.setattr(WindowsTarget, "fio_engine", "psync")
    return machine


def write_plan():
    Path("one.toml").write_text(tomli_w.dumps(ONE_READ))
    Path("plan.toml").write_text(sb.write_plan(suites=["one.toml"], blocks=2), "utf-16")  # as PowerShell's > saves it


@pytest.mark.parametrize("first", [{}, pytest.param({OVERRIDE: 72, MASK: 3}, marks=pytest.mark.slow)])
def test_a_plan_takes_the_user_through_the_restarts_and_back_to_the_first_values(windows, cli, first):
    windows.registry |= first
    before, said = dict(windows.registry), []
    write_plan()
    while "Restart. Do not shut down" in (out := cli("experiment", "plan.toml").out):
        said.append(out)
        assert len(said) < 7
        windows.obey(out)
        windows.restart()
    frame = sb.load().query("primary")
    assert windows.registry == before and not windows.off & 3 and "patched against unpatched" in out
    assert frame.groupby("config")["boot"].nunique().tolist() == [2, 2] and set(frame["device"]) == {"ntfs 00C0FFEE"}
    assert set(sb.compare(frame, "unpatched").differences["name"]) == {"meltdown", "spectre_v2"}
    assert not list(Path().glob("spectrebench-*"))


def test_shutting_down_proves_nothing_and_the_way_back_is_given(windows, cli):
    write_plan()
    while "/d 3 " not in (out := cli("experiment", "plan.toml").out):
        windows.restart()
    windows.obey(out)
    windows.boots += 1  # with the kernel as it was
    ended = cli("experiment", "plan.toml")
    assert ended.code == 2 and "did not take" in ended.err and "only after Restart" in ended.err
    windows.obey(ended.err)
    assert OVERRIDE not in windows.registry


def test_no_plan_is_written_for_a_machine_that_is_or_will_be_unprotected(windows, cli):
    windows.registry[OVERRIDE] = 3
    assert "Put its first values back" in cli("plan", "on-off").err
    windows.restart()
    assert "Turn them on" in cli("plan", "on-off").err and "only design is on-off" in cli("plan", "screening").err


def test_a_plan_for_the_other_system_is_refused(windows, monkeypatch, cli):
    write_plan()
    linux = {
        "suites": [ONE_READ],
        "baseline": "a",
        "target": {"kind": "local"},
        "configs": {"a": {"cmdline": "nopti"}, "b": {}},
    }
    with pytest.raises(sb.SpectrebenchError, match="are for Linux"):
        sb.experiment(linux)
    monkeypatch.setattr(win32, "IS_WINDOWS", False)
    assert "registry is for Windows" in cli("experiment", "plan.toml").err


def test_the_modules_state_from_this_boot_overrules_ours(windows):
    with pytest.warns(sb.SpectrebenchWarning, match="has not been tried on real Windows"):
        assert sb.probe().vulnerabilities["meltdown"].status == "mitigated"
    saved = Path("speculation-control.txt")
    saved.write_text("KVAShadowRequired : True\nKVAShadowWindowsSupportEnabled : False\n", "utf-16")
    with pytest.warns(sb.SpectrebenchWarning, match="differs from speculation-control.txt in meltdown"):
        assert sb.probe().vulnerabilities["meltdown"].status == "vulnerable" and sb.probe().kernel == "Windows 19045"
    os.utime(saved, (0, saved.stat().st_mtime - 200))
    with pytest.warns(sb.SpectrebenchWarning, match="from an earlier boot"):
        assert sb.probe().vulnerabilities["meltdown"].status == "mitigated"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["redis"], "The suite redis needs Linux"),
        (["apps"], "The suite apps needs Linux"),
        (["cdm6", "--count-entries"], "Counting kernel entries needs Linux"),
        (["cdm6", "--directory", r"\\.\PhysicalDrive0"], "is a raw device"),
        (["cdm6", "--engine", "windowsaio"], "not for this system"),
    ],
)
def test_what_needs_linux_is_refused_by_name(windows, cli, arguments, message):
    assert message in cli("run", *arguments, "--config", "a").err


def test_only_an_abandoned_folder_of_ours_is_swept(windows):
    for name in ("left", "in-use", "theirs"):
        Path(f"spectrebench-{name}").mkdir()
        Path(f"spectrebench-{name}", "notes.txt" if name == "theirs" else ".spectrebench-test-folder").touch()
    with filelock.FileLock("spectrebench-in-use/.spectrebench-test-folder.lock"), WindowsTarget().scratch("."):
        pass
    assert sorted(path.name for path in Path().glob("spectrebench-*")) == ["spectrebench-in-use", "spectrebench-theirs"]


def test_a_drive_is_named_by_its_model_and_serial():
    descriptor = struct.pack("<12x4I12x", 0, 40, 0, 58) + b"Samsung SSD 980  \0 S64ANS0T123456\0"
    assert (drive_name(descriptor), drive_name(b"")) == ("Samsung SSD 980 S64ANS0T123456", "")


@pytest.mark.filterwarnings("ignore::spectrebench.SpectrebenchWarning")
@pytest.mark.parametrize(("smt", "status"), [(True, "partial"), (False, "mitigated"), (None, "mitigated")])
def test_with_smt_on_mds_is_only_partly_mitigated(windows, monkeypatch, smt, status):
    monkeypatch.setattr(win32, "system_information", lambda kind, _: struct.pack("<I", 0x6000019 * (kind == 201)))
    monkeypatch.setattr(win32, "has_sibling_threads", lambda: smt)
    state = sb.probe()
    assert (state.smt, state.vulnerabilities["mds"].status) == (smt, status)
    assert state.vulnerabilities["spectre_v2"].status == "mitigated"
    pasted = sb.probe("MDSHardwareVulnerable : True\nMDSWindowsSupportEnabled : True")
    assert (pasted.smt, pasted.vulnerabilities["mds"].status) == (None, "mitigated")


def test_one_core_with_two_threads_among_others_is_smt():
    lone, shared = (struct.pack("<IIB39x", 0, 48, flags) for flags in (0, 1))
    assert win32.any_core_has_siblings(lone + lone + shared) and not win32.any_core_has_siblings(lone + lone)
