"""Experiments across real boots of emulated guests."""

import shutil
import signal
import tomllib
from pathlib import Path

import pytest
import tomli_w
from guests import NEW_KERNEL, OLD_KERNEL, boot_and_probe, surprises
from support import KERNEL, ONE_READ, command_line, commands, processes_in, stored, wait_for

import spectrebench as sb

pytestmark = pytest.mark.slow


def plan(suites, unpatched="mitigations=off", target=None, **keys):
    guest = {"kernel": str(KERNEL), "accelerator": "tcg", "memory": "512M", "disk": "128M", "scratch": "."}
    configs = {"unpatched": {"cmdline": unpatched}, "patched": {}}
    return {
        "suites": suites,
        "baseline": "unpatched",
        "blocks": 2,
        "target": guest | (target or {}),
        "configs": configs,
    } | keys


def test_an_experiment_is_killed_and_resumed_with_nothing_lost_or_doubled(tmp_path, cli):
    Path("plan.toml").write_text(tomli_w.dumps(plan([commands(2, pause="sleep 1"), ONE_READ])))
    with command_line("experiment", "plan.toml") as process:
        wait_for(lambda: stored()["config"].nunique() == 2, 400)
        process.send_signal(signal.SIGKILL)
    wait_for(lambda: not processes_in(tmp_path) and not list(Path().glob("spectrebench-*")))
    before = sb.load()
    ended = cli("experiment", "plan.toml")
    assert ended.code == 0 and "emulated" in ended.out
    assert "Mitigation: PTI" in cli("compare", "--baseline", "unpatched", "--details").out
    frame = sb.load()
    assert set(before["value"]) < set(frame["value"])
    assert frame.query("primary").groupby(["block", "config", "workload", "repeat"]).size().tolist() == [1] * 12
    assert frame["boot"].nunique() == 6 and frame["emulated"].all()
    summary = sb.compare(frame, "unpatched").summary  # one for the disk, and one for the command, which has none
    assert summary[["basis", "n_config", "workloads"]].to_numpy().tolist() == [["blocks", 2, 1]] * 2


def test_it_stops_early_and_compare_honours_the_rule():
    # The figure follows the guest's real state, so the verdict does not depend on this machine's noise.
    figure = "grep -q PTI /sys/devices/system/cpu/vulnerabilities/meltdown && printf 2 || printf 1; date +.00%N"
    suite = {"tool": "command", "repeats": 1, "warmup": False}
    suite["workloads"] = [{"name": "w", "command": figure, "pattern": r"^(\d\.\d+)$", "unit": "s"}]
    configs = {"unpatched": {"cmdline": "nopti", "factors": {"pti": False}}, "patched": {"factors": {"pti": True}}}
    outcome = sb.experiment(plan([suite], blocks=8, stop_early=True, configs=configs))
    assert outcome.schedule["status"].value_counts().to_dict() == {"done": 6, "not needed": 10}
    result = sb.compare("results", "unpatched")
    summary = result.summary.iloc[0]
    assert (summary["verdict"], summary["p_adjusted"]) == ("slower", pytest.approx(summary["p_value"] / 0.2))
    assert result.effects().loc[0, "ratio"] == pytest.approx(0.5, abs=0.01)


def test_a_setting_that_does_not_take():
    with pytest.raises(sb.SpectrebenchError, match=r"unpatched did not take.*spectre_v2=ibrs"):
        sb.experiment(plan([commands(w="true")], unpatched="spectre_v2=ibrs"))
    assert "unpatched" not in set(sb.load()["config"])


def test_two_configs_that_come_out_the_same():
    with pytest.raises(sb.SpectrebenchError, match="same mitigation state"):
        sb.experiment(plan([commands(w="true")], unpatched="mitigation=off"))
    assert stored().empty


def test_a_boot_that_hangs_is_timed_out_with_its_console_kept(tmp_path):
    hangs = "rdinit=/absent root=/dev/absent rootwait loglevel=7"
    configs = {name: {"cmdline": f"{hangs} {name}"} for name in ("patched", "unpatched")}
    with pytest.raises(sb.SpectrebenchError, match="did not boot: no answer in 15 s"):
        sb.experiment(plan([commands(w="true")], target={"boot_timeout": 15}, configs=configs))
    (log,) = Path("results/_logs").iterdir()
    assert "Linux version" in log.read_text()
    assert not processes_in(tmp_path)


def test_the_five_newer_suites_run_in_a_guest():
    suites = ["redis", "nginx", "network", "kernel", "programs"]
    content = plan(suites, target={"memory": "1G", "cpus": 1}, blocks=1, quick=True, repeats=1)
    frame = sb.experiment(content).measurements.query("primary")
    assert set(frame["suite"]) == set(suites) and (frame["value"] > 0).all()


def test_a_screening_in_guests_names_pti():
    state = boot_and_probe({"default": ""}, KERNEL, "Haswell")["default"]
    content = tomllib.loads(sb.write_plan("screening", system=state, boots=10))
    suite = {"tool": "syscalls", "size": "2M", "runtime": 0.5, "warmup": False, "workloads": [{"entry": "getppid"}]}
    guests = plan([suite], target={"cpus": 1, "cpu": "Haswell"}, repeats=2)
    result = sb.experiment(guests | {key: content[key] for key in ("configs", "baseline", "blocks")}).comparison
    effects = result.effects().query("summary").set_index("effect")
    assert effects.loc["pti", "verdict"] == "slower" and effects["ratio"].idxmin() == "pti"


@pytest.mark.parametrize("kernel", [OLD_KERNEL, NEW_KERNEL], ids=["oldest", "newest"])
@pytest.mark.parametrize("cpu", ["Skylake-Client", "EPYC", "EPYC-Milan"])
def test_the_advised_command_line_boots_into_the_state_that_was_foretold(kernel, cpu):
    assert surprises(kernel, cpu, [[], ["guest_guest"], ["cross_thread"]]) == {}


def test_the_remedy_names_the_word_that_a_real_kernel_obeyed():
    cmdlines = {"vector": "mitigations=auto,no_user_kernel tsx=off", "hidden": "l1tf=off tsx=off"}
    states = boot_and_probe(cmdlines, NEW_KERNEL, "Skylake-Client")
    assert "Take no_user_kernel off" in repr(sb.recommend(protect="user_kernel", system=states["vector"]))
    assert "Take l1tf=off off" in repr(sb.recommend(protect="guest_host", system=states["hidden"]))


def test_a_kernel_without_9p_is_refused_with_the_reason():
    with pytest.raises(sb.SpectrebenchError, match="9p"):
        sb.experiment(plan([commands(w="true")], target={"kernel": str(kernel_without_9p())}))


def kernel_without_9p():
    """The usual kernel, with its configuration changed and no modules."""
    image = KERNEL.resolve()
    release = image.name.removeprefix("vmlinuz-")
    Path("boot").mkdir()
    Path("lib/modules", release).mkdir(parents=True)
    Path("boot", f"config-{release}").write_text("# CONFIG_9P_FS is not set\n")
    return Path(shutil.copy(image, "boot")).absolute()
