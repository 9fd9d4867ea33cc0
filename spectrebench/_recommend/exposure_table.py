"""The table with a row for each flaw of a host, which `recommend` and `inventory` share."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from spectrebench._recommend import exposure_words
from spectrebench._recommend.gaps import Assessment, Gap
from spectrebench._recommend.protection.flaws import FLAWS
from spectrebench._system.catalogue import Vector


class Status(StrEnum):
    """From the worst to the best."""

    LACKING = "lacking"
    UNKNOWN = "unknown"
    PROTECTED = "protected"
    #: The CPU does not have the flaw, or the flaw crosses no vector that is protected.
    NOT_NEEDED = "not_needed"


class Row(NamedTuple):
    host: str | None
    cpu: str | None
    kernel: str | None
    flaw: str
    #: The protected vectors of which the status speaks.
    vectors: str
    status: str
    remedy: str


def frame(rows: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(Row._fields))


def listed(vectors: Iterable[Vector]) -> str:
    return ",".join(vector for vector in Vector if vector in set(vectors))


def rows_of(assessment: Assessment, host: str | None) -> list[Row]:
    """The worst come first."""
    state, gaps = assessment.protection.state, (*assessment.lacking, *assessment.unknown)
    flaws = dict.fromkeys(
        [*assessment.protection.modes, *state.vulnerabilities, *(gap.exposure.subject for gap in gaps)]
    )
    rows = [Row(host, state.cpu.model, state.kernel, flaw, *_finding(flaw, assessment)) for flaw in flaws]
    return sorted(rows, key=lambda row: list(Status).index(Status(row.status)))


def _finding(flaw: str, assessment: Assessment) -> tuple[str, str, str]:
    """A row's vectors, status and remedy."""
    for status, gaps in ((Status.LACKING, assessment.lacking), (Status.UNKNOWN, assessment.unknown)):
        if own := [gap for gap in gaps if gap.exposure.subject == flaw]:
            return _of_gaps(own, status, assessment)
    protection, protect = assessment.protection, assessment.demand.vectors
    if flaw in protection.modes:
        covered = frozenset() if protection.is_in(flaw, "immune") else FLAWS[flaw].vectors & protect
        return listed(covered), (Status.PROTECTED if covered else Status.NOT_NEEDED).value, ""
    if not protect or protection.state.vulnerabilities[flaw].status == "not_affected":
        return "", Status.NOT_NEEDED.value, ""
    # Off x86, nothing says which vectors a mitigation covers.
    architecture = [gap for gap in assessment.unknown if gap.exposure.subject == "architecture"]
    return _of_gaps(architecture, Status.UNKNOWN, assessment)


def _of_gaps(gaps: list[Gap], status: Status, assessment: Assessment) -> tuple[str, str, str]:
    vectors = [vector for gap in gaps for vector in gap.exposure.vectors]
    return listed(vectors), status.value, " ".join(exposure_words.by_remedy(gaps, assessment))
