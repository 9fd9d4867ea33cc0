"""The plain records of a view. They hold only figures and texts that may be shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from spectrebench._model.verdicts import Basis
from spectrebench._model.words import joined
from spectrebench._stats.inference import Finding


@dataclass(frozen=True)
class Place:
    """A host and drive, or whatever else the user groups by."""

    #: Each column with its text. The text is empty where the measurements have none.
    parts: tuple[tuple[str, str], ...] = ()
    #: Further names by which a chart's `device` may choose it. They are never shown.
    aliases: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def __str__(self) -> str:
        return joined(*(text for _, text in self.parts))

    def part(self, column: str) -> str:
        return dict(self.parts).get(column, "")

    def without(self, *columns: str) -> "Place":
        return replace(self, parts=tuple(part for part in self.parts if part[0] not in columns))

    def is_called(self, name: str) -> bool:
        return name in {str(self), self.part("host"), self.part("device"), *self.aliases} - {""}


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownRow:
    """One line of any table or chart of changes: a test, a mean, or a factor's effect on either."""

    place: Place
    #: Empty for a factor's effect, and for a screening's total.
    config: str
    #: Its short name, such as `randread-4k-q32t1` or `geometric mean`, and the same as a reader would say it.
    name: str
    title: str
    finding: Finding
    #: Why it has no verdict or no firm one.
    reason: str = ""
    #: How many tests it is the mean of. 0 for a single test.
    mean_of: int = 0
    #: What a mean is taken over, such as `cdm6`.
    suite: str = ""
    #: A test's name in the store, by which a chart's arguments choose it.
    workload: str = ""
    metric: str = ""
    unit: str = ""
    #: The baseline's value and the config's, in base units.
    values: tuple[float, float] = (math.nan, math.nan)
    is_primary: bool = True
    is_control: bool = False
    is_time: bool = False
    #: Synthetic or application.
    kind: str = ""
    #: A test's kind of work, such as `PostgreSQL queries`.
    work: str = ""
    entry_rate: float = math.nan
    #: What limits a fio test under the baseline and under the config: `CPU`, `drive` or `not clear`.
    limits: tuple[str, ...] = ()
    #: Empty where it pools several.
    host: str = ""
    emulated: bool = False
    origin: str = ""
    publisher: str = ""
    factor: str = ""
    #: The factor's share of the total cost, with its interval.
    share: tuple[float, float, float] = (math.nan, math.nan, math.nan)

    @property
    def basis(self) -> Basis:
        return self.finding.basis

    @property
    def has_ratio(self) -> bool:
        return not math.isnan(self.finding.ratio)


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownValue:
    """One config's own value of a test, or of a geometric mean, in base units."""

    place: Place
    config: str
    name: str
    title: str
    workload: str
    value: float
    ci_low: float
    ci_high: float
    basis: Basis
    metric: str
    unit: str
    higher_is_better: bool
    #: Whether a comparison would give it a ratio to the baseline's.
    is_comparable: bool
    emulated: bool
    origin: str
    publisher: str


@dataclass(frozen=True)
class ShownValues:
    """What a chart of values shows. The tests are in the order in which to draw them."""

    values: list[ShownValue]
    metrics: list[str]
    baseline: str | None


@dataclass(frozen=True, kw_only=True)
class ShownBoots:
    """Every value of one test: for each config, those of each boot or block."""

    title: str
    repeats: Mapping[str, list[list[float]]]
    baseline: str | None
    metric: str
    unit: str
    higher_is_better: bool
    #: What its lists are: `boot` or `block`. Empty where the boots are not known.
    sample: str
    marks: list[str]


@dataclass(frozen=True, kw_only=True)
class SweepPoint:
    """One config at one queue depth and count of threads."""

    #: What its tests share, such as `randread-4k`, and the same as a reader would say it.
    pattern: str
    title: str
    depth: int
    threads: int
    #: By metric.
    values: Mapping[str, ShownValue]

    @property
    def any_value(self) -> ShownValue:
        return next(iter(self.values.values()))


@dataclass(frozen=True)
class ShownSweep:
    """The storage tests whose pattern was measured at several queue depths."""

    points: list[SweepPoint]
    baseline: str | None


@dataclass(frozen=True, kw_only=True)
class ShownTails:
    """One test's latency by percentile."""

    title: str
    #: For each config and direction, each percentile with its latency.
    lines: Mapping[tuple[str, str], Mapping[float, ShownValue]]
    baseline: str | None
    #: Whether the system call that submits is left out.
    is_of_completion: bool
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ShownSpeeds:
    """One test's throughput through each repeat."""

    title: str
    #: For each config, each repeat's seconds and its bytes for each second, in the order of measuring.
    repeats: Mapping[str, Sequence[tuple[list[float], list[float]]]]
    means: list[ShownValue]
    baseline: str | None
    notes: list[str]


@dataclass(frozen=True)
class ShownDrive:
    """What a report shows of one drive. Each part is empty where the measurements do not hold it."""

    speeds_by_depth: ShownSweep
    latencies_by_depth: ShownSweep
    tails: ShownTails | None
    speeds: ShownSpeeds | None


@dataclass(frozen=True)
class ShownDifference:
    """One thing in the mitigation state that differs between a config and the baseline."""

    place: Place
    config: str
    name: str
    in_baseline: str
    in_config: str


@dataclass(frozen=True)
class ShownMachine:
    """A host as one config found it. A text is empty where it was not recorded."""

    host: str
    config: str
    cpu: str
    kernel: str
    is_virtual: bool
    #: All that was recorded, by name.
    facts: Mapping[str, str]


@dataclass(frozen=True)
class ShownDetectable:
    """The smallest loss that an inconclusive mean would show: now, and with more boots."""

    row: ShownRow
    now: float
    with_more: Mapping[int, float]


@dataclass(frozen=True)
class Step:
    """What to do next. Its text is empty where there is no advice."""

    text: str = ""
    #: One that can be pasted into a shell, and the same for a notebook.
    command: str = ""
    python: str = ""

    def __str__(self) -> str:
        return f"{self.text} `{self.command}`" if self.command else self.text


@dataclass(frozen=True, kw_only=True)
class ShownBrief:
    """The answer for a reader from outside the field, who may read nothing else. A part is empty where none applies."""

    headline: str
    #: What the mitigations are, and what is compared.
    subject: str
    certainty: str
    action: str
    #: The answer's other remarks.
    remarks: list[str]
    #: The answer's next step, which names no path of this machine.
    step: Step


@dataclass(frozen=True, kw_only=True)
class ShownAnswer:
    #: What must be known before any figure is believed.
    alarms: list[str]
    headline: str
    #: What each kind of work loses, and what to say below that table.
    rows: list[ShownRow]
    table_note: str
    #: What each config in the table stands for.
    key: Mapping[str, str]
    #: What it rests on, what a mean hides, and which mitigation is responsible.
    remarks: list[str]
    step: Step

    @property
    def key_lines(self) -> list[str]:
        return [f"{config}: {meaning}" for config, meaning in self.key.items()]


@dataclass(frozen=True, kw_only=True)
class View:
    """All that any form or chart shows of a comparison. Lists are in the order in which to show them."""

    baseline: str
    #: The baseline among them.
    configs: list[str]
    confidence: float
    margin: float
    is_redacted: bool
    #: Whether only the fit across configs is firm, so that a table for each config would only be noise.
    is_screening: bool
    answer: ShownAnswer
    brief: ShownBrief
    #: Those that are not among the answer's alarms.
    warnings: list[str]
    #: Every metric of every test.
    tests: list[ShownRow]
    #: The geometric mean of each suite, or of several that ran together.
    means: list[ShownRow]
    #: The means that a table of all tests ends with: each kind of work's where there are several, and that of all.
    overview_means: list[ShownRow]
    #: The same as `tests` and `means` for each host by itself, where a place pools several.
    host_tests: list[ShownRow]
    host_means: list[ShownRow]
    #: Each factor on against off, in each mean. In a screening, also in each test that it changes.
    effects: list[ShownRow]
    about_effects: str
    #: A paragraph for each mean.
    details: list[str]
    differences: list[ShownDifference]
    detectable: list[ShownDetectable]
    machines: list[ShownMachine]

    @property
    def primary_tests(self) -> list[ShownRow]:
        return [row for row in self.tests if row.is_primary]

    def tests_to_show(self, all_metrics: bool) -> list[ShownRow]:
        return self.tests if all_metrics else self.primary_tests
