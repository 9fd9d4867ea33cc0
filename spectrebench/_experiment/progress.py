"""A progress bar with the time left. It redraws only between jobs, so it costs a job nothing."""

import sys
import threading
from typing import Never

from tqdm import tqdm

from spectrebench._display import printable


class Progress:
    """`show` is True, False, or None for "only in a terminal or a notebook"."""

    def __init__(self, show: bool | None) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._speaks = watched if show is None else show
        self._draws = self._speaks and watched
        self._bar: tqdm[Never] | None = None
        self._expected = 0.0
        self._said: set[str] = set()
        self._lock = threading.Lock()  # a fleet's hosts share one bar

    def say(self, message: str) -> None:
        if self._speaks:
            tqdm.write(printable(message), file=sys.stderr)

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def expect(self, seconds: float) -> None:
        """Add work to the bar, in estimated seconds."""
        self._expected += seconds

    def begin(self, label: str) -> None:
        with self._lock:
            if self._bar is None and self._draws:
                layout = "{percentage:3.0f}%|{bar:24}| {elapsed} gone, {remaining} left  {desc}"
                self._bar = tqdm(total=self._expected, bar_format=layout, smoothing=0, leave=False, miniters=0)
        if self._bar is not None:
            self._bar.set_description_str(printable(label))

    def advance(self, seconds: float) -> None:
        if self._bar is not None:
            self._bar.update(min(seconds, self._expected - self._bar.n))

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
