"""Turns named values into frames and back, as SPECIFICATION.md describes."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgpack
import numpy as np
from numpy.typing import ArrayLike

from cbic_protocol.errors import Code, Error, error_for

VERSION = 1
MAX_HEADER_BYTES = 1 << 16
MAX_REPLY_HEADER_BYTES = 1 << 26
MAX_PAYLOAD_BYTES = 1 << 30
_PACKED_NUMBER_BYTES = 9

Array = np.ndarray[Any, np.dtype[Any]]
Bytes = bytes | bytearray | memoryview
Header = dict[str, Any]
Values = dict[str, Any]
T = TypeVar("T")

_DTYPES = {
    dtype.str: dtype
    for name in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "e", "f", "d", "F", "D")
    for dtype in (np.dtype("<" + name), np.dtype(">" + name))
}

KIND_NAMES: dict[type, str] = {
    np.ndarray: "an array part",
    bytes: "a bytes part",
    str: "a string",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "a map",
}

brief = reprlib.repr
"""Quotes a peer's value in a message, whatever its size."""


def _malformed(cause: str) -> Error:
    return Error(Code.MALFORMED, cause)


def dtype_named(name: object) -> np.dtype[Any]:
    if not isinstance(name, str) or name not in _DTYPES:
        raise Error(
            Code.ARGUMENT,
            f"dtype {brief(name)} is not bool, or integers, floats or complex numbers "
            "of 8 to 64 bits, written as in '<u2'",
        )
    return _DTYPES[name]


def field(fields: Values, name: str, kind: type[T], default: T | None = None) -> T:
    """One of a peer's values, which must be of that kind. Nil means absent."""
    value = default if fields.get(name) is None else fields[name]
    if type(value) is not kind:
        raise _malformed(f"`{name}` must be {KIND_NAMES[kind]}, not {brief(value)}")
    return value


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise Error(Code.OVERSIZED, f"{what} has {size:,} bytes; the limit is {limit:,}")


def as_array(image: ArrayLike) -> Array:
    if hasattr(image, "mask") and isinstance(image, np.ma.MaskedArray):
        raise Error(
            Code.ARGUMENT, "a masked array would lose its mask; send .data and .mask separately"
        )
    return np.asarray(image)


def pack_header(header: Header, limit: int = MAX_HEADER_BYTES) -> bytes:
    """Arrays inside it become nested lists."""
    listed_bytes = 0

    def plain(value: object) -> object:
        nonlocal listed_bytes
        if not isinstance(value, np.generic | np.ndarray):
            raise TypeError(brief(value))
        # Checked first, as a list takes several times the memory of its array.
        listed_bytes += _PACKED_NUMBER_BYTES * value.size
        check_size("the header", listed_bytes, limit)
        return value.tolist()

    try:
        packed: bytes = msgpack.packb({"version": VERSION, **header}, default=plain)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(Code.ARGUMENT, f"a value cannot be sent in a header: {error}") from None
    check_size("the header", len(packed), limit)
    return packed


def pack_values(
    values: Mapping[str, Any], limit: int = MAX_PAYLOAD_BYTES
) -> tuple[Header, list[memoryview]]:
    """The header's `values` and `parts`, and a frame for each part.

    The frames borrow the memory of bytes and of arrays in C order.
    """
    small: Values = {}
    parts: list[Values] = []
    frames: list[memoryview] = []
    room = limit
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            check_size(name, value.nbytes, room)
            dtype = dtype_named(value.dtype.str)
            parts.append({"name": name, "dtype": dtype.str, "shape": value.shape})
            frames.append(value.ravel().view(np.uint8).data)
        elif isinstance(value, Bytes):
            parts.append({"name": name})
            frames.append(memoryview(value).cast("B"))
            check_size(name, len(frames[-1]), room)
        else:
            small[name] = value
            continue
        room -= len(frames[-1])
    return {"values": small, "parts": parts}, frames


def unpack_header(frame: memoryview, limit: int = MAX_HEADER_BYTES) -> Header:
    check_size("the header", len(frame), limit)
    try:
        header = msgpack.unpackb(frame)
    except ValueError as error:
        cause = str(error) or type(error).__name__
        raise _malformed(f"the header is not valid msgpack: {cause}") from None
    if not isinstance(header, dict):
        raise _malformed(f"the header is {brief(header)}, not a msgpack map")
    return header


def check_version(header: Header) -> None:
    version = header.get("version")
    if type(version) is not int or version != VERSION:
        raise Error(
            Code.PROTOCOL_VERSION,
            f"protocol version {brief(version)} is unknown; this release speaks {VERSION}",
        )


def _unpack_array(part: Values, frame: memoryview) -> Array:
    dtype, shape = dtype_named(part.get("dtype")), part.get("shape")
    if (
        not isinstance(shape, list)
        or len(shape) > 64
        or not all(type(extent) is int and extent >= 0 for extent in shape)
    ):
        raise _malformed(f"shape {brief(shape)} is not a list of up to 64 whole numbers")
    size = math.prod(shape) * dtype.itemsize
    if size != len(frame):
        raise _malformed(
            f"shape {brief(shape)} of {dtype.str} needs {size:,} bytes, "
            f"but its frame has {len(frame):,}"
        )
    try:
        array: Array = np.ndarray(shape, dtype, frame)
    except ValueError as error:
        raise _malformed(f"shape {brief(shape)} is impossible: {error}") from None
    return array if array.flags.aligned else array.copy()


def unpack_values(header: Header, frames: Sequence[memoryview]) -> Values:
    """The inverse of `pack_values`. Arrays are views of their frames."""
    values, parts = field(header, "values", dict, {}), field(header, "parts", list, [])
    if len(parts) != len(frames):
        raise _malformed(
            f"{'missing' if len(frames) < len(parts) else 'extra'} frames: the header "
            f"lists {len(parts)} parts, but {len(frames)} frames follow it"
        )
    for part, frame in zip(parts, frames, strict=True):
        name = part.get("name") if isinstance(part, dict) else None
        if not isinstance(name, str) or values.get(name) is not None:
            raise _malformed(f"part {brief(part)} needs a name of its own")
        is_bytes = part.get("dtype") is None and part.get("shape") is None
        # Not a view: before 3.12.7, Python crashes when it collects a cycle that holds a
        # memoryview still lent to C, as the traceback of a failed decode does.
        values[name] = bytes(frame) if is_bytes else _unpack_array(part, frame)
    return values


def unpack_reply(header: Header, frames: Sequence[memoryview]) -> Values | Error:
    """The results, or why there are none."""
    try:
        if header.get("error") is not None:
            error = field(header, "error", dict)
            return error_for(field(error, "code", int), field(error, "message", str))
        check_version(header)
        return unpack_values(header, frames)
    except Error as fault:
        return Error(fault.code, f"the daemon's reply cannot be read: {fault}")
