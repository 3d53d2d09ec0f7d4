"""Coding rows or frames as a sensor delivers them.

One thread at a time may use an encoder or decoder.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbic._codec import (
    Bytes,
    Finder,
    Info,
    LibraryLike,
    decode,
    encode,
    info,
    library_to_decode,
    library_to_encode,
)
from cbic._errors import ArgumentError, Error
from cbic._library import Library
from cbic._locate import find_library
from cbic._native import Array, Cancel, Options, as_array, check, describe, ffi, lib

_COPIED_BYTES = 1 << 18


class RowEncoder:
    """Compresses an array whose height is not known in advance.

    Its memory depends only on the size of a row. The bytes that it returns,
    joined, are an ordinary stream. Rows are coded in blocks of `block_rows`
    (by default about 256), and a crash loses only the block being gathered.
    """

    def __init__(
        self,
        library: LibraryLike = None,
        effort: str = "fast",
        axes: str | None = None,
        threads: int | None = None,
        *,
        block_rows: int | None = None,
        cancel: Cancel | None = None,
    ) -> None:
        if block_rows is not None and not 1 <= block_rows < 2**44:
            raise ArgumentError(f"block_rows is {block_rows}; it must be from 1 to 2^44")
        self._library = library_to_encode(library)
        self._options = Options(effort, axes, threads, cancel=cancel)
        self._block_rows = block_rows or 0
        self._handle: Any = None
        self._ended: str | None = None

    def _open(self, rows: Array) -> None:
        array_format, opened = describe(rows)[0], ffi.new("cbic_row_encoder **")
        array_format.shape[0] = self._block_rows
        check(
            lib.cbic_row_encoder_open(
                self._library._handle, array_format, self._options.c, opened
            )
        )
        self._handle = ffi.gc(opened[0], lib.cbic_row_encoder_close)
        self._row = rows.dtype, rows.shape[1:]
        self._row_bytes = math.prod(rows.shape[1:]) * rows.itemsize

    def _output_of(self, rows: int, function: Any, *arguments: object) -> bytes:
        if self._ended:
            raise ArgumentError(f"the stream has {self._ended}")
        output, size = ffi.new("void **"), ffi.new("size_t *")
        # Bytes that a failed push had already coded are gone, so none may follow.
        self._ended = "failed"
        coded = (self.gathered + rows) * self._row_bytes
        check(
            self._options.run(coded, function, self._handle, *arguments, output, size),
            self._library,
        )
        self._ended = None
        return bytes(ffi.buffer(output[0], size[0]))

    def push(self, rows: ArrayLike) -> bytes:
        """Add rows, stacked along the first axis; for one row, pass `row[None]`."""
        array = as_array(rows)
        if not array.ndim:
            raise ArgumentError("rows need at least one dimension")
        if self._handle is None:
            self._open(array)
        if (array.dtype, array.shape[1:]) != self._row:
            dtype, shape = self._row
            raise ArgumentError(
                f"a row is {array.dtype} {array.shape[1:]}, but the first was {dtype} {shape}"
            )
        parts, taken = [], ffi.new("size_t *")
        if not array.flags.c_contiguous:
            check(lib.cbic_encode_bound(describe(array)[0], ffi.NULL, taken))
        while len(array):
            # Strided rows are copied a few at a time, since the array may not fit in memory.
            few = (
                array
                if array.flags.c_contiguous
                else array[: _COPIED_BYTES // self._row_bytes + 1]
            )
            arguments = ffi.from_buffer(np.ascontiguousarray(few)), len(few), taken
            parts.append(self._output_of(len(few), lib.cbic_row_encoder_push, *arguments))
            array = array[taken[0] :]
        return b"".join(parts)

    @property
    def gathered(self) -> int:
        """The rows pushed but not yet coded."""
        return int(lib.cbic_row_encoder_gathered(self._handle)) if self._handle else 0

    def flush(self) -> bytes:
        """Code the rows gathered so far. Small blocks compress less well."""
        return self._output_of(0, lib.cbic_row_encoder_flush, False) if self._handle else b""

    def finish(self) -> bytes:
        """Code the last rows and end the stream."""
        if self._handle is None:
            raise ArgumentError("no rows were pushed, so the stream has no shape or dtype")
        output = self._output_of(0, lib.cbic_row_encoder_flush, True)
        self._ended = "finished"
        return output


class RowDecoder:
    """Decodes a stream as its bytes arrive, a block of rows at a time.

    `max_bytes` bounds the rows that one `push` may return. With no `library`,
    `find` turns the stream's library id into one.
    """

    def __init__(
        self,
        library: LibraryLike = None,
        threads: int | None = None,
        *,
        max_bytes: int | None = None,
        find: Finder = find_library,
        cancel: Cancel | None = None,
    ) -> None:
        opened = ffi.new("cbic_row_decoder **")
        check(lib.cbic_row_decoder_open(opened))
        self._handle = ffi.gc(opened[0], lib.cbic_row_decoder_close)
        self._library, self._find = library, find
        self._options = Options(threads=threads, cancel=cancel)
        self._max_bytes = math.inf if max_bytes is None else max_bytes

    def _take(self, room: float) -> Array | None:
        found = ffi.new("cbic_info *")
        status = lib.cbic_row_decoder_peek(self._handle, found)
        if status == lib.CBIC_ERR_TRUNCATED:
            return None
        check(status)
        if found.decoded_size > room:
            raise ArgumentError(
                f"a block of {found.decoded_size} bytes is past the limit of {self._max_bytes}"
            )
        facts = Info._from_c(found)
        library = self._library = library_to_decode(facts.library_id, self._library, self._find)
        block = np.empty(facts.shape, facts.dtype)
        output = ffi.from_buffer(block), block.nbytes
        self._options.c.effort = found.effort
        arguments = self._handle, library._handle, self._options.c, *output
        check(self._options.run(block.nbytes, lib.cbic_row_decoder_take, *arguments), library)
        return block

    def push(self, data: Bytes = b"") -> list[Array]:
        """Add bytes, cut anywhere; returns the blocks that are now complete.

        Sound blocks come before any error: one that follows them is raised by
        the next call. A block past `max_bytes` likewise waits for the next call.
        """
        stream = ffi.from_buffer(data)
        check(lib.cbic_row_decoder_push(self._handle, stream, len(stream)))
        blocks: list[Array] = []
        room = self._max_bytes
        try:
            while (block := self._take(room)) is not None:
                blocks.append(block)
                room -= block.nbytes
        except Error:
            if not blocks:
                raise
        return blocks

    def finish(self) -> None:
        """Check that the stream is whole, and that all of it has been returned.

        Raises:
            DamagedStreamError: It is not. Every block returned before is sound.
        """
        if self.push():
            raise ArgumentError("blocks were left; call push() until it returns none")
        check(lib.cbic_row_decoder_finish(self._handle))


class FrameEncoder:
    """Codes each frame against the one before, as a stream of its own.

    Every `key_interval` frames, and when the shape or dtype changes, a key
    frame stands alone. So a lost frame costs only those up to the next.
    """

    def __init__(
        self,
        library: LibraryLike = None,
        effort: str = "fast",
        axes: str | None = None,
        threads: int | None = None,
        *,
        key_interval: int = 30,
        cancel: Cancel | None = None,
    ) -> None:
        if key_interval < 1:
            raise ArgumentError(f"key_interval is {key_interval}; it must be at least 1")
        self._library, self._effort, self._axes = library_to_encode(library), effort, axes
        self._threads, self._cancel, self._key_interval = threads, cancel, key_interval
        self._previous: Array | None = None
        self._since_key = 0

    def push(self, frame: ArrayLike, *, key: bool = False) -> bytes:
        """The frame's stream. `key` makes it a key frame."""
        array = as_array(frame).copy()  # a camera may reuse its buffer
        reference = None if key or self._since_key == self._key_interval else self._previous
        if reference is not None and (reference.shape, reference.dtype) != (
            array.shape,
            array.dtype,
        ):
            reference = None
        data = encode(
            array,
            self._library,
            self._effort,
            reference,
            self._axes,
            self._threads,
            cancel=self._cancel,
        )
        self._previous, self._since_key = array, 1 if reference is None else self._since_key + 1
        return data


class FrameDecoder:
    """Decodes a `FrameEncoder`'s streams, in order."""

    def __init__(
        self,
        library: LibraryLike = None,
        threads: int | None = None,
        *,
        find: Finder = find_library,
        cancel: Cancel | None = None,
    ) -> None:
        self._given, self._find = library, find
        self._library: Library | None = None
        self._threads, self._cancel = threads, cancel
        self._previous: Array | None = None

    def push(self, data: Bytes) -> Array:
        """The next frame.

        Raises:
            WrongReferenceError: The frame before was lost. Carry on: decoding
                resumes at the next key frame.
        """
        needed = info(data).library_id
        # A key frame may have been made with another library than those before it.
        if self._library is None or self._library.id != needed:
            self._library = library_to_decode(needed, self._given, self._find)
        frame = decode(
            data, self._library, self._previous, threads=self._threads, cancel=self._cancel
        )
        self._previous = frame.copy()
        return frame
