"""A location that resists any minority of wrong values."""

import heapq

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.limits import checkpoint
from cbic_analysis.validation import FRACTION, check_parameters, finite

_TIE = 1e-12


def sparse_location(values: ArrayLike, beta: float = 0.8) -> float:
    """The mean of the locations with the least sum of |value - location| ** beta.

    Raises:
        ValueError: There are no values, one is not finite, or `beta` is not in (0, 1).
    """
    check_parameters("sparse_location", beta=(beta, [FRACTION]))
    checked = finite("values", values)
    if checked.ndim != 1 or not checked.size:
        raise ValueError(
            f"values must be one list, not empty, but has the shape {checked.shape}"
        )
    distinct, counts = np.unique(checked, return_counts=True)
    sums: dict[int, float] = {}

    def sum_at(place: int, over: slice = slice(None)) -> float:
        return float((counts[over] * np.abs(distinct[over] - distinct[place]) ** beta).sum())

    def bounded(first: int, last: int) -> tuple[float, int, int]:
        """Between two values, the terms of those outside are concave: least at an end."""
        inner = slice(first + 1, last)
        return min(sums[end] - sum_at(end, inner) for end in (first, last)), first, last

    # Every minimum is at a value, so halve the runs of values that could still hold one.
    sums.update((end, sum_at(end)) for end in (0, len(distinct) - 1))
    least, runs = min(sums.values()), [bounded(0, len(distinct) - 1)]
    while runs and runs[0][0] <= least * (1 + _TIE):
        checkpoint()
        _, first, last = heapq.heappop(runs)
        if last - first > 1:
            middle = (first + last) // 2
            sums[middle] = sum_at(middle)
            least = min(least, sums[middle])
            heapq.heappush(runs, bounded(first, middle))
            heapq.heappush(runs, bounded(middle, last))
    return float(
        np.mean([distinct[k] for k, total in sums.items() if total <= least * (1 + _TIE)])
    )
