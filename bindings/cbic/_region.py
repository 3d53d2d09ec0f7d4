"""Turns a NumPy index into the ascending ranges that C decodes."""

import operator
from types import EllipsisType
from typing import SupportsIndex

from cbic._errors import ArgumentError

Index = slice | SupportsIndex | EllipsisType
Region = tuple[Index, ...] | Index


def _one_for_each_axis(region: Region, ndim: int) -> list[Index]:
    indices = list(region) if isinstance(region, tuple | list) else [region]
    gaps = [i for i, index in enumerate(indices) if index is ...]
    missing = ndim - len(indices) + len(gaps)
    if missing < 0 or len(gaps) > 1:
        raise ArgumentError(f"region {region} does not fit an array of {ndim} dimensions")
    at = gaps[0] if gaps else len(indices)
    return [*indices[:at], *[slice(None)] * missing, *indices[at + 1 :]]


def split_region(
    region: Region, shape: tuple[int, ...]
) -> tuple[list[range], tuple[Index, ...]]:
    """The ranges to decode, and the index that then reverses or drops axes."""
    ranges: list[range] = []
    finish: list[Index] = []
    for index, extent in zip(_one_for_each_axis(region, len(shape)), shape, strict=True):
        try:
            if isinstance(index, slice):
                chosen = range(extent)[index]
                order = slice(None, None, 1 if chosen.step > 0 else -1)
                ranges.append(chosen[order] if len(chosen) else range(0))
                finish.append(order)
            else:
                position = range(extent)[operator.index(index)]  # type: ignore[arg-type]
                ranges.append(range(position, position + 1))
                finish.append(0)
        except (IndexError, TypeError, ValueError) as error:
            raise ArgumentError(
                f"region index {index!r} does not fit an axis of {extent}: {error}"
            ) from None
    return ranges, (*finish, ...)
