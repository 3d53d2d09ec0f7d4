"""Ways to work on part of the rows at a time."""

from collections.abc import Iterator

import numpy as np

from cbic_analysis.limits import checkpoint
from cbic_analysis.validation import Labels


def batches(rows: int, width: int, values: int = 1 << 16) -> Iterator[slice]:
    """Slices of about `values` values, by default cache-sized, with a checkpoint at each."""
    step = max(values // width, 1)
    for first in range(0, rows, step):
        checkpoint()
        yield slice(first, first + step)


def at_most(count: int, rows: int, random: np.random.RandomState) -> Labels:
    """The indices of every row, or of a sample if there are more than `count`."""
    return np.arange(rows) if rows <= count else np.sort(random.permutation(rows)[:count])
