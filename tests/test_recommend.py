"""Screening plans and recommendations, on stored states."""

import json
import tomllib

import numpy as np
import pandas as pd
from studies import study

import spectrebench as sb
from spectrebench._system.verification import unmet

SKYLAKE = """Architecture: x86_64
Vendor ID: GenuineIntel
Flags: fpu pcid
Vulnerability L1tf: Mitigation; PTE Inversion; VMX conditional cache flushes, SMT vulnerable
Vulnerability Mds: Mitigation; Clear CPU buffers; SMT vulnerable
Vulnerability Meltdown: Mitigation; PTI
Vulnerability Retbleed: Mitigation; IBRS
Vulnerability Spec store bypass: Mitigation; Speculative Store Bypass disabled via prctl
Vulnerability Spectre v1: Mitigation; usercopy/swapgs barriers and __user pointer sanitization
Vulnerability Spectre v2: Mitigation; IBRS; IBPB conditional; STIBP conditional; RSB filling; BHI Not affected
Vulnerability Srbds: Mitigation; Microcode
"""
EVERY_VECTOR = ["user_kernel", "user_user", "guest_host", "guest_guest"]


def decisions(protect, system=SKYLAKE, result=None):
    return sb.recommend(result, protect=protect, system=system).table.set_index("mitigation")["decision"]


def test_there_is_no_default_for_what_to_protect(cli):
    ended = cli("recommend")
    assert ended.code == 2 and all(case in ended.err for case in ("laptop", "database", "user_kernel"))


def test_what_goes_follows_the_vectors():
    assert set(decisions(EVERY_VECTOR)) == {"keep"}
    assert decisions("user_kernel")[["pti", "store_bypass"]].tolist() == ["keep", "drop"]
    assert "nopti" in sb.recommend(protect="guest_host", system=SKYLAKE).cmdline.split()


def test_an_unknown_mitigation_is_kept():
    assert decisions("none", SKYLAKE + "Vulnerability Novel leak: Mitigation; Something\n")["novel_leak"] == "keep"


def test_a_missing_protection_comes_first():
    found = sb.recommend(protect="user_kernel", system=SKYLAKE.replace("Mitigation; PTI", "Vulnerable"))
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
    assert "nopti" in found.cmdline and "srbds=off" not in found.cmdline
    assert found.gain[1] < 1.25 < found.gain[2]


def test_a_vector_setting_that_an_older_kernel_ignored_does_not_pass():
    assert unmet(["mitigations=auto,no_user_kernel"], {}, sb.probe(SKYLAKE))


def test_cheaper_variants_are_offered():
    assert "retbleed=stuff" in sb.write_plan("variants", system=SKYLAKE)


def test_every_sample_machine_gets_a_plan_and_a_recommendation_or_a_reason(samples):
    files = pd.read_csv(samples / "machines.csv")["sample"]
    answered = []
    for file in files:
        try:
            state = sb.probe(samples / file)
            assert tomllib.loads(sb.write_plan("screening", system=state))["configs"]
            assert sb.recommend(protect="none", system=state).cmdline
            answered.append(True)
        except sb.SpectrebenchError as error:
            assert any(reason in str(error) for reason in ("Windows", "No mitigation", "no vulnerabilities")), file
            answered.append(False)
    assert np.mean(answered) > 0.4
