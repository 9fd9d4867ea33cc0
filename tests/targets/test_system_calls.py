import subprocess
from pathlib import Path

import pytest

from spectrebench._targets.system_calls import perl_numbers


@pytest.mark.parametrize(
    ("machine", "words", "number"), [(3, 1, "172"), (62, 2, "157"), (40, 1, "172"), (183, 2, "167")]
)
def test_the_numbers_follow_perls_own_binary_and_not_the_kernel(machine, words, number):
    """They are prctl's in the kernel's tables for i386, x86-64, arm and arm64."""
    Path("perl").write_bytes(b"\x7fELF" + bytes([words, *[0] * 13, machine, 0]))
    script = f'$^X = "perl"; {perl_numbers("prctl")} print $prctl'
    assert subprocess.check_output(["perl", "-e", script], text=True) == number
