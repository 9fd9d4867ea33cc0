"""Screening plans and recommendations, on stored states."""

import itertools
import json
import tomllib
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from machines import machine
from studies import study

import spectrebench as sb
from spectrebench._compare.judging.compare import analyse, prepared
from spectrebench._recommend.advice import advise_on, most_protected_state
from spectrebench._recommend.demand import demand_of
from spectrebench._stats.inference import Thresholds
from spectrebench._system.catalogue import Vector
from spectrebench._system.state import columns
from spectrebench._system.verification import unmet

SKYLAKE = machine("skylake-6.1", kernel="6.12.0")
NO_PTI = machine("skylake-6.1", kernel="6.12.0", meltdown="Vulnerable", cpuinfo={" pti ": " "})
EVERY_VECTOR = ["user_kernel", "user_user", "guest_host", "guest_guest"]


def decisions(protect, system=SKYLAKE, result=None):
    return sb.recommend(result, protect=protect, system=system).table.set_index("mitigation")["decision"]


def test_there_is_no_default_for_what_to_protect(cli):
    ended = cli("recommend")
    assert ended.code == 0 and all(case in ended.out for case in ("laptop", "database", "user_kernel"))
    assert "may go" not in ended.out and cli("recommend", "--fail-on", "exposed").code == 2


def test_what_goes_follows_the_vectors():
    assert set(decisions(EVERY_VECTOR)) == {"keep"}
    assert decisions("user_kernel")[["pti", "store_bypass"]].tolist() == ["keep", "keep"]
    assert decisions("user_kernel")["vmscape"] == "drop"
    assert "nopti" in sb.recommend(protect="guest_host", system=SKYLAKE).cmdline.split()


def test_an_unknown_mitigation_is_kept():
    assert decisions("none", machine("skylake-6.1", novel_leak="Mitigation: Something"))["novel_leak"] == "keep"


def test_a_missing_protection_comes_first():
    found = sb.recommend(protect="user_kernel", system=machine("skylake-6.1", meltdown="Vulnerable"))
    assert "meltdown" in found.missing[0].lower() and repr(found).index("eltdown") < repr(found).index("KEEP")
    assert json.loads(found.to_json())["missing"] == found.missing


def test_a_screening_names_the_cost_and_what_is_free_is_kept(rng):
    configs = tomllib.loads(sb.write_plan("screening", system=SKYLAKE))["configs"]
    factors = pd.DataFrame({name: config["factors"] for name, config in configs.items()}).T
    assert len(factors) == 24
    frame = study(rng, (0.8 ** factors["pti"].astype(int)).to_dict(), 1, shared=0.003, own=0)
    result = sb.compare(frame.join(factors, on="config"), "unpatched")
    assert result.effects().query("summary and verdict == 'slower'")["effect"].tolist() == ["pti"]
    found = sb.recommend(result, protect="none", system=SKYLAKE)
    assert "nopti" in found.cmdline and "gather_data_sampling=off" not in found.cmdline
    assert found.gain[1] < 1.25 < found.gain[2]


def test_a_vector_setting_that_an_older_kernel_ignored_does_not_pass():
    assert unmet(["mitigations=auto,no_user_kernel"], {}, SKYLAKE)


def test_cheaper_variants_are_offered():
    assert "retbleed=stuff" in sb.write_plan("variants", system=SKYLAKE)
    with pytest.raises(sb.SpectrebenchError, match="cheaper variant"):
        sb.write_plan("variants", system=machine("skylake-6.1"))


def measured(rng, factor, ratio, noise, **columns):
    frame = study(rng, {"off": 1, "on": ratio}, 4, shared=noise, own=0).assign(**columns)
    frame[factor] = frame["config"] == "on"
    return sb.compare(frame, "off")


def row_of(name, result, protect="none"):
    return sb.recommend(result, protect=protect, system=SKYLAKE).table.set_index("mitigation").loc[name]


def test_a_wide_interval_is_inconclusive_and_only_a_narrow_one_is_no_cost(rng):
    wide, narrow = (row_of("pti", measured(rng, "pti", 1.01, noise)) for noise in (0.2, 0.001))
    assert wide["ci_low"] < 0.9 and wide["cost"].startswith("inconclusive") and wide["decision"] == "drop"
    assert "count as equivalent" in narrow["reason"] and narrow["decision"] == "keep"


@pytest.mark.parametrize(("ratio", "noise", "decision"), [(0.8, 0.01, "drop"), (1, 0.2, "keep"), (1, 0.001, "keep")])
def test_an_opt_in_protection_goes_only_for_a_measured_cost(rng, ratio, noise, decision):
    assert row_of("store_bypass", measured(rng, "store_bypass", ratio, noise))["decision"] == decision


def test_what_a_program_pays_once_it_asks_is_no_reason_to_take_the_choice_away(rng):
    result = measured(rng, "store_bypass", 0.8, 0.01, boot="the only one")
    assert row_of("store_bypass", result)[["decision", "cost"]].tolist() == ["keep", "not measured"]


@pytest.mark.parametrize(
    ("changes", "code"),
    [({}, 0), ({"meltdown": "Vulnerable"}, 1), ({"retbleed": None}, 2), ({"retbleed": None, "mds": "Vulnerable"}, 1)],
)
def test_the_gate_trips_on_a_lack_and_refuses_the_unknown(changes, code, cli, tmp_path):
    state = machine("skylake-6.1", **changes)
    protect = "user_kernel,no_cross_thread"
    (tmp_path / "state.json").write_text(json.dumps(state.to_dict()))
    asked = ("recommend", "--protect", protect, "--system", "state.json")
    assert (cli(*asked).code, cli(*asked, "--fail-on", "exposed").code) == (0, code)
    with pytest.raises(sb.SpectrebenchError, match="not shown to be protected") if code else nullcontext():
        sb.recommend(protect=protect, system=state, fail_on="exposed")


@pytest.mark.broad
def test_every_sample_machine_gets_a_plan_and_a_recommendation_or_a_reason(samples):
    files = pd.read_csv(samples / "machines.csv")["sample"]
    answered = []
    for file in files:
        try:
            state = sb.probe(samples / file)
            assert tomllib.loads(sb.write_plan("screening", system=state))["configs"]
            is_x86 = state.cpu.vendor in (None, "GenuineIntel", "AuthenticAMD")
            assert bool(sb.recommend(protect="none", system=state).cmdline) == is_x86, file
            answered.append(True)
        except sb.SpectrebenchError as error:
            assert any(reason in str(error) for reason in ("Windows", "No mitigation", "no vulnerabilities")), file
            answered.append(False)
    assert np.mean(answered) > 0.4


def in_states(rng, configs, noise=0.001, boots=4, **more):
    """`configs` has each one's true performance, its state and its factors."""
    frame = study(rng, {name: ratio for name, (ratio, *_) in configs.items()}, boots, shared=noise, own=noise)
    described = {name: columns(state) | factors for name, (_, state, factors) in configs.items()}
    return frame.join(pd.DataFrame(described).T, on="config").assign(**more)


def advised(frame, baseline, protect=(), state=SKYLAKE):
    analysis = analyse(prepared(frame), baseline, ["host"], Thresholds(0.02, 0.95))
    return advise_on(state or most_protected_state(frame), demand_of(protect or "none"), analysis)


@pytest.mark.parametrize("baseline", ["on", "off"])
@pytest.mark.parametrize("factors", [({}, {}), ({"pti": True}, {"pti": False})])
def test_the_gain_is_that_of_a_config_in_just_the_advised_state(rng, baseline, factors):
    without = machine("skylake-6.1", meltdown="Vulnerable", spectre_v1="Vulnerable", cpuinfo={" pti ": " "})
    configs = {"on": (0.8, SKYLAKE, factors[0]), "off": (1, without, factors[1])}
    frames = [
        in_states(rng, configs, host="dear"),
        in_states(rng, configs | {"on": (0.9, SKYLAKE, factors[0])}, host="cheap"),
    ]
    advice = advised(pd.concat(frames[::-1]), baseline, ["guest_host"], state=None)
    assert advice.assessment.protection.state.vulnerabilities == SKYLAKE.vulnerabilities and advice.parameters == [
        "nopti",
        "nospectre_v1",
    ]
    assert advice.assessment.demand.asked == {Vector.GUEST_HOST} and not advice.measured_elsewhere
    assert (advice.group.label, advice.gain.ratio) == ("dear", pytest.approx(1.25, rel=0.01))


def square(rng, costs, **options):
    names = list(costs)
    configs = {
        f"c{number}": (
            np.prod([np.atleast_1d(cost) ** on for cost, on in zip(costs.values(), levels, strict=True)], axis=0),
            SKYLAKE,
            dict(zip(names, levels, strict=True)),
        )
        for number, levels in enumerate(itertools.product([False, True], repeat=len(names)))
    }
    return in_states(rng, configs, **options).drop(columns=["vulnerabilities", "cpu_flags"])


def test_otherwise_the_gain_is_the_product_of_the_costs_of_what_goes(rng):
    hosts = {"cheap": {"pti": 0.95, "gds": 0.95}, "dear": {"pti": 0.8, "gds": 0.5}}
    frame = pd.concat([square(rng, costs, host=host) for host, costs in hosts.items()])
    for protect, gain in (([], 2.5), (["guest_host"], 1.25)):
        advice = advised(frame, "c0", protect)
        assert advice.gain.ratio == pytest.approx(gain, rel=0.01)
    assert {name: cost.overall.finding.ratio for name, cost in advice.costs.items()} == pytest.approx(
        hosts["dear"], rel=0.01
    )
    assert advised(frame, "c0", ["user_kernel"]).gain is advised(frame, "c0", list(Vector)).gain is None


def test_a_config_in_another_state_gives_no_gain(rng):
    assert advised(in_states(rng, {"on": (0.8, SKYLAKE, {}), "off": (1, NO_PTI, {})}), "off").gain is None


@pytest.mark.parametrize(
    ("factors", "mitigations"),
    [
        (["retpoline", "pti"], ["spectre_v2", "spectre_v2_user", "retbleed"]),
        (["spectre_v2", "retbleed"], ["spectre_v2", "spectre_v2_user"]),
    ],
)
def test_a_factor_stands_for_what_goes_with_it_unless_that_is_a_factor_too(rng, factors, mitigations):
    costs = advised(square(rng, dict.fromkeys([*factors, "srbds", "mine"], 0.9), boots=1), "c0").costs
    assert costs["spectre_v2"].mitigations == mitigations and costs["spectre_v2_user"].factor == factors[0]
    assert set(costs) == {*mitigations, factors[1]}


def test_one_slowed_workload_is_a_cost_although_the_mean_shows_none(rng):
    costs = advised(square(rng, {"pti": [0.9, 1 / 0.9], "gds": [1, 1], "l1tf": [1.1, 1.1]}), "c0").costs
    assert [one.response.label for one in costs["pti"].slowed] == ["w0"]
    assert {name: (cost.is_shown, cost.is_nothing) for name, cost in costs.items()} == {
        "pti": (True, False),
        "gds": (False, True),
        "l1tf": (False, True),
    }


@pytest.mark.parametrize(("model", "is_elsewhere"), [("Another CPU", True), (SKYLAKE.cpu.model, False), (None, False)])
def test_costs_from_another_cpu_are_not_used(rng, model, is_elsewhere):
    frame = in_states(rng, {"on": (0.8, SKYLAKE, {"pti": True}), "off": (1, NO_PTI, {"pti": False})}, cpu=model)
    advice = advised(frame, "off")
    assert (advice.measured_elsewhere, advice.costs == {}, advice.gain is None) == (is_elsewhere,) * 3
    unnamed = replace(SKYLAKE, cpu=replace(SKYLAKE.cpu, model=None))
    assert (
        advised(frame, "off", state=unnamed).costs
        and not advise_on(SKYLAKE, demand_of("none"), None).measured_elsewhere
    )


def test_measurements_of_two_cpus_name_no_state_and_those_of_none_give_none(rng):
    configs = {"on": (0.8, SKYLAKE, {}), "off": (1, NO_PTI, {})}
    with pytest.raises(sb.SpectrebenchError, match="several kinds of CPU"):
        advised(pd.concat([in_states(rng, configs, host=name, cpu=name) for name in "ab"]), "off", state=None)
    assert most_protected_state(study(rng, {"a": 1, "b": 1}, 2)) is None


@pytest.mark.parametrize(("line", "is_measured"), [("Vulnerable", True), (None, False)])
def test_an_opt_in_mode_was_measured_only_where_the_boots_differ_in_it(rng, line, is_measured):
    other = machine("skylake-6.1", spec_store_bypass=line) if line else SKYLAKE
    configs = {"on": (0.8, SKYLAKE, {"store_bypass": True}), "off": (1, other, {"store_bypass": False})}
    assert ("store_bypass" in advised(in_states(rng, configs), "off").costs) == is_measured


@pytest.mark.parametrize(
    ("state", "problem"), [(sb.State(), "lists no vulnerabilities"), (sb.probe("KVAShadowRequired: True\n"), "Windows")]
)
def test_a_state_that_linuxs_parameters_cannot_help_is_refused(state, problem):
    with pytest.raises(sb.SpectrebenchError, match=problem):
        advise_on(state, demand_of("none"), None)


def test_a_gap_is_said_once_with_its_cause_and_a_word_that_would_overrule_the_advice_is_named():
    state = machine(
        "zen3-6.12",
        cmdline="spec_rstack_overflow=off tsa=on",
        spec_rstack_overflow="Vulnerable: Safe RET, no microcode",
    )
    advice = advise_on(state, demand_of("user_user"), None)
    assert [
        (gap.exposure.subject, gap.exposure.vectors) for gap in (*advice.assessment.lacking, *advice.assessment.unknown)
    ] == [
        ("spec_rstack_overflow", {Vector.USER_USER}),
        ("spec_rstack_overflow", {Vector.USER_KERNEL}),
    ]
    assert advise_on(state, demand_of("none"), None).overruling == ["tsa=on"]
    exposed = advise_on(
        machine("skylake-6.1", cmdline="nopti", meltdown="Vulnerable"), demand_of("user_kernel,no_cross_thread"), None
    )
    assert [gap.causes for gap in exposed.assessment.lacking] == [["nopti"]]


def test_smt_off_and_cheaper_forms_follow_what_is_protected():
    advice = advise_on(SKYLAKE, demand_of("cross_thread,user_kernel"), None)
    assert advice.parameters[0] == "nosmt" and [variant.mitigation for variant in advice.variants] == ["retbleed"]
