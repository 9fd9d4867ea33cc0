"""The configs in headings that each name a config and a test, such as `Read off, Read on, Write off, Write on`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.questions import QuestionError
from spectrebench._model.errors import Option


class _Halves(NamedTuple):
    """The distinct parts of some headings, each cut in two in the same way."""

    configs: list[str]
    tests: list[str]


def crossed_configs(stems: list[str], baseline: str | None) -> list[str]:
    """The configs, where something shows which part of a heading they are. Empty where each heading is a config."""
    stems = list(dict.fromkeys(stems))
    if any("\n" in stem for stem in stems):
        return _in_two_rows(stems, baseline)
    if str(baseline).casefold() in map(str.casefold, stems) or all(map(vocabulary.CONFIG_PHRASE.fullmatch, stems)):
        return []
    by_words = [halves for halves in _at_config_words(stems) if _are_crossed(halves, stems, at_least=0.75)]
    cuts = by_words or [halves for halves in _at_spaces(stems) if _are_crossed(halves, stems, at_least=1)]
    choices = list(dict.fromkeys(tuple(halves.configs) for halves in cuts))
    if len(choices) < 2:
        return list(*choices)
    return _evident(cuts, baseline) or _ask("either part of its headings", [*map(list, choices), stems])


def _in_two_rows(stems: list[str], baseline: str | None) -> list[str]:
    pairs = [stem.split("\n", 1) for stem in stems]
    if any(len(pair) != 2 for pair in pairs):
        return []
    upper, lower = _distinct(pairs)
    if min(len(upper), len(lower)) < 2:
        return upper if len(upper) > 1 else lower
    return _evident([_Halves(upper, lower), _Halves(lower, upper)], baseline) or _ask(
        "either of its two header rows", [upper, lower]
    )


def _distinct(pairs: list[list[str]]) -> _Halves:
    """Each side's names, in the first spelling that they have."""
    sides = ({name.casefold(): name for name in reversed(side)} for side in zip(*pairs, strict=True))
    return _Halves(*(sorted(side.values(), key=[name for pair in pairs for name in pair].index) for side in sides))


def _at_config_words(stems: list[str]) -> Iterator[_Halves]:
    """Cut out the first words for a config, and then the last."""
    phrases = [list(vocabulary.CONFIG_PHRASE.finditer(stem)) for stem in stems]
    for which in (0, -1) if all(phrases) else ():
        chosen = [found[which] for found in phrases]
        yield _distinct([[one[0], one.string[: one.start()] + one.string[one.end() :]] for one in chosen])


def _at_spaces(stems: list[str]) -> Iterator[_Halves]:
    """Cut after the first word, and then before the last. Either half may be the configs."""
    for pattern in ("(.+?)[ _](.+)", "(.+)[ _](.+)"):
        cuts = [re.fullmatch(pattern, stem) for stem in stems]
        if all(cuts):
            first, second = _distinct([list(cut.groups()) for cut in cuts if cut])
            yield from (_Halves(first, second), _Halves(second, first))


def _are_crossed(halves: _Halves, stems: list[str], at_least: float) -> bool:
    """Whether there is a heading for at least this share of all pairs of a config and a test."""
    configs, tests = map(len, halves)
    return min(configs, tests) > 1 and len(stems) >= at_least * configs * tests


def _evident(cuts: list[_Halves], baseline: str | None) -> list[str]:
    """The half that holds the baseline, or alone has words for configs, or stands beside what was measured."""

    def has_config_words(names: list[str]) -> bool:
        return any(map(vocabulary.CONFIG_NAME.search, names))

    def are_measures(names: list[str]) -> bool:
        return all(vocabulary.MEASURE.search(name) or vocabulary.measure_and_unit(name)[1] for name in names)

    evident = [cut for cut in cuts if str(baseline).casefold() in map(str.casefold, cut.configs)]
    evident += [cut for cut in cuts if has_config_words(cut.configs) and not has_config_words(cut.tests)]
    evident += [cut for cut in cuts if are_measures(cut.tests) and not are_measures(cut.configs)]
    return evident[0].configs if evident else []


def _ask(where: str, choices: list[list[str]]) -> list[str]:
    raise QuestionError(f"{where} could name the configs", [Option("configs", names) for names in choices])
