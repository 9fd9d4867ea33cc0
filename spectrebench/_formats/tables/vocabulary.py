"""What the words in a table's headings and first cells usually mean."""

import re
from functools import lru_cache

from spectrebench._model import units
from spectrebench._model.schema import SCHEMA

#: Headings of a column that says the opposite of the store's own.
LOWER_IS_BETTER = ("lower_is_better", "smaller_is_better", "less_is_better")
_ALIASES = {
    **dict.fromkeys(("configuration", "konfiguration"), "config"),
    **dict.fromkeys(("test", "benchmark", "test_name", "testname", "test_case", "bench"), "workload"),
    **dict.fromkeys(("result", "score", "wert", "ergebnis"), "value"),
    **dict.fromkeys(("units", "einheit", "measurement_unit"), "unit"),
    **dict.fromkeys(("bigger_is_better", "more_is_better", *LOWER_IS_BETTER), "higher_is_better"),
    **dict.fromkeys(("drive", "disk", "ssd", "laufwerk"), "device"),
    **dict.fromkeys(("hostname", "machine"), "host"),
}
_BRACKETED = re.compile(r"(.*?) ?[(\[\uff08]([^()\[\]]{1,20})[)\]\uff09]")
_TRAILING_UNIT = re.compile(r"(.*?)(?:[ _,]+|[ _]in[ _])([^\s_,]+)")


def _words(pattern: str) -> re.Pattern[str]:
    """Matches where one of these stands as a whole word."""
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\W*(?:{pattern})\W*", re.IGNORECASE)


_CHANGE = r"diff(erence|erenz)?|change|delta|ratio|speed-?up|slow-?down|loss|gain|overhead|impact|relative|percent|pct"
_DEVIATION = r"std|st\.?d?[ _.]?dev(iation)?|standard deviation|sd|stderr|sem|variance|spread|sigma"
_SPREAD = rf"{_DEVIATION}|cv|ci|min|max"
_AVERAGE = r"avg|average|(geo(metric)?|harmonic|arithmetic)?[ _-]?mean|median|mittel(wert)?|durchschnitt"
_RUN = r"run|rep|repeat|repetition|trial|try|pass|iter|iteration|sample|round|attempt|lauf"
_CONFIG = (
    r"on|off|before|after|pre|post|old|new|(un)?patched|(un)?mitigated|baseline|control|default|stock|enabled|disabled"
    r"|(no)?k?pti|(no)?retpoline|(no)?pcid|nosmt|vorher|nachher|vanilla"
    r"|(no)?spectre_\w+|(no)?spec_\w+|mitigations|retbleed|e?ibrs"
)

#: A column that is worked out from others.
DERIVED_COLUMN = re.compile(rf"{_words(f'{_CHANGE}|{_SPREAD}|vs|p[ _-]?value').pattern}|[%Δ±σ]", re.IGNORECASE)  # noqa: RUF001
AVERAGE = _words(_AVERAGE)
CHANGE, DEVIATION = _whole(_CHANGE), _words(_DEVIATION)
FILLER = _words(r"of|in|to|the|from|over|and|rel|abs|absolute|95|99")
#: A row that can only be worked out from others, whatever its numbers. `sum` or `diff` may be a test's name.
SUMMARY_ROW = _words(r"geo(metric)?[ _-]?mean|harmonic|overall|total|gesamt|summe|durchschnitt|mittelwert|average|avg")
#: A row that is worked out from others.
DERIVED_ROW = _whole(
    rf"(?:(?:{_CHANGE}|{_SPREAD}|{_AVERAGE}|total|sum|summe|overall|gesamt|Δ)\W*)+(?:(?:of|over|in) .*|all.*)?"
)
ROW_NUMBER = re.compile(r"#|no\.?|nr\.?|n°|id|idx|index|row|line|rank|unnamed: 0|", re.IGNORECASE)
REPEAT_COLUMN = _whole(rf"({_RUN})[ _]?(no|nr|number|id|#)?|seed")
#: One of several repeats, as a heading or a section's title. Its group is what is left of the name.
NUMBERED_REPEAT = re.compile(rf"(.*?)[\s_(,-]*(?<![^\W_])(?:{_RUN}|r|#)[ _#-]*\d+\)?", re.IGNORECASE)
NUMBERED_BOOT = _whole(r"(re)?boot[ _#-]*\d+")
COMMENT = _whole(r"comments?|notes?|remarks?|description|kommentar|bemerkung(en)?|anmerkung")
DATE = _whole(
    r"(run[ _]?|start[ _]?)?(date|date[ _]?time|time[ _]?stamp)|datum|ts|day|night|when|epoch|\w+ed_at|started"
    r"|\w+[ _](date[ _]?time|time[ _]?stamp)"
)
#: A history's dates, where it has no plainer ones. Elsewhere this may be the date of a drive or a BIOS.
OTHER_DATE = _whole(r"\w+[ _](date|day)")
#: What was under test. The first kind never names a test's parameter.
COMMIT = _whole(r"(git[ _]?)?(commit|sha1?|hash|rev|revision|changeset)([ _]?(id|hash|sha))?")
VERSION = _whole(r"(\w+[ _])?(version|build|release|tag)([ _]?(id|no|nr|number|#))?")
#: How many values an average is of.
COUNT = _whole(r"n|runs|samples|repeats|iterations|trials")
PARAMETER = _words(
    r"threads?|clients?|conn(ection)?s?|concurrency|jobs|numjobs|workers?|procs|processes|users|cores|v?cpus|size"
    r"|bs|blocksize|qd|iodepth|depth|scale|pool|batch|payload|pipeline|length|warehouses"
)
#: What was measured, as opposed to under which config.
MEASURE = _words(
    r"time|duration|elapsed|runtime|real|wall|zeit|dauer|latency|lat|p\d\d+|throughput|bandwidth|bw|speed|rate|tps|qps"
    r"|rps|ops|iops|fps|cycles|seconds|score|value|result|read|write"
)
CONFIG_COLUMN = _whole(r"mitigations?|setting|state|patch(ed)?|variant|condition")
#: Names that people give to configs.
CONFIG_NAME = _words(_CONFIG)
#: Several of those in a row, such as `pti off`.
CONFIG_PHRASE = re.compile(rf"{CONFIG_NAME.pattern}(?:[ _=+-]{CONFIG_NAME.pattern})*", re.IGNORECASE)
#: The same in a path, where a number can follow at once, and a word before it can turn it round.
CONFIG_IN_A_PATH = re.compile(
    rf"(?<![^\W_])(?:(?:no[nt]?|with(?:out)?)[ _-])?(?:{_CONFIG})(?:[ _=+-](?:{_CONFIG}))*(?![^\W\d_])", re.IGNORECASE
)
#: What marks a number in a path as that of a run or a boot.
RUN_IN_A_PATH = re.compile(
    rf"(?<![^\W_])(?:(?P<boot>(?:re)?boot)|{_RUN}|r)[ _#-]*(?P<number>\d+)(?![^\W_])|\((?P<copy>\d{{1,3}})\)",
    re.IGNORECASE,
)
#: A column that says whether a row's run worked.
OUTCOME = _whole(r"status|outcome|exit[ _]?(code|status)?|return[ _]?code|rc|ok|success|passed|failed|error[ _]?\w*")
_DIRECTION = re.compile(
    r"[\s,;:(\[-]*\b(?:(higher|more|bigger|larger|höher|mehr)|lower|less|fewer|smaller|shorter|niedriger|weniger)"
    r"(?: values?| numbers?| scores?)? ?(?:is|are|=|ist)? ?(?:better|besser)\b\.?",
    re.IGNORECASE,
)


def split_direction(text: str) -> tuple[str, bool | None]:
    """`Score (lower is better)` as a name, and whether higher is better."""
    said = {bool(found[1]) for found in _DIRECTION.finditer(text[:300])}
    if len(said) != 1:
        return text, None
    opening, name = _DIRECTION.search(text), _DIRECTION.sub("", text)
    if opening and re.search(r"[(\[]", opening[0]):  # it took its opening bracket along
        rest = text[opening.end() :]
        name = text[: opening.start()] + (rest.lstrip()[1:] if rest.lstrip()[:1] in ")]" else f" ({rest.lstrip(' ,;')}")
    return name.strip(), said.pop()


def split_unit(text: str) -> tuple[str, str]:
    """`Copy (s)` as a name and a unit. Brackets that hold no known unit are part of the name."""
    match = _BRACKETED.fullmatch(text) if len(text) < 300 else None
    return (match[1].strip(), match[2]) if match and units.is_unit(match[2]) else (text, "")


def measure_and_unit(heading: str) -> tuple[str, str]:
    """`split_unit`, for a heading that may also be like `latency_ms` or `MB/s`."""
    name, unit = split_unit(heading)
    if not unit and units.is_unit(heading):
        return units.metric_for(heading), heading
    match = None if unit or len(heading) > 300 else _TRAILING_UNIT.fullmatch(heading)
    return (match[1], match[2]) if match and units.is_unit(match[2]) else (name, unit)


def unit_at_the_end(name: str) -> str:
    """The unit in a name like `pipe ops/sec`. A single letter, `min` or `score` is more likely part of the name."""
    unit = measure_and_unit(name)[1]
    return unit if len(unit) > 1 and unit.lower() not in ("min", "score", "point", "points", "cycle", "hour") else ""


@lru_cache(maxsize=4096)
def standard_name(heading: str) -> str | None:
    """The column of the measurements table that a heading names, if any."""
    key = as_key(heading)
    return key if key in SCHEMA.names else _ALIASES.get(key)


def as_key(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", split_unit(heading)[0].lower())


def is_key_heading(cell: object) -> bool:
    """Whether a cell is a word that only a header would hold."""
    return isinstance(cell, str) and (standard_name(cell) in ("workload", "config") or cell.lower() == "name")


def names(name: str, text: str) -> bool:
    """Whether `name` stands in `text` as whole words."""
    return bool(_words(re.escape(name)).search(text))


def without(name: str, text: str) -> str:
    """`text` without the first `name` that stands in it as whole words."""
    return _words(re.escape(name)).sub("", text, count=1)
