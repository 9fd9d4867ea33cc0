"""One machine in each form that lscpu prints, and what else users paste."""

import json
import subprocess
from pathlib import Path

import pytest

import spectrebench as sb
from spectrebench._system.state import Cpu

FIELDS = {
    "Architecture": "x86_64",
    "CPU(s)": "8",
    "Vendor ID": "GenuineIntel",
    "Model name": "Xeon Gold",
    "CPU family": "6",
    "Model": "85",
    "Thread(s) per core": "2",
    "Stepping": "4",
    "Microcode version": "0x2006e05",
    "Flags": "fpu pcid invpcid ibrs ibpb stibp md_clear",
}
LINES = {"Meltdown": "Mitigation; PTI", "Spec store bypass": "Mitigation; Speculative Store Bypass disabled via prctl"}
FLAT = FIELDS | {f"Vulnerability {name}": text for name, text in LINES.items()}


def plain(fields):
    return "".join(f"{name}: {value}\n" for name, value in fields.items())


def in_a_terminal(width):
    def wrapped(name, value):
        pieces = [value[start : start + width].rstrip() for start in range(0, len(value), width)]
        return f"{name + ':':<24}" + f"\n{'':<24}".join(pieces) + "\n"

    nested = [wrapped(f"  {name}", text) for name, text in LINES.items()]
    after = "NUMA:\n  Last: Unknown\n\n" + " " * 30 + "stray\n"
    return "".join([*(wrapped(*field) for field in FIELDS.items()), "Vulnerabilities:\n", *nested, after])


AS_JSON = json.dumps(
    {"lscpu": [{"field": f"{name}:", "data": value} for name, value in (FLAT | {"Vulnerability Mds": None}).items()]}
)
FORMS = {
    "plain": plain(FLAT),
    "json": AS_JSON + "\n",
    "copied from a page": in_a_terminal(80).replace(" ", "\N{NO-BREAK SPACE}"),
    **{f"terminal of {width}": in_a_terminal(width) for width in range(12, 30)},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_state(form):
    state = sb.probe(FORMS[form])
    assert state.cpu == Cpu("GenuineIntel", "Xeon Gold", "0x2006e05", tuple(FIELDS["Flags"].split()), 6, 85, 4)
    texts = {name: line.text for name, line in state.vulnerabilities.items()}
    assert texts == dict(zip(["meltdown", "spec_store_bypass"], LINES.values(), strict=True))
    assert (state.smt, state.virtualised) == (True, False)


@pytest.mark.parametrize(
    ("more", "smt", "virtualised"),
    [
        ({}, None, None),
        ({"Thread(s) per core": "1", "Flags": "fp asimd"}, False, None),
        ({"Hypervisor vendor": "KVM"}, None, True),
        ({"Flags": "fpu hypervisor"}, None, True),
    ],
)
def test_what_an_old_lscpu_leaves_out_is_unknown(more, smt, virtualised):
    state = sb.probe(plain({"Architecture": "x86_64", "CPU(s)": "2"} | more))
    assert (state.smt, state.virtualised, state.vulnerabilities, state.cpu.model) == (smt, virtualised, {}, None)
    assert state.cpu.flags == tuple(more.get("Flags", "").split())


def test_big_and_little_cores_are_both_named():
    text = plain(FLAT) + "Model name: Atom\nModel: 1\nModel name: Atom\n"
    assert (sb.probe(text).cpu.model, sb.probe(text).cpu.model_number) == ("Xeon Gold / Atom", 85)


def test_the_real_lscpu_agrees_with_the_files():
    ours = sb.probe()
    for options in ([], ["--json"]):
        theirs = sb.probe(subprocess.run(["lscpu", *options], capture_output=True, text=True, check=True).stdout)
        assert {name: line.status for name, line in theirs.vulnerabilities.items()} == {
            name: line.status for name, line in ours.vulnerabilities.items()
        }


@pytest.mark.parametrize(
    "text",
    [
        "meltdown:Mitigation: PTI",
        "./meltdown: Mitigation: PTI",
        "meltdown\nMitigation: PTI\n",
        "/sys/devices/system/cpu/vulnerabilities/meltdown -> Mitigation: PTI\n",
    ],
)
def test_a_loop_over_the_files_is_read(text):
    assert sb.probe(text).vulnerabilities["meltdown"].text == "Mitigation: PTI"


def test_the_files_own_lines_win_over_lscpus_beside_them():
    state = sb.probe(plain(FLAT) + "/sys/devices/system/cpu/vulnerabilities/meltdown:Vulnerable\n")
    assert [line.status for line in state.vulnerabilities.values()] == [
        "vulnerable",
        "partial",
    ] and state.cpu.family == 6


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"vulnerabilities": {', "is damaged"),
        (b"\0\1\2\xff\0\0", "not text"),
        (b"CPU(s): 2\n", "holds no mitigation state"),
    ],
)
def test_a_file_that_is_no_state_is_named(content, problem):
    Path("state.txt").write_bytes(content)
    with pytest.raises(sb.SpectrebenchError, match=f"^state.txt.*{problem}"):
        sb.probe("state.txt")
