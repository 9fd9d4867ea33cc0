"""What only the user can settle about a table. Each answer is tried on the table before it is offered."""

from collections.abc import Callable
from dataclasses import replace

from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content
from spectrebench._model.errors import FormatError, InputError, Option, Part, UnknownDirectionError

_Reader = Callable[[TableOptions], Content]


class QuestionError(FormatError):
    """A table leaves something open. Each of `answers` is a `column` or a `configs` that would settle it."""

    def __init__(self, cause: str, answers: list[Option]) -> None:
        choices: list[Part] = [part for answer in answers for part in (" or ", answer)]
        advice: list[Part] = [". Pass ", *choices[1:], "."] if answers else [". Correct that in the file."]
        super().__init__(cause, *advice)
        self.cause, self.answers = cause, answers


def read_or_ask(read: _Reader, options: TableOptions) -> Content:
    """The table's content. A question keeps only the answers that work, and that lose no row which another keeps."""
    try:
        return read(options)
    except QuestionError as question:
        outcomes = [(answer, _rows_read(read, _with(options, answer), question)) for answer in question.answers]
        most = max((rows or 0 for _, rows in outcomes), default=0)
        raise QuestionError(
            question.cause, [answer for answer, rows in outcomes if rows in (None, most or None)]
        ) from None


def _with(options: TableOptions, answer: Option) -> TableOptions:
    if isinstance(answer.value, list):
        return replace(options, configs=tuple(answer.value))
    heading, _, role = str(answer.value).rpartition("=")
    return replace(options, columns={**options.columns, heading: role})


def _rows_read(read: _Reader, options: TableOptions, question: QuestionError) -> int | None:
    """How many rows give a value. None where a further question comes first."""
    try:
        return len(set(read(options).places))
    except UnknownDirectionError:
        return None
    except QuestionError as further:
        return None if further.cause != question.cause else 0
    except (FormatError, InputError) as error:
        return None if any(isinstance(part, Option) for part in error.args) else 0
