"""Which parameter undoes which is from the kernel's kernel-parameters.txt."""

import pytest

from spectrebench._measure.boot.cmdline import cmdline_for, require_a_way_back
from spectrebench._measure.boot.config import Config
from spectrebench._model.errors import InputError

OURS = "panic=30 rd.shell=0 rd.emergency=reboot systemd.wants=spectrebench-lease.service rd.timeout=600"


@pytest.mark.parametrize(
    ("config", "of_the_server", "kept"),
    [
        ({}, "nopti mitigations=off", "nopti mitigations=off"),
        ({}, "panic=0 rd.shell rd.emergency=halt init=/lib/systemd/systemd", "init=/lib/systemd/systemd"),
        ({}, "panic=10 rd.timeout=900", "panic=10 rd.timeout=900"),
        ({}, "rd.timeout=0 rd.break=pre-mount breakpoint=1", "breakpoint=1"),
        ({"cmdline": "pti=off"}, "pti=on quiet", "quiet"),
        ({"cmdline": "nopti"}, "pti=on mds=full", "mds=full"),
        ({"cmdline": "nopti"}, "pti=auto", ""),
        ({"cmdline": "mitigations=off"}, "spectre_bhi=on", ""),
        ({"cmdline": "nopti"}, "pti=off", "pti=off"),
        ({"cmdline": "nopti"}, "kpti=1", ""),
        ({"cmdline": "nopti"}, "mitigations=off", "mitigations=off"),
        ({"cmdline": "pti=on"}, "nopti mds=off", "mds=off"),
        ({"cmdline": "pti=on"}, "mitigations=off", ""),
        ({"cmdline": "pti=on"}, "mitigations=auto", "mitigations=auto"),
        ({"cmdline": "pti=on"}, "mitigations=auto,nosmt", "mitigations=auto,nosmt"),
        ({"cmdline": "pti=on"}, "mitigations=auto,no_user_kernel", ""),
        ({"cmdline": "mitigations=off"}, "pti=on spectre_v2=ibrs mds=full,nosmt nosmt quiet", "nosmt quiet"),
        ({"cmdline": "mitigations=auto"}, "nopti kpti=0 mitigations=off root=UUID=1", "root=UUID=1"),
        ({"cmdline": "root=UUID=2"}, "root=UUID=1 ro", "ro"),
        ({"cmdline": "nospectre_v2"}, "spectre_v2=auto", ""),
        ({"factors": {"pti": True}}, "nopti mitigations=off nopcid", "nopcid"),
        ({"factors": {"pti": False}}, "nopti mitigations=off", "nopti mitigations=off"),
        ({"factors": {"retpoline": True}}, "spectre_v2=off", ""),
        ({"factors": {"store_bypass": True}, "prctl": {"store_bypass": True}}, "ssbd=force-off", "ssbd=force-off"),
    ],
)
def test_only_what_would_defeat_the_config_goes(config, of_the_server, kept):
    config = Config(**config)
    words = cmdline_for(config, of_the_server, [config], 600).split()
    assert words == [*OURS.split(), *kept.split(), *config.parameters, "spectrebench.once=1"]


def test_a_parameter_that_another_config_adds_is_taken_from_the_server():
    configs = [Config(), Config(cmdline="nopcid")]
    assert cmdline_for(configs[0], "ro nopcid", configs, 600) == f"{OURS} ro spectrebench.once=1"


@pytest.mark.parametrize("own", ["ro ", ""])
def test_the_arguments_of_init_stay_last_and_whole(own):
    config = Config(cmdline="nopti")
    found = cmdline_for(config, f"{own}-- single pti=on -- x", [config], 600)
    assert found == f"{OURS} {own}nopti spectrebench.once=1 -- single pti=on -- x"


@pytest.mark.parametrize(
    "word",
    [
        *("init=/bin/sh", "rdinit=/bin/sh", "panic=0", "rd.shell=1", "rd.timeout=0", "rd.rescue"),
        *("rd.break", "rd.break=pre-mount", "rdbreak", "break=mount", "rd.systemd.break=pre-udev"),
    ],
)
def test_a_config_that_could_outlast_its_lease_is_refused(word):
    with pytest.raises(InputError, match=f"configs.off.cmdline: with {word}, the server might never return"):
        require_a_way_back({"off": Config(cmdline=f"nopti {word}")})
