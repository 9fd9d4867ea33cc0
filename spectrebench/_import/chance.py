"""Whether figures that are equal show a copy, or may be equal by chance, as those of a coarse timer often are."""

import re
from collections.abc import Sequence

#: Equal values with fewer digits than this, in all, may be chance.
TELLING_DIGITS = 12
#: Fewer are enough where more than the figures agrees, such as their place in a file.
TELLING_DIGITS_IN_PLACE = 8
_MOST_LOOKED_AT = 48
_TEXT_LOOKED_AT = 2**16
_FRACTION = re.compile(rb"\d+\.\d+")


def are_telling(numbers: Sequence[float | None], at_least: int = TELLING_DIGITS) -> bool:
    """Whether another file could hardly hold these values by chance."""
    distinct = {abs(number) for number in numbers[:_MOST_LOOKED_AT] if number is not None and number == number}
    digits = sum(len(f"{number:.8e}".partition("e")[0].replace(".", "").rstrip("0")) for number in distinct)
    return digits >= at_least or len(numbers) > _MOST_LOOKED_AT


def is_telling(data: bytes, values: Sequence[float]) -> bool:
    """The same for a whole file. Its text also shows digits that a value does not, such as the zeros of 0.2000."""
    fractions = set(_FRACTION.findall(data[:_TEXT_LOOKED_AT]))
    digits = [len(fraction.replace(b".", b"").lstrip(b"0")) for fraction in fractions]
    return sum(count for count in digits if count > 2) >= TELLING_DIGITS or are_telling(values)
