import pytest

from spectrebench._measure.boot.registry import ALL_TARGET_KEYS
from spectrebench._model.errors import InputError
from spectrebench._model.validation import validate

SSH = {"kind": "ssh", "hosts": ["db1"]}


@pytest.mark.parametrize(
    ("keys", "with_reboots", "without"),
    [
        ({}, "Guests", "Guests"),
        ({"kind": "local"}, "ByHand", "ThisMachine"),
        (SSH, "Kexec", "Server"),
        (SSH | {"method": "grub"}, "Grub", "Server"),
    ],
)
def test_the_method_follows_the_target(keys, with_reboots, without):
    target = validate(ALL_TARGET_KEYS, keys, "The target")
    assert [target.boot_method(reboots).__name__ for reboots in (True, False)] == [with_reboots, without]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        (SSH | {"method": "pxe"}, "there is no 'pxe'.*kexec.*grub"),
        (SSH | {"hosts": ["db1", "root@db1"]}, "each server once"),
        ({"kind": "local", "method": "grub"}, "method does not apply to the kind local"),
    ],
)
def test_a_target_that_makes_no_sense_is_refused(keys, problem):
    with pytest.raises(InputError, match=problem):
        validate(ALL_TARGET_KEYS, keys, "The target")
