"""Arrays in, bytes out, and back."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbic._errors import ArgumentError, MissingLibraryError, WrongLibraryError
from cbic._library import Library, PathLike, format_id
from cbic._locate import find_library, open_library
from cbic._native import (
    EFFORT_CODES,
    Array,
    as_array,
    check,
    describe,
    dtype_of,
    ffi,
    lib,
    make_options,
)
from cbic._region import Region, split_region

Bytes = bytes | bytearray | memoryview

EFFORTS = tuple(sorted(EFFORT_CODES, key=EFFORT_CODES.__getitem__))


@dataclass(frozen=True)
class Info:
    """What a stream says of itself."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    effort: str
    library_id: str
    tiles: int


def _refuse_reference(reference: ArrayLike | None) -> None:
    if reference is not None:
        raise ArgumentError("this release cannot code against a reference frame")


def encode(
    image: ArrayLike,
    library: Library | PathLike | None = None,
    effort: str = "fast",
    reference: ArrayLike | None = None,
    axes: str | None = None,
    threads: int | None = None,
) -> bytes:
    """Compress an array of bool, integers, floats or complex numbers, exactly.

    Args:
        library: An open library, its path or its name. None is the built-in one.
        reference: Reserved; it must be None.
        axes: A letter for each dimension: Y rows, X columns, C bands, any other
            slices. It affects size, never exactness.
        threads: None is every core that the process may use.

    Raises:
        ArgumentError, LibraryError
    """
    _refuse_reference(reference)
    array = as_array(image)
    library = Library.builtin() if library is None else open_library(library)
    options = make_options(effort, axes, threads)
    array_format, samples, strides = describe(array)
    size = ffi.new("size_t *")
    check(lib.cbic_encode_bound(array_format, options, size))

    # BytesIO adopts the zeros, which cost no memory until written, and hands
    # back the same object cut to length. So the stream is never copied.
    output = io.BytesIO(bytes(size[0]))
    with output.getbuffer() as view, ffi.from_buffer(view) as stream:
        status = lib.cbic_encode(
            library._handle, array_format, samples, strides, options, stream, len(stream), size
        )
    check(status, library)
    output.truncate(size[0])
    return output.getvalue()


def info(data: Bytes) -> Info:
    """Describe a stream, without its library.

    Raises:
        StreamError, VersionError
    """
    stream, facts = ffi.from_buffer(data), ffi.new("cbic_info *")
    check(lib.cbic_inspect(stream, len(stream), facts))
    return Info(
        shape=tuple(facts.format.shape[0 : facts.format.ndim]),
        dtype=dtype_of(facts.format),
        effort=EFFORTS[facts.effort],
        library_id=format_id(facts.library_id),
        tiles=facts.tiles,
    )


def _library_for(library_id: str, given: Library | PathLike | None) -> Library:
    if given is None:
        return find_library(library_id)
    try:
        return open_library(given)
    except MissingLibraryError as error:
        raise MissingLibraryError(f"{error}; the stream needs library {library_id}") from None


def decode(
    data: Bytes,
    library: Library | PathLike | None = None,
    reference: ArrayLike | None = None,
    region: Region | None = None,
    threads: int | None = None,
) -> Array:
    """Restore an array with the shape, dtype and bits that were encoded.

    Args:
        library: None finds it by the stream's library id.
        reference: Reserved; it must be None.
        region: Slices or integers, as in `array[region]`. Only the tiles that
            they touch are decoded.
        threads: None is every core that the process may use.

    Raises:
        ArgumentError, LibraryError, StreamError, VersionError
    """
    _refuse_reference(reference)
    facts = info(data)
    shape, ranges = facts.shape, ffi.NULL
    if region is not None:
        chosen, finish = split_region(region, shape)
        shape = tuple(map(len, chosen))
        ranges = [(r.start, len(r), r.step if len(r) > 1 else 1) for r in chosen]

    library = _library_for(facts.library_id, library)
    array, stream = np.empty(shape, facts.dtype), ffi.from_buffer(data)
    options, samples = make_options(threads=threads), ffi.from_buffer(array)
    status = lib.cbic_decode(
        library._handle, stream, len(stream), ranges, options, samples, array.nbytes
    )
    if status == lib.CBIC_ERR_WRONG_LIBRARY:
        raise WrongLibraryError(
            f"the stream needs library {facts.library_id}, but {library} is {library.id}"
        )
    check(status, library)
    return array if region is None else np.array(array[finish], order="C", copy=None)
