"""The one way by which a text from the measurements reaches a reader."""

from collections.abc import Iterable, Sequence
from functools import cache

import pandas as pd

from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view.labels import Labels
from spectrebench._compare.view.records import Place
from spectrebench._compare.view.redaction import Redactor
from spectrebench._compare.view.titles import readable
from spectrebench._model.devices import model_of, short_names, shortened
from spectrebench._model.frames import factorize
from spectrebench._model.words import joined, listing

_NO_LABELS = Labels()


class Names:
    """Gives the text to show for a config, a test, a place or any other text.

    That is its label, with each drive named by its model and not its serial number, and redacted if that is asked.
    """

    def __init__(self, frame: pd.DataFrame, labels: Labels = _NO_LABELS, redact: bool = False) -> None:
        self.labels = labels
        self._redactor = Redactor(frame) if redact else None
        self._models = short_names(factorize(frame, "device")[1])
        # A large comparison asks for the same few texts many thousand times.
        self.text, self.test = cache(self._text), cache(self._test)

    @property
    def is_redacted(self) -> bool:
        return self._redactor is not None

    def _text(self, text: object) -> str:
        if text is None:
            return ""
        return self._redactor.text(str(text)) if self._redactor else shortened(str(text), self._models)

    def config(self, name: str) -> str:
        return self.text(self.labels.configs.get(name, name))

    def configs(self, names: Iterable[str]) -> str:
        return listing(map(self.config, names))

    def _test(self, label: str) -> str:
        labelled = self.labels.test(label)
        return self._redactor.test(labelled) if self._redactor else self.text(labelled)

    def tests(self, labels: Iterable[str], most: int = 4) -> str:
        return listing(map(self.test, labels), most)

    def title(self, label: str) -> str:
        """A test's name as a reader would say it."""
        return readable(self.test(label))

    def place(self, group: Group, by: Sequence[str]) -> Place:
        cells = dict(zip(by, group.key, strict=False))
        parts = tuple((column, self.text(cell)) for column, cell in cells.items())
        if self.is_redacted:
            return Place(parts)
        device = joined(cells.get("device"))
        return Place(parts, frozenset({group.label, device, device and model_of(device)}))

    def where(self, group: Group) -> str:
        """A group's name within a sentence."""
        return joined(*map(self.text, group.key))

    def error(self, message: str) -> str:
        return "its message is left out of a redacted report" if self.is_redacted else self.text(message)

    def boot_word(self, word: str) -> str:
        return self._redactor.boot_word(word) if self._redactor else word

    def cmdline(self, text: str) -> str:
        return self._redactor.cmdline(text) if self._redactor else text
