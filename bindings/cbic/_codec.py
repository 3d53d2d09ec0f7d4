"""Arrays in, bytes out, and back."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cbic._errors import (
    ArgumentError,
    Error,
    MissingLibraryError,
    VersionError,
    WrongLibraryError,
    WrongReferenceError,
)
from cbic._library import Library, PathLike, format_id
from cbic._locate import find_library, open_library
from cbic._native import (
    EFFORT_CODES,
    Array,
    Cancel,
    Options,
    as_array,
    check,
    describe,
    dtype_of,
    ffi,
    lib,
)
from cbic._region import Region, split_region

Bytes = bytes | bytearray | memoryview
LibraryLike = Library | PathLike | None
Finder = Callable[[str], Library]

EFFORTS = tuple(EFFORT_CODES)


@dataclass(frozen=True)
class Info:
    """What a stream says of itself."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    effort: str
    library_id: str
    tiles: int
    needs_reference: bool

    @property
    def nbytes(self) -> int:
        """Of the decoded array."""
        return math.prod(self.shape) * self.dtype.itemsize

    @classmethod
    def _from_c(cls, facts: Any) -> Self:
        return cls(
            shape=tuple(facts.format.shape[0 : facts.format.ndim]),
            dtype=dtype_of(facts.format),
            effort=EFFORTS[facts.effort],
            library_id=format_id(facts.library_id),
            tiles=facts.tiles,
            needs_reference=bool(facts.needs_reference),
        )


def matching_reference(
    reference: ArrayLike | None, like: Array | Info, error: type[Error]
) -> Array | None:
    if reference is None:
        return None
    array = as_array(reference)
    if array.shape != like.shape or not np.can_cast(array.dtype, like.dtype, "equiv"):
        raise error(
            f"the reference is {array.dtype} {array.shape}, not {like.dtype} {like.shape}"
        )
    return array.astype(like.dtype, copy=False)


def library_to_encode(given: LibraryLike) -> Library:
    return Library.builtin() if given is None else open_library(given)


def library_to_decode(
    library_id: str, given: LibraryLike, find: Finder = find_library
) -> Library:
    if given is None:
        return find(library_id)
    try:
        library = open_library(given)
    except MissingLibraryError as error:
        raise MissingLibraryError(f"{error}; the stream needs library {library_id}") from None
    if library.id != library_id:
        library.verify()
        raise WrongLibraryError(
            f"the stream needs library {library_id}, but {library} is {library.id}"
        )
    return library


def encode(
    image: ArrayLike,
    library: LibraryLike = None,
    effort: str = "fast",
    reference: ArrayLike | None = None,
    axes: str | None = None,
    threads: int | None = None,
    *,
    cancel: Cancel | None = None,
) -> bytes:
    """Compress an array of bool, integers, floats or complex numbers, exactly.

    Args:
        library: An open library, its path or its name. None is the built-in one.
        reference: An array of the same shape and dtype, such as the frame before.
            The stream cannot be decoded without it.
        axes: A letter for each dimension: Y rows, X columns, C bands, any other
            slices. It affects size, never exactness.
        threads: None is every core that the process may use.

    Raises:
        ArgumentError, CancelledError, LibraryError
    """
    array, library = as_array(image), library_to_encode(library)
    options = Options(
        effort, axes, threads, matching_reference(reference, array, ArgumentError), cancel
    )
    source, size = describe(array), ffi.new("size_t *")
    check(lib.cbic_encode_bound(source[0], options.c, size))

    # BytesIO adopts the zeros, which cost no memory until written, and hands
    # back the same object cut to length. So the stream is never copied.
    try:
        output = io.BytesIO(bytes(size[0]))
    except MemoryError:
        raise MemoryError(
            f"cbic could not allocate {size[0]:,} bytes for the stream; a RowEncoder needs few"
        ) from None
    with output.getbuffer() as view, ffi.from_buffer(view) as stream:
        status = options.run(
            array.nbytes,
            lib.cbic_encode,
            library._handle,
            *source,
            options.c,
            stream,
            len(stream),
            size,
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
    try:
        check(lib.cbic_inspect(stream, len(stream), facts))
    except VersionError as error:
        fields = zip(
            ("version", "flags", "type", "effort"), bytes(ffi.buffer(stream)[4:8]), strict=False
        )
        error.args = (f"{error} ({', '.join(f'{name} {value}' for name, value in fields)})",)
        raise
    return Info._from_c(facts)


def _options_to_decode(
    facts: Info, reference: ArrayLike | None, threads: int | None, cancel: Cancel | None
) -> Options:
    needed = (
        matching_reference(reference, facts, WrongReferenceError)
        if facts.needs_reference
        else None
    )
    return Options(facts.effort, threads=threads, reference=needed, cancel=cancel)


def decode(
    data: Bytes,
    library: LibraryLike = None,
    reference: ArrayLike | None = None,
    region: Region | None = None,
    threads: int | None = None,
    *,
    cancel: Cancel | None = None,
) -> Array:
    """Restore an array with the shape, dtype and bits that were encoded.

    Args:
        library: None finds it by the stream's library id.
        reference: The whole one that was given to `encode`, if any.
        region: Slices or integers, as in `array[region]`. Only the tiles that
            they touch are decoded.
        threads: None is every core that the process may use.

    Raises:
        ArgumentError, CancelledError, LibraryError, StreamError, VersionError,
        WrongReferenceError
    """
    facts = info(data)
    shape, ranges = facts.shape, ffi.NULL
    if region is not None:
        chosen, finish = split_region(region, shape)
        shape = tuple(map(len, chosen))
        ranges = [(r.start, len(r), r.step if len(r) > 1 else 1) for r in chosen]

    library = library_to_decode(facts.library_id, library)
    options = _options_to_decode(facts, reference, threads, cancel)
    array, stream = np.empty(shape, facts.dtype), ffi.from_buffer(data)
    output = ffi.from_buffer(array), array.nbytes
    arguments = library._handle, stream, len(stream), ranges, options.c, *output
    check(options.run(facts.nbytes, lib.cbic_decode, *arguments), library)
    return array if region is None else np.array(array[finish], order="C", copy=None)


def salvage(
    data: Bytes, library: LibraryLike = None, reference: ArrayLike | None = None
) -> tuple[Array, list[tuple[slice, ...]]]:
    """Decode every sound tile of a damaged or cut stream.

    Returns:
        The array, with zeros where it is lost, and a box around each lost part.
        A row-by-row stream that was cut ends at the last block that began.

    Raises:
        StreamError: No header is sound.
        LibraryError, WrongReferenceError
    """
    stream, found, count = ffi.from_buffer(data), ffi.new("cbic_info *"), ffi.new("uint64_t *")
    check(lib.cbic_inspect_damaged(stream, len(stream), found, count))
    facts = Info._from_c(found)
    library = library_to_decode(facts.library_id, library)
    options = _options_to_decode(facts, reference, None, None)

    array = np.zeros(facts.shape, facts.dtype)
    boxes = np.zeros((count[0], array.ndim, 3), np.uint64)
    outputs = (
        ffi.from_buffer(array),
        array.nbytes,
        ffi.from_buffer("cbic_range[]", boxes),
        count,
    )
    arguments = library._handle, stream, len(stream), options.c, *outputs
    check(options.run(facts.nbytes, lib.cbic_salvage, *arguments), library)
    lost = boxes[: count[0]].tolist()
    return array, [tuple(slice(start, start + n) for start, n, _ in box) for box in lost]
