"""Which words of the command line caused a lack."""

from spectrebench._recommend.protection.exposure import Exposure
from spectrebench._recommend.protection.flaws import FLAWS, Remedy
from spectrebench._recommend.protection.machine import Protection, matches
from spectrebench._recommend.protection.parameters import RULES
from spectrebench._system.catalogue import CATALOGUE, FIRST_WITH_VECTORS, Vector

#: What turns a file's mitigation off on arm64, POWER and s390 (kernel-parameters.txt, Linux 7.3).
_OFF_ELSEWHERE = {
    "meltdown": "kpti=(0|off)|nopti|no_rfi_flush",
    "l1tf": "nopti|no_rfi_flush",
    "spectre_v1": "nospectre_v1",
    "spectre_v2": "nospectre_v2|nospectre_bhb|nobp=0",
    "spec_store_bypass": "ssbd=force-off|no_stf_barrier|nospec_store_bypass_disable|spec_store_bypass_disable=off",
}
_EVERYTHING_OFF = "mitigations=off(,.*)?"


def causes(exposure: Exposure, protection: Protection) -> list[str]:
    """The words to take off the command line. Of `mitigations=auto,...` it names only the parts at fault."""
    name, words = exposure.rests_on or exposure.subject, protection.words or ()
    if not protection.modes:
        patterns = [_OFF_ELSEWHERE.get(name, "(?!)")]
    else:
        rules = [rule for rule in RULES if rule.flaw == name and protection.is_in(name, rule.mode)]
        patterns = [rule.pattern for rule in rules if rule.condition(protection)]
    if exposure.remedy is not Remedy.SETTING:
        is_also_off = exposure.remedy is Remedy.MICROCODE
        return [word for word in words if is_also_off and any(matches(pattern, word) for pattern in patterns)]
    found = [word for word in words if any(matches(pattern, word) for pattern in (_EVERYTHING_OFF, *patterns))]
    has_vector_controls = protection.modes and not (found and protection.is_older_than(FIRST_WITH_VECTORS))
    return found + (_vector_controls(name, exposure, protection) if has_vector_controls else [])


def _vector_controls(flaw: str, exposure: Exposure, protection: Protection) -> list[str]:
    words = protection.words or ()
    parts = {part for word in words if matches("mitigations=(?!off).*", word) for part in word.split(",")}
    turned_off = {vector for vector in Vector if f"no_{vector}" in parts}
    mitigation = FLAWS[flaw].mitigation
    vectors = CATALOGUE[mitigation].vectors if mitigation else frozenset()
    boundaries = vectors - {Vector.CROSS_THREAD}
    # A mitigation goes off with the last of its vectors. TSA and BHI also have a weaker mode for fewer vectors.
    at_fault = boundaries if boundaries <= turned_off else set()
    if flaw in ("tsa", "bhi", "spec_rstack_overflow"):
        at_fault = boundaries & turned_off & exposure.vectors
    at_fault = at_fault & exposure.vectors or at_fault
    # Until a fix in 7.3, BHI's mitigation goes wholly with guest_host, also for programs (bhi_select_mitigation).
    if flaw == "bhi" and protection.is_in("bhi", "off"):
        at_fault = {*at_fault, *(turned_off & {Vector.GUEST_HOST})}
    if flaw == "stibp":
        at_fault = {*at_fault, *(turned_off & {Vector.CROSS_THREAD})}
    return [f"no_{vector}" for vector in Vector if vector in at_fault]
