"""The error codes of the wire, and the exceptions that carry them."""

from enum import IntEnum
from typing import Any


class Code(IntEnum):
    """Append, never renumber. Those below 100 are the `cbic_status` of cbic.h."""

    ARGUMENT = 1
    MEMORY = 2
    IO = 3
    CAPACITY = 4
    TOO_LARGE = 5
    AXES = 6
    KERNELS = 7
    NOT_STREAM = 8
    STREAM_VERSION = 9
    TRUNCATED = 10
    DAMAGED_STREAM = 11
    NOT_LIBRARY = 12
    LIBRARY_VERSION = 13
    DAMAGED_LIBRARY = 14
    MISSING_LIBRARY = 15
    WRONG_LIBRARY = 16
    EFFORT = 17
    MISSING_REFERENCE = 18
    WRONG_REFERENCE = 19
    CANCELLED = 20

    MALFORMED = 100
    PROTOCOL_VERSION = 101
    UNKNOWN_OPERATION = 102
    OVERSIZED = 103
    BUSY = 104
    STOPPING = 105
    DEADLINE = 106
    WITHDRAWN = 107
    UNKNOWN_CHANNEL = 108
    OUT_OF_SEQUENCE = 109
    UNKNOWN_METHOD = 110
    INTERNAL = 111
    UNKNOWN_FIELD = 112

    # A client finds these by itself; no daemon sends them.
    DISCONNECTED = 200
    UNAUTHORIZED = 201


class Error(OSError):
    """A request failed. `code` is a `Code`, or a number from a later release."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self))


class BusyError(Error):
    """The daemon turned the request away until its time ran out."""


class DeadlineError(Error, TimeoutError):
    """No result came in time."""


_KINDS: dict[int, type[Error]] = {
    Code.BUSY: BusyError,
    Code.STOPPING: BusyError,
    Code.DEADLINE: DeadlineError,
}


def error_for(code: int, message: str) -> Error:
    return _KINDS.get(code, Error)(code, message)
