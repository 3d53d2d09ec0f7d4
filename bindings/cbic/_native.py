"""Turns Python's values into C's and back."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cbic import _errors as errors
from cbic._cancel import Cancel
from cbic._cffi import ffi, lib

__all__ = ["Cancel", "ffi", "lib"]

Array = NDArray[Any]

_BRIEF_BYTES = 1 << 21
"""Up to this many, even the slowest kernels end `fast` too soon to need interrupting."""

VERSION: str = ffi.string(lib.cbic_version()).decode()


def _enumeration(name: str, prefix: str) -> dict[str, int]:
    members = ffi.typeof(name).relements
    return {
        key.removeprefix(prefix).lower(): members[key]
        for key in sorted(members, key=members.get)
    }


EFFORT_CODES = _enumeration("cbic_effort", "CBIC_EFFORT_")
_KERNEL_CODES = _enumeration("cbic_kernels", "CBIC_KERNELS_")
_DTYPES = {code: np.dtype(n) for n, code in _enumeration("cbic_type", "CBIC_").items()}
_TYPE_CODES = {(dtype.kind, dtype.itemsize): code for code, dtype in _DTYPES.items()}

_ERRORS: dict[int, type[errors.Error]] = {
    lib.CBIC_ERR_ARGUMENT: errors.ArgumentError,
    lib.CBIC_ERR_IO: errors.LibraryError,
    lib.CBIC_ERR_TOO_LARGE: errors.ArgumentError,
    lib.CBIC_ERR_AXES: errors.ArgumentError,
    lib.CBIC_ERR_KERNELS: errors.ArgumentError,
    lib.CBIC_ERR_NOT_STREAM: errors.NotAStreamError,
    lib.CBIC_ERR_STREAM_VERSION: errors.VersionError,
    lib.CBIC_ERR_TRUNCATED: errors.DamagedStreamError,
    lib.CBIC_ERR_DAMAGED_STREAM: errors.DamagedStreamError,
    lib.CBIC_ERR_NOT_LIBRARY: errors.NotALibraryError,
    lib.CBIC_ERR_LIBRARY_VERSION: errors.VersionError,
    lib.CBIC_ERR_DAMAGED_LIBRARY: errors.DamagedLibraryError,
    lib.CBIC_ERR_MISSING_LIBRARY: errors.MissingLibraryError,
    lib.CBIC_ERR_WRONG_LIBRARY: errors.WrongLibraryError,
    lib.CBIC_ERR_EFFORT: errors.EffortError,
    lib.CBIC_ERR_MISSING_REFERENCE: errors.WrongReferenceError,
    lib.CBIC_ERR_WRONG_REFERENCE: errors.WrongReferenceError,
    lib.CBIC_ERR_CANCELLED: errors.CancelledError,
}


def check(status: int, library: object = None) -> None:
    """Raise the exception for a C status, naming `library` if it is at fault."""
    if status != lib.CBIC_OK:
        # Held in a variable, it would form a cycle that keeps callers' buffers exported.
        raise _error_for(status, library)


def _error_for(status: int, library: object) -> Exception:
    if status == lib.CBIC_ERR_MEMORY:
        return MemoryError("cbic could not allocate its working memory")
    kind = _ERRORS.get(status, errors.Error)
    text = ffi.string(lib.cbic_status_text(status)).decode()
    if status == lib.CBIC_ERR_IO:
        text += f" ({os.strerror(ffi.errno)})"
    if issubclass(kind, errors.LibraryError) or status == lib.CBIC_ERR_LIBRARY_VERSION:
        text = f"{library}: {text}"
    error = kind(text)
    error.code = status
    return error


def available_kernels() -> list[str]:
    """The instruction sets that `CBIC_KERNELS` may name here, slowest first."""
    return [
        name
        for name, code in _KERNEL_CODES.items()
        if code and lib.cbic_kernels_available(code)
    ]


def code_of(what: str, name: str, codes: dict[str, int]) -> int:
    if name not in codes:
        raise errors.ArgumentError(f"{what} is {name!r}, not one of {', '.join(codes)}")
    return codes[name]


def chosen_kernels() -> int:
    name = os.environ.get("CBIC_KERNELS") or "best"
    return code_of("CBIC_KERNELS", name, _KERNEL_CODES)


class Options:
    """A `cbic_options`, and all that it points at."""

    def __init__(
        self,
        effort: str = "fast",
        axes: str | None = None,
        threads: int | None = None,
        reference: Array | None = None,
        cancel: Cancel | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise errors.ArgumentError(f"threads is {threads}; it must be at least 1")
        self.c = ffi.new("cbic_options *")
        self.c.effort = code_of("effort", effort, EFFORT_CODES)
        self.c.threads = min(threads or 0, 2**31 - 1)
        self.c.kernels = chosen_kernels()
        if axes is not None:
            self.c.axes = self._axes = ffi.new("char[]", axes.encode())
        if reference is not None:
            self._reference = reference, describe(reference)
            _, self.c.reference, self.c.reference_strides = self._reference[1]
        self._cancel = cancel or Cancel()
        self.c.cancel = self._cancel.flag

    def run(self, size: int, function: Callable[..., int], *arguments: object) -> int:
        """Call a function that was given these options, to code about `size` bytes."""
        # Each effort takes roughly sixteen times as long as the one before.
        if size << 4 * self.c.effort > _BRIEF_BYTES:
            return self._cancel.run(function, *arguments)
        return function(*arguments)


def as_array(image: ArrayLike) -> Array:
    if hasattr(image, "mask") and isinstance(image, np.ma.MaskedArray):
        raise errors.UnsupportedTypeError(
            "a masked array would lose its mask; encode its .data and .mask separately"
        )
    array = np.asarray(image)
    if (array.dtype.kind, array.itemsize) not in _TYPE_CODES:
        raise errors.UnsupportedTypeError(
            f"dtype {array.dtype} is not bool, or integers, floats or complex numbers "
            "of 8 to 64 bits"
        )
    return array


def describe(array: Array) -> tuple[Any, Any, Any]:
    """The format, samples and strides of an array, which must outlive them."""
    dtype = array.dtype
    fields = _TYPE_CODES[dtype.kind, dtype.itemsize], dtype.byteorder == ">"
    return (
        ffi.new("cbic_format *", (*fields, array.ndim, array.shape)),
        ffi.cast("void *", array.ctypes.data),
        ffi.new("ptrdiff_t[]", array.strides),
    )


def dtype_of(array_format: Any) -> np.dtype[Any]:
    dtype = _DTYPES[array_format.type]
    return dtype.newbyteorder(">") if array_format.big_endian else dtype
