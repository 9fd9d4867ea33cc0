"""What a test can find, and what it rests on. Public frames hold these as plain strings."""

from enum import StrEnum

#: What stands among the factors for all of them together, and for the part of that which no single one explains.
TOTAL, UNEXPLAINED = "total", "unexplained"
#: The level of the intervals in a chart of values, which has no comparison to take it from.
CONFIDENCE = 0.95


class Basis(StrEnum):
    """The unit of evidence, from the strongest to the weakest."""

    HOSTS = "hosts"
    BLOCKS = "blocks"
    BOOTS = "boots"
    REPEATS = "repeats"
    SINGLE = "single"

    @property
    def is_firm(self) -> bool:
        """Whether it allows for the variation from boot to boot."""
        return self not in (Basis.REPEATS, Basis.SINGLE)


class Verdict(StrEnum):
    """What a comparison shows. `LOOKS_` verdicts are provisional, as when they rest on repeats alone."""

    SLOWER = "slower"
    FASTER = "faster"
    EQUIVALENT = "equivalent"
    LOOKS_SLOWER = "looks slower"
    LOOKS_FASTER = "looks faster"
    LOOKS_EQUIVALENT = "looks equivalent"
    INCONCLUSIVE = "inconclusive"
    UNTESTED = "untested"

    @property
    def is_decided(self) -> bool:
        return self in (Verdict.SLOWER, Verdict.FASTER, Verdict.EQUIVALENT)

    @property
    def is_change(self) -> bool:
        return self.is_loss or self in (Verdict.FASTER, Verdict.LOOKS_FASTER)

    @property
    def is_loss(self) -> bool:
        return self in (Verdict.SLOWER, Verdict.LOOKS_SLOWER)

    @property
    def is_equivalent(self) -> bool:
        return self in (Verdict.EQUIVALENT, Verdict.LOOKS_EQUIVALENT)

    @property
    def sign(self) -> int:
        """-1 for a loss, 1 for a gain, and 0 where no change was shown."""
        return -1 if self.is_loss else int(self.is_change)

    def provisional(self) -> "Verdict":
        """The same finding, where it is not firm."""
        forms = {
            Verdict.SLOWER: Verdict.LOOKS_SLOWER,
            Verdict.FASTER: Verdict.LOOKS_FASTER,
            Verdict.EQUIVALENT: Verdict.LOOKS_EQUIVALENT,
        }
        return forms.get(self, self)

    def opposite(self) -> "Verdict":
        """The same finding with the sides swapped."""
        losses = {Verdict.SLOWER: Verdict.FASTER, Verdict.LOOKS_SLOWER: Verdict.LOOKS_FASTER}
        gains = {gain: loss for loss, gain in losses.items()}
        return (losses | gains).get(self, self)


class Reason(StrEnum):
    """Why a result has no test, or less of a verdict than its figures suggest."""

    ONE_VALUE = "a side has only one value"
    NO_SPREAD = "the values do not vary, so their noise is unknown"
    NOT_POSITIVE = "a value is zero, negative or infinite, so there is no ratio"
    TOO_FAR_APART = "the sides are too far apart for a ratio, so check their units"
    ALL_MISSING = "every value on a side is missing or failed"
    NO_WHOLE_BOOT = "no boot holds every workload"
    UNLIKE = "the sides measured different things"
    MOSTLY_FAILED = "half or more of a side's repeats failed, and the rest may be the lucky ones"
    FIXED_RATE = "it ran at a fixed rate, so only its latency can show a cost"
    OTHER_SETTING = "the sides differ in more than the mitigations"
    KEXEC = "kexec left a mitigation on, or may have"
    TWO_BOOTS = "two boots a side of a single test cannot tell a change from boots that fall into two speeds"
    LONG_BOOTS = "its nights lie in too few boots to allow for the luck of a boot"
    MANY_TESTS = "the interval excludes no change, but with this many tests one could do so by chance"
    NO_CLEAR_TOTAL = "the total is not distinguishable from no cost"
    NO_CLEAR_SHARE = "its share is too uncertain to mean anything"
