"""One colour for each config, and the inks that suit the user's style."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_hex, to_rgb, to_rgba

from spectrebench._model.workload_names import natural

GREY = "#8a8a8a"
# Okabe and Ito's colour-blind-safe set, then Paul Tol's muted and light ones.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#7766DD", "#999933", "#BB3366"),
    *("#338844", "#DDCC77", "#44AA99", "#AA4499", "#EE8866", "#996633", "#BBCC33", "#FFAABB"),
)
_CLEAREST = 5
_USUAL = {"unpatched": GREY, "patched": "#D55E00"}


def colours(configs: Iterable[object], baseline: str | None, order: Sequence[str] = ()) -> dict[str, str]:
    """Each config's colour: the baseline's, those in `order`, and then the rest by name.

    It follows from the config's name, so it is the same in every chart, unless another config here holds it.
    """
    ranks = {name: rank for rank, name in enumerate(order)}
    names = sorted(
        set(map(str, configs)), key=lambda name: (name != baseline, ranks.get(name, len(ranks)), natural(name))
    )
    found = {name: _USUAL[name] for name in names if name in _USUAL}
    for name in (name for name in sorted(names) if name not in found):
        first, taken = zlib.crc32(name.encode()) % _CLEAREST, list(found.values())
        free = min((*PALETTE[first:_CLEAREST], *PALETTE), key=taken.count)
        found[name] = GREY if name == baseline and GREY not in taken else free
    return {name: found[name] for name in names}


def brightness(colour: str) -> float:
    return float(np.dot(to_rgb(colour), (0.3, 0.59, 0.11)))


def ink() -> str:
    return to_hex(rcParams["text.color"])


def paper() -> str:
    backgrounds = (rcParams["axes.facecolor"], rcParams["figure.facecolor"], "white")
    return next(to_hex(colour) for colour in backgrounds if to_rgba(colour)[3])


def faint() -> str:
    red, green, blue = 0.87 * np.array(to_rgb(paper())) + 0.13 * np.array(to_rgb(ink()))
    return to_hex((red, green, blue))


def warning() -> str:
    return "#9a3b00" if brightness(paper()) > 0.5 else "#ffb380"
