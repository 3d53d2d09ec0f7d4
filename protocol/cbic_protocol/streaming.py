"""Rows and frames through a daemon, with the methods of their namesakes in `cbic`.

Each is generic in what its methods return: a result from `Client`, and
something to await from `AsyncClient`. Finish one call before making the next.
"""

import secrets
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cbic_protocol.errors import Code, Error
from cbic_protocol.messages import Array, Bytes, Values, as_array, field
from cbic_protocol.requests import Request, reading

Result = TypeVar("Result")


class Carrier(Protocol):
    def _call(self, request: Request[Any]) -> Any: ...

    def _tell(self, operation: str, values: Values) -> None: ...


class _Stream(Generic[Result]):
    _operation: str

    def __init__(self, client: Carrier, **options: object) -> None:
        self._client, self._channel, self._options = client, secrets.token_hex(16), options
        self._sequence = 0

    def _send(self, read: Callable[[Values], object], **values: object) -> Result:
        values |= {"channel": self._channel, **self._options}
        result: Result = self._client._call(Request(self._operation, values, read))
        return result

    def _send_in_sequence(self, read: Callable[[Values], object], **values: object) -> Result:
        def advance(reply: Values) -> object:
            result = read(reply)
            self._sequence += 1
            return result

        return self._send(advance, sequence=self._sequence, **values)

    def close(self) -> None:
        """Free the daemon's side now, not when it expires. It does not finish a stream."""
        self._client._tell("close", {"channel": self._channel})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RowEncoder(_Stream[Result]):
    """Compresses rows as they come. The bytes, joined, are an ordinary stream."""

    _operation = "encode_rows"

    def __init__(self, client: Carrier, **options: object) -> None:
        super().__init__(client, **options)
        self._kept: deque[Array] = deque()
        self._kept_rows = 0
        self._is_owed_bytes = False

    def __exit__(self, failure: object = None, *_: object) -> None:
        self.close()
        if self._is_owed_bytes and not failure:
            raise Error(
                Code.ARGUMENT,
                f"{self._kept_rows:,} rows were never coded; write what finish() returns",
            )

    def push(self, rows: ArrayLike) -> Result:
        """Add rows, stacked along the first axis. Returns the bytes that are ready."""
        return self._push(as_array(rows).copy())  # `unwritten` must match what was sent

    def flush(self) -> Result:
        """Code the rows gathered so far."""
        return self._push(None, flush=True)

    def finish(self) -> Result:
        """Code the last rows and end the stream."""
        return self._push(None, last=True)

    def unwritten(self) -> list[Array]:
        """The rows of successful pushes whose bytes have not been returned yet.

        If the daemon loses the stream, push these to a new one, and no row is lost.
        """
        self._is_owed_bytes = False
        return list(self._kept)

    def _push(self, rows: Array | None, **flags: bool) -> Result:
        def read(reply: Values) -> bytes:
            data = field(reply, "data", bytes)
            self._keep_last(field(reply, "gathered", int), rows)
            self._is_owed_bytes = self._kept_rows > 0
            return data

        self._is_owed_bytes = False  # a failure of this call tells the caller already
        return self._send_in_sequence(read, rows=rows, **flags)

    def _keep_last(self, count: int, rows: Array | None) -> None:
        pushed = 0 if rows is None or not rows.ndim else len(rows)
        if not 0 <= count <= self._kept_rows + pushed:
            raise Error(Code.MALFORMED, f"the daemon cannot have gathered {count} rows")
        if rows is not None and count and pushed:
            self._kept.append(np.array(rows[-count:]))
            self._kept_rows += len(self._kept[-1])
        # A block takes every row before it, so what goes is always whole pushes.
        while self._kept_rows > count:
            self._kept_rows -= len(self._kept.popleft())


def _read_blocks(reply: Values) -> list[Array]:
    return [] if reply.get("rows") is None else [field(reply, "rows", np.ndarray)]


class RowDecoder(_Stream[Result]):
    """Decodes a stream as its bytes arrive."""

    _operation = "decode_rows"

    def push(self, data: Bytes = b"") -> Result:
        """Add bytes, cut anywhere. Returns a list of the blocks of rows that are ready."""
        return self._send_in_sequence(_read_blocks, data=memoryview(data))

    def finish(self) -> Result:
        """Check that the stream is whole. Every block returned before is sound regardless."""
        return self._send_in_sequence(_read_blocks, last=True)


class FrameEncoder(_Stream[Result]):
    """Codes each frame against the one before. After any failure comes a key frame."""

    _operation = "encode_frames"
    _delivered = 0

    def push(self, frame: ArrayLike, *, key: bool = False) -> Result:
        """The frame's stream. `key` makes it a key frame."""
        sequence = self._sequence
        self._sequence += 1

        def read(reply: Values) -> bytes:
            data = field(reply, "data", bytes)
            self._delivered = sequence + 1
            return data

        key = bool(key) or self._delivered != sequence
        return self._send(read, sequence=sequence, frame=as_array(frame), key=key)


class FrameDecoder(_Stream[Result]):
    """Decodes a `FrameEncoder`'s streams, in order."""

    _operation = "decode_frames"

    def push(self, data: Bytes) -> Result:
        """The next frame. After a lost one it fails, until the next key frame."""
        return self._send(reading("frame", np.ndarray), data=memoryview(data))
