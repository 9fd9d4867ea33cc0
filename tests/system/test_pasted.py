"""Every line of a paste that speaks of a flaw is read, or named."""

import textwrap

import pytest

import spectrebench as sb

PATH = "/sys/devices/system/cpu/vulnerabilities"
LINES = {
    "mds": "Mitigation: Clear CPU buffers; SMT vulnerable",
    "spec_store_bypass": "Mitigation: Speculative Store Bypass disabled via prctl",
    "spectre_v2": "Mitigation: Retpolines; IBPB: conditional; STIBP: disabled; RSB filling; BHI: Vulnerable",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", range(62, 100, 3))
@pytest.mark.parametrize("how", ["mail", "quoted", "terminal"])
def test_a_wrapped_line_keeps_its_end(width, how):
    whole = [f"{PATH}/{name}:{text}" for name, text in LINES.items()]
    if how == "terminal":
        lines = [line[start : start + width].strip() for line in whole for start in range(0, len(line), width)]
    else:
        lines = [piece for line in whole for piece in textwrap.wrap(line, width, break_long_words=False)]
    state = sb.probe("".join(f"{'> ' * (how == 'quoted')}{line}\n" for line in lines) + "\nThanks\n")
    assert {name: line.status for name, line in state.vulnerabilities.items()} == dict.fromkeys(LINES, "partial")


@pytest.mark.parametrize(
    "text",
    [
        "Vulnerability Meltdown: Vulnerable\nVulnerability Meltdown: Mitigation; PTI\n",
        "CVE-2017-5754: VULN (no PTI)\nCVE-2017-5754: OK (Mitigation: PTI)\n",
        "KVAShadowWindowsSupportEnabled : False\nKVAShadowWindowsSupportEnabled : True\n",
        "meltdown\nVulnerable\nmeltdown\nMitigation: PTI\n",
    ],
)
def test_two_states_are_refused_and_one_state_twice_is_not(text):
    with pytest.raises(sb.SpectrebenchError, match="holds two states"):
        sb.probe(text)
    lines = text.splitlines(keepends=True)
    assert len(sb.probe("".join(lines[: len(lines) // 2] * 2)).vulnerabilities) == 1


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("meltdown:Mitigation: PTI\nthe new flaw, so they say, is Vulnerable too\n", "the new flaw"),
        ("CVE-2017-5754: OK (Mitigation: PTI)\nCVE-2099-0001: VULN (new)\n", "CVE-2099-0001"),
        ("Hardware requires kernel VA shadowing: False\nHardware is vulnerable to XYZ: True\n", "XYZ"),
    ],
)
def test_what_cannot_be_read_is_named(text, named):
    with pytest.warns(sb.SpectrebenchWarning, match=f"could not be read: .*{named}"):
        sb.probe(text)


@pytest.mark.parametrize("lead", ["Schwachstelle ", "Vulnerabilidad ", "Уязвимость ", "漏洞 "])
def test_lscpu_in_another_language(lead):
    state = sb.probe(f"{lead}Spec store bypass: Vulnerable\n{lead}New flaw: Not affected\nModell: 85\n")
    assert list(state.vulnerabilities) == ["spec_store_bypass", "new_flaw"]


def test_the_json_of_the_windows_module():
    state = sb.probe('{\n "KVAShadowRequired":  true,\n "KVAShadowWindowsSupportEnabled":  false\n}')
    assert state.vulnerabilities["meltdown"].status == "vulnerable"


@pytest.mark.filterwarnings("error")
def test_public_pastes_are_read_whole(samples):
    assert sum(bool(sb.probe(file).vulnerabilities) for file in (samples / "pasted").iterdir()) >= 14


def test_an_empty_paste_gets_our_error_and_no_complaint_of_a_library(tmp_path, caplog):
    (tmp_path / "state.txt").touch()
    with pytest.raises(sb.SpectrebenchError, match=r"state\.txt"):
        sb.probe(tmp_path / "state.txt")
    assert caplog.text == ""
