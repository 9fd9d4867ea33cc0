"""Property names are those of Microsoft's SpeculationControl module."""

import pytest

import spectrebench as sb
from spectrebench._system import windows, windows_words
from spectrebench._system.catalogue import is_windows
from spectrebench._system.verification import unmet

STATUS = "SYSTEM_SPECULATION_CONTROL_GDS_"


def probed(**properties):
    return sb.probe("".join(f"{name}   : {value}\n" for name, value in properties.items()))


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"KVAShadowRequired": True, "KVAShadowWindowsSupportEnabled": True}, {"meltdown": "mitigated"}),
        ({"KVAShadowRequired": True, "KVAShadowWindowsSupportEnabled": False}, {"meltdown": "vulnerable"}),
        ({"KVAShadowRequired": False, "KVAShadowWindowsSupportEnabled": False}, {"meltdown": "not_affected"}),
        ({"KVAShadowWindowsSupportEnabled": False}, {"meltdown": "unknown"}),
        ({"KVAShadowRequired": True}, {"meltdown": "unknown"}),
        ({"MDSHardwareVulnerable": True, "MDSWindowsSupportEnabled": True}, {"mds": "mitigated"}),
        ({"FBSDPHardwareVulnerable": False, "FBClearWindowsSupportEnabled": False}, {"mmio_stale_data": "unknown"}),
        ({"Hardware requires kernel VA shadowing": False}, {"meltdown": "not_affected"}),
        ({"GdsStatus": f"{STATUS}HARDWARE_IMMUNE"}, {"gather_data_sampling": "not_affected"}),
        ({"GdsStatus": f"{STATUS}MITIGATED_AND_LOCKED"}, {"gather_data_sampling": "mitigated"}),
        ({"GdsStatus": f"{STATUS}MITIGATION_DISABLED"}, {"gather_data_sampling": "vulnerable"}),
        ({"GdsStatus": "something new"}, {"gather_data_sampling": "unknown"}),
    ],
)
def test_only_what_is_enabled_protects(properties, expected):
    assert {name: line.status for name, line in probed(**properties).vulnerabilities.items()} == expected


def test_a_line_keeps_its_evidence_and_the_machine_is_named():
    machine = {"CPU": "Intel(R) Core(TM) i7", "OperatingSystem": "Windows 10: 1709"}
    state = probed(KVAShadowWindowsSupportEnabled=True, KVAShadowPcidEnabled=True, GdsStatus="NEW", **machine)
    assert [line.text for line in state.vulnerabilities.values()] == [
        "Mitigation: KVAShadowWindowsSupportEnabled=True, KVAShadowPcidEnabled=True",
        "Unknown: GdsStatus=NEW",
    ]
    assert (state.cpu.vendor, state.cpu.model, state.kernel) == ("Intel", *machine.values())
    assert state.cpu.flags == ("pcid", "invpcid") and is_windows(state)
    bare = probed(MDSHardwareVulnerable=True)
    assert (bare.cpu.vendor, bare.cpu.flags, bare.vulnerabilities["mds"].text) == (
        None,
        (),
        "Unknown: MDSHardwareAffected=True",
    )


def shadowed(on):
    return probed(
        KVAShadowRequired=True, KVAShadowWindowsSupportEnabled=on, KVAShadowPcidEnabled=on, BTIWindowsSupportEnabled=on
    )


def test_two_states_differ_only_in_what_windows_reports():
    assert set(shadowed(False).diff(shadowed(True))) == {"meltdown", "spectre_v2"}


@pytest.mark.parametrize(
    ("properties", "status"),
    [
        ({"BhbEnabled": False}, "partial"),
        ({"BhbEnabled": True}, "mitigated"),
        ({"BhbEnabled": False, "CPU": "AMD Ryzen"}, "mitigated"),
    ],
)
def test_branch_history_protection_that_is_off_is_a_gap(properties, status):
    assert probed(BTIWindowsSupportEnabled=True, **properties).vulnerabilities["spectre_v2"].status == status


@pytest.mark.parametrize("factor", ["pti", "spectre_v2", "retpoline", "pcid"])
@pytest.mark.parametrize("on", [False, True])
def test_a_factor_is_proved_by_the_modules_own_property(factor, on):
    assert unmet([], {factor: on}, shadowed(on)) == [] and unmet([], {factor: not on}, shadowed(on))


@pytest.mark.parametrize("factor", ["pti", "bhi", "store_bypass", "spectre_v2_user"])
def test_what_windows_does_not_report_proves_nothing(factor):
    assert "cannot be checked" in unmet([], {factor: False}, probed(BTIWindowsSupportEnabled=True))[0]


def bits(*numbers):
    return sum(1 << number for number in numbers)


# By the positions in SYSTEM_SPECULATION_CONTROL_INFORMATION and SYSTEM_KERNEL_VA_SHADOW_INFORMATION.
@pytest.mark.parametrize(
    ("words", "vendor", "statuses"),
    [
        ((None, None, None), "Intel", {}),
        (
            (bits(0, 3, 4), None, bits(0, 2, 3)),
            "Intel",
            {"meltdown": "mitigated", "spectre_v2": "mitigated", "l1tf": "unknown"},
        ),
        (
            (bits(1, 3), None, bits(4, 5)),
            "Intel",
            {"meltdown": "vulnerable", "spectre_v2": "vulnerable", "l1tf": "unknown"},
        ),
        ((None, None, 0), "Intel", {"meltdown": "unknown", "l1tf": "unknown"}),
        ((None, None, bits(0, 4, 5, 6, 8)), "Intel", {"meltdown": "mitigated", "l1tf": "mitigated"}),
        ((None, None, 0), "AMD", {"meltdown": "not_affected", "l1tf": "not_affected"}),
        (
            (bits(0, 8, 12, 26), None, None),
            "Intel",
            {"spectre_v2": "mitigated", "spec_store_bypass": "vulnerable", "mds": "vulnerable"},
        ),
        (
            (bits(0, 8, 10, 12, 25, 26), None, None),
            "Intel",
            {"spectre_v2": "mitigated", "spec_store_bypass": "mitigated", "mds": "mitigated"},
        ),
        (
            (bits(0, 8, 24, 26), None, None),
            "Intel",
            {"spectre_v2": "mitigated", "spec_store_bypass": "not_affected", "mds": "not_affected"},
        ),
        (
            (bits(0), bits(4, 10, 11, 12, 13, 16, 22, 23), bits(5)),
            "Intel",
            {
                "meltdown": "not_affected",
                "spectre_v2": "partial",
                "l1tf": "not_affected",
                "mmio_stale_data": "vulnerable",
            }
            | {"retbleed": "mitigated", "gather_data_sampling": "mitigated", "reg_file_data_sampling": "vulnerable"},
        ),
        (
            (bits(0), bits(4, 9, 10, 17, 18, 20), None),
            "AMD",
            {"spectre_v2": "mitigated", "mmio_stale_data": "not_affected", "retbleed": "not_affected"}
            | {"spec_rstack_overflow": "vulnerable", "divide_by_zero": "not_affected"},
        ),
        (
            (bits(0), bits(3, 4, 5, 13, 14, 15, 16), None),
            "Intel",
            {"spectre_v2": "mitigated", "mmio_stale_data": "mitigated", "gather_data_sampling": "unknown"},
        ),
    ],
)
def test_the_kernels_words(words, vendor, statuses):
    lines = windows.lines(windows_words.properties(windows_words.SpeculationFlags(*words), vendor), vendor)
    assert {name: line.status for name, line in lines.items()} == statuses


@pytest.mark.parametrize(
    ("stored", "revision"),
    [
        ("00000000c2000000", "0xc2"),
        ("1d10200a00000000", "0xa20101d"),
        ("29010000", "0x129"),
        ("0000000000000000", None),
    ],
)
def test_the_microcode(stored, revision):
    assert windows_words.microcode(bytes.fromhex(stored)) == revision and windows_words.microcode(None) is None
