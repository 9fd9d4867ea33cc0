"""The names that a user gives configs and tests for showing, and their order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.findings import Findings
from spectrebench._compare.forms.renaming import renamed
from spectrebench._compare.judging.levels import Levels
from spectrebench._compare.judging.results import Analysis, Row
from spectrebench._model.errors import InputError
from spectrebench._model.words import as_list, listing

#: Each name with its text, as a dictionary or as `NAME=TEXT`.
Given = Mapping[str, str] | str | Iterable[str] | None
_Records = TypeVar("_Records", Analysis, Findings, Levels)
_CONFIG_FIELDS = (
    "config",
    "configs",
    "config_names",
    "baseline",
    "measured_under",
    "lacking_under",
    "earlier",
    "later",
)
#: The fields of results that name tests.
TEST_FIELDS = ("workload", "workloads", "left_out", "label", "steps")


@dataclass(frozen=True)
class Labels:
    configs: dict[str, str] = field(default_factory=dict)
    tests: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Given, analysis: Analysis) -> "Labels":
        if not given:
            return cls()
        configs, tests = list(analysis.configs), list(dict.fromkeys(row.series.workload for row in analysis.rows))
        pairs = dict(given if isinstance(given, Mapping) else (_split(one, configs + tests) for one in as_list(given)))
        if unknown := [name for name in pairs if name not in configs + tests]:
            raise InputError(
                f"There is no config or test {listing(unknown)} to label. The configs are {listing(configs, 20)}, "
                f"and the tests are {listing(tests, 20)}."
            )
        for names in (configs, tests):
            texts = [str(pairs.get(name, name)).strip() for name in names]
            if wrong := [text for text in texts if not text or texts.count(text) > 1]:
                raise InputError(f"The label {wrong[0]!r} is empty, or would name two things. Give each its own.")
        return cls(*({name: str(pairs[name]).strip() for name in pairs if name in names} for names in (configs, tests)))

    def on(self, records: _Records) -> _Records:
        """A copy to show. What has a label comes first, in the order of the labels."""
        if not (self.configs or self.tests):
            return records
        shown = renamed(records.finished() if isinstance(records, Findings) else records, self._text)
        self._put_in_order(shown)
        return shown  # type: ignore[return-value]

    def _text(self, field: str, text: str) -> str:
        if field in _CONFIG_FIELDS:
            return self.configs.get(text, text)
        if field in TEST_FIELDS:
            name = next((name for name in self.tests if text == name or text.startswith(f"{name} (")), None)
            return text if name is None else self.tests[name] + text.removeprefix(name)
        return text

    def _put_in_order(self, shown: Analysis | Findings | Levels) -> None:
        configs, tests = list(self.configs.values()), list(self.tests.values())

        def of_row(row: Row) -> tuple[int, int]:
            return _rank(row.config, configs), _rank(row.series.workload, tests)

        def of_line(line: WorkResult) -> tuple[int, int]:
            return _rank(line.config, configs), of_row(line.rows[0])[1] if len(line.rows) == 1 else len(tests)

        if isinstance(shown, Findings):
            self._put_in_order(shown.analysis)
            shown.answer.lines.sort(key=lambda line: (not line.work.is_application, of_line(line)))
            shown.sides.meanings.sort(key=lambda meaning: _rank(meaning.config, configs))
        elif isinstance(shown, Levels):
            shown.workloads.sort(key=lambda name: _rank(name, tests))
        else:
            places = {group: position for position, group in enumerate(shown.groups)}
            shown.rows.sort(key=lambda row: (places[row.group], of_row(row)))
            shown.summaries.sort(key=lambda summary: (places[summary.group], _rank(summary.config, configs)))
            for name in sorted(shown.configs, key=lambda name: _rank(name, configs)):
                shown.configs[name] = shown.configs.pop(name)


def _rank(name: str | None, order: list[str]) -> int:
    return order.index(name) if name in order else len(order)


def _split(text: str, names: list[str]) -> tuple[str, str]:
    """A name can hold an = itself, as `idle=poll` does."""
    if "=" not in text:
        raise InputError(f"The label {text!r} has no =. Write it as NAME=TEXT.")
    name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
    return name, text[len(name) + 1 :]
