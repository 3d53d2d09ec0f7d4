"""A NumPy index on the wire."""

import operator
from types import EllipsisType
from typing import Any, SupportsIndex

from cbic_protocol.errors import Code, Error
from cbic_protocol.messages import brief

Index = slice | SupportsIndex | EllipsisType
Region = tuple[Index, ...] | Index


def _pack_index(index: Index) -> object:
    if isinstance(index, slice):
        bounds = index.start, index.stop, index.step
        return [None if bound is None else operator.index(bound) for bound in bounds]
    return "..." if isinstance(index, EllipsisType) else operator.index(index)


def pack_region(region: Region) -> list[object]:
    indices = region if isinstance(region, tuple | list) else [region]
    try:
        return [_pack_index(index) for index in indices]
    except TypeError:
        raise Error(
            Code.ARGUMENT, f"region {brief(region)} is not slices or integers"
        ) from None


def _unpack_index(index: object) -> Index:
    if type(index) is int:
        return index
    if index == "...":
        return ...
    if (
        isinstance(index, list)
        and len(index) == 3
        and all(bound is None or type(bound) is int for bound in index)
    ):
        return slice(*index)
    raise Error(
        Code.ARGUMENT,
        f"region index {brief(index)} is not an integer, [start, stop, step] or '...'",
    )


def unpack_region(region: list[Any]) -> tuple[Index, ...]:
    return tuple(map(_unpack_index, region))
