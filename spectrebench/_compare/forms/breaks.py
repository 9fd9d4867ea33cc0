"""Where a line may break within a name on a page. By itself a browser breaks at every hyphen, or else anywhere."""

import re

from markupsafe import Markup, escape

#: The most characters that surely fit a phone's line, or a column on paper.
_LONGEST_WHOLE = 26
_AFTER_A_JOINT = re.compile(r"(?<=[-+_/=,])(?=\w)")


def whole(text: str) -> Markup:
    """Text in which a name such as e5-2620-v4 stays in one piece, unless it is too long for that."""

    def word(name: str) -> Markup:
        if len(name) > _LONGEST_WHOLE:
            return jointed(name)
        return Markup('<span class="whole">{}</span>').format(name) if re.search(r"\w[-+/]\w", name) else escape(name)

    return Markup(" ").join(map(word, text.split(" ")))


def jointed(text: str) -> Markup:
    """Text for a narrow cell, in which a name may break after a mark such as _ or +."""

    def piece(part: str) -> Markup:
        is_long = max(map(len, part.split(" "))) > _LONGEST_WHOLE
        return Markup('<span class="long">{}</span>').format(part) if is_long else escape(part)

    return Markup("<wbr>").join(map(piece, _AFTER_A_JOINT.split(text)))
