"""The names that a user gives configs and tests for showing, and their order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from spectrebench._compare.judging.results import Analysis
from spectrebench._model.errors import InputError
from spectrebench._model.words import as_list, listing

#: Each name with its text, as a dictionary or as `NAME=TEXT`.
Given = Mapping[str, str] | str | Iterable[str] | None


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

    def test(self, name: str) -> str:
        """A test's label. Its variant, in brackets, stays as it is."""
        stored = self._labelled_test(name)
        return name if stored is None else self.tests[stored] + name.removeprefix(stored)

    def rank_of_config(self, name: str) -> int:
        """What has a label comes first, in the order of the labels."""
        return _rank(name, list(self.configs))

    def rank_of_test(self, name: str) -> int:
        return _rank(self._labelled_test(name), list(self.tests))

    def _labelled_test(self, name: str) -> str | None:
        return next((stored for stored in self.tests if name == stored or name.startswith(f"{stored} (")), None)


def _rank(name: str | None, order: list[str]) -> int:
    return order.index(name) if name in order else len(order)


def _split(text: str, names: list[str]) -> tuple[str, str]:
    """A name can hold an = itself, as `idle=poll` does."""
    if "=" not in text:
        raise InputError(f"The label {text!r} has no =. Write it as NAME=TEXT.")
    name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
    return name, text[len(name) + 1 :]
