"""Lends arrays to the loops in C."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbic_analysis._cffi import ffi, lib
from cbic_analysis.limits import checkpoint

__all__ = ["ffi", "lib"]

Array = NDArray[Any]

_C_TYPES = {"d": "double[]", "f": "float[]", "I": "uint32_t[]", "i": "int32_t[]"}


def pointer(array: Array) -> Any:
    return ffi.from_buffer(_C_TYPES[array.dtype.char], array)


def cloud(columns: Array) -> Any:
    """Points with a row for each coordinate. The array must outlive the result."""
    dimensions, count = columns.shape
    return ffi.new("cbic_cloud *", (pointer(columns), count, count, dimensions))


def checked(result: Any) -> Any:
    """The result of a call that gives -1 without memory, and that may have been cancelled."""
    checkpoint()
    if result < 0:
        raise MemoryError("cbic could not allocate its working memory")
    return result


def seed_from(random: np.random.RandomState) -> int:
    return int(random.randint(2**63 - 1, dtype=np.int64))


def draw_distinct(points: Array, most: int, random: np.random.RandomState) -> Array:
    """The indices of up to `most` rows that differ from each other, in random order."""
    chosen = np.empty(min(most, len(points)), np.uint32)
    count = lib.cbic_draw_distinct(
        seed_from(random), pointer(points), *points.shape, len(chosen), pointer(chosen)
    )
    return chosen[: checked(count)]
