"""A hash of each row as it is written. It depends on no guess about what the columns mean."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from spectrebench._formats.tables.blocks import Block
from spectrebench._model.arrays import Hashes


def row_fingerprints(blocks: list[Block]) -> "pd.Series[Any]":
    """By line number. An empty cell adds nothing, so a new column leaves the old rows as they were."""
    found: list[pd.Series[Any]] = []
    for block in blocks:
        lines = block.columns[0].cells.index
        hashes = np.zeros(len(lines), np.uint64)
        for column in block.columns:
            heading = pd.util.hash_array(np.array([column.title], object))
            hashes += pd.util.hash_array(_cell_hashes(column.cells) + heading) * column.cells.notna().to_numpy()
        found.append(pd.Series(hashes, lines))
    whole: pd.Series[Any] = pd.concat(found)
    return whole


def _cell_hashes(cells: "pd.Series[Any]") -> Hashes:
    """A number has one hash, whether it is still text or not. That changes as a file grows long."""
    if cells.dtype.kind in "iuf":
        return pd.util.hash_array(cells.to_numpy(float))
    codes, distinct = pd.factorize(cells)
    texts = np.array([*map(str, distinct.tolist()), ""], object)
    numbers = np.array(list(map(_number, texts)))
    hashes = np.where(np.isnan(numbers), pd.util.hash_array(texts, categorize=False), pd.util.hash_array(numbers))
    return np.asarray(hashes[codes])


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return np.nan
