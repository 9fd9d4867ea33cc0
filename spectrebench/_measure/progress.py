"""Progress, with the time left. It is drawn only between measurements, so it costs them nothing."""

import html
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

from rich import progress as bars
from rich.console import Console

from spectrebench._model import notebook
from spectrebench._model.text_table import printable
from spectrebench._model.units import show_duration

_SECONDS_BETWEEN_LINES = 10
_MESSAGES_SHOWN = 4


class Progress:
    """A display of how far a run has come.

    `show` is True, False, or None for "only in a terminal or a notebook".

    A terminal or a notebook gets a bar, and a pipe a line now and then. Work is counted in guessed seconds,
    and the time left follows from how long the guesses have really taken so far. Preparing a suite can take far
    longer than measuring it, and has no guess, so it is timed apart.
    """

    def __init__(self, show: bool | None) -> None:
        in_terminal = bool(sys.stderr and sys.stderr.isatty())
        self._speaks = (in_terminal or notebook.is_running()) if show is None else show
        self._console = Console(file=sys.stderr, force_jupyter=False, markup=False, highlight=False, emoji=False)
        self._bar: bars.Progress | None = None
        if self._speaks and in_terminal:
            columns = (bars.BarColumn(24), bars.TextColumn("{task.description}", markup=False))
            self._bar = bars.Progress(
                *columns, console=self._console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._task = self._bar.add_task("")
        self._expected = self._done = 0.0
        self._began = self._last_line = time.monotonic()
        self._steps = self._hosts = 1
        self._preparations: dict[str, list[float]] = defaultdict(list)
        self._is_corrected = False
        self._in_notebook, self._display, self._messages = self._speaks and notebook.is_running(), None, list[str]()
        self._said: set[str] = set()
        self._lock = threading.Lock()  # a fleet's hosts share one display

    def say(self, message: str) -> None:
        if self._in_notebook:
            self._messages = [*self._messages[-_MESSAGES_SHOWN + 1 :], message]
            self._draw_in_notebook(self._status())
        elif self._speaks:
            self._console.print(printable(message), soft_wrap=True)

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def expect(self, seconds: float, steps: int = 1, hosts: int = 1) -> None:
        """All the work ahead. Each step prepares every suite once, and the hosts work at the same time."""
        self._expected, self._steps, self._hosts = seconds, steps, hosts

    @contextmanager
    def preparing(self, suite: str, is_repeated: bool = True) -> Iterator[None]:
        began = time.monotonic()
        yield
        with self._lock:
            seconds = (time.monotonic() - began) / self._hosts
            if is_repeated:
                self._preparations[suite].append(seconds)
            else:
                self._began += seconds

    def skip(self, seconds: float) -> None:
        """Count some work as done.

        This work was done before an interruption, so it says nothing about the pace.
        """
        with self._lock:
            self._expected = max(self._expected - seconds, self._done)

    def advance(self, seconds: float) -> None:
        with self._lock:
            self._done = min(self._done + seconds, self._expected)

    def end_step(self) -> None:
        """The first estimate was a guess. Once something has been measured, this corrects it."""
        if not self._is_corrected and 0 < self._done < self._expected:
            self._is_corrected = True
            self.say(f"At the pace of this first round: {self._status()}.")

    def _status(self) -> str:
        if not self._done:
            return "starting"
        share = self._done / self._expected
        preparations = self._preparations.values()
        working = max(time.monotonic() - self._began - sum(map(sum, preparations)), 0)
        still_to_prepare = sum(fmean(seconds) * (self._steps - len(seconds)) for seconds in preparations)
        return f"{share:.0%} done, about {show_duration(working * (1 - share) / share + still_to_prepare)} left"

    def begin(self, label: str) -> None:
        """Show that a piece of work starts."""
        with self._lock:
            text = printable(f"{self._status()}: {label}")
            if self._in_notebook:
                self._draw_in_notebook(text)
            elif self._bar is not None:
                self._bar.start()
                self._bar.update(self._task, total=self._expected, completed=self._done, description=text, refresh=True)
            elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
                self._last_line = time.monotonic()
                self.say(text)

    def _draw_in_notebook(self, status: str) -> None:
        share = f'value="{self._done / self._expected:.3f}"' if self._expected else ""
        bar = f"<progress {share}></progress> {html.escape(status)}" if status else ""
        messages = "".join(f"<div>{html.escape(message)}</div>" for message in self._messages)
        self._display = notebook.show(messages + bar, "\n".join([*self._messages, status]), self._display)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._display is not None:
            self._draw_in_notebook("")
        if self._bar is not None:
            self._bar.stop()
