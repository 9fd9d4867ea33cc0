"""Right answers are from cpu_vuln_blacklist in the kernel's common.c."""

import pytest

from spectrebench._recommend.protection.processors import Vendor, has_flaw, vendor_of
from spectrebench._system.state import Cpu, State

INTEL, AMD, OTHER = Vendor


@pytest.mark.parametrize(
    ("flaw", "vendor", "numbers", "on_a_host", "in_a_guest"),
    [
        ("mds", AMD, (0x17, 1, 0), False, False),
        ("tsa", INTEL, (6, 0x55, 4), False, False),
        ("tsa", OTHER, (6, 0x55, 4), None, None),
        ("retbleed", OTHER, (6, 0x55, 4), None, None),
        ("spectre_v2", AMD, (0x17, 1, 0), None, None),
        ("retbleed", AMD, (0x17, 1, 0), True, None),
        ("retbleed", AMD, (0x19, 1, 0), False, None),
        ("retbleed", AMD, (0x1A, 1, 0), False, None),
        ("retbleed", AMD, (0x1B, 1, 0), None, None),
        ("retbleed", AMD, (None, None, None), None, None),
        ("tsa", AMD, (0x19, 1, 0), True, None),
        ("tsa", AMD, (0x1A, 1, 0), None, None),
        ("vmscape", AMD, (0x1A, 1, 0), True, False),
        ("retbleed", INTEL, (6, 0x55, 4), True, None),
        ("retbleed", INTEL, (6, 0x8F, 4), False, None),
        ("retbleed", INTEL, (19, 1, 0), None, None),
        ("retbleed", INTEL, (6, None, 0), None, None),
        ("mds", INTEL, (6, 0x55, 4), None, None),
        ("gather_data_sampling", INTEL, (6, 0x55, 4), None, None),
        ("indirect_target_selection", INTEL, (6, 0x55, 5), False, None),
        ("indirect_target_selection", INTEL, (6, 0x55, 6), True, None),
        ("indirect_target_selection", INTEL, (6, 0x55, None), None, None),
        ("indirect_target_selection", INTEL, (6, 0x6A, 0), True, None),
    ],
)
def test_what_the_model_of_a_cpu_tells(flaw, vendor, numbers, on_a_host, in_a_guest):
    cpu = Cpu(None, None, None, (), *numbers)
    assert [has_flaw(flaw, vendor, cpu, is_guest) for is_guest in (False, True)] == [on_a_host, in_a_guest]


@pytest.mark.parametrize(
    ("cpu", "vendor"),
    [
        (Cpu("HygonGenuine"), AMD),
        (Cpu(model="Intel(R) Xeon(R)"), INTEL),
        (Cpu(model="AMD Versal"), None),
        (Cpu(flags=("sse2",)), OTHER),
        (Cpu("IBM", flags=("sse2",)), None),
    ],
)
def test_only_an_x86_has_a_vendor(cpu, vendor):
    assert vendor_of(State(cpu)) is vendor
