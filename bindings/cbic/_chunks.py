"""What the Zarr, numcodecs and HDF5 plug-ins share.

Stored data names its library by id alone, which means the same on every machine.
"""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from cbic._codec import EFFORTS, Bytes, decode, encode, info
from cbic._errors import (
    ArgumentError,
    DamagedLibraryError,
    LibraryError,
    MissingLibraryError,
    UnsupportedTypeError,
    VersionError,
)
from cbic._library import Library, PathLike
from cbic._locate import SUFFIX, find_library, library_folders, open_library
from cbic._native import EFFORT_CODES, Array, as_array, code_of, ffi, lib
from cbic.files import new_file


def is_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch("[0-9a-f]{16}", text) is not None


def stored_id(text: object) -> str | None:
    """From stored settings, which must not be able to name a file."""
    if text is not None and not is_id(text):
        raise ArgumentError(f"the stored library {text!r} is not a library's id")
    return text  # type: ignore[return-value]


def stored_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Checks a codec's settings from Zarr's metadata."""
    stored_id(settings.get("library"))
    if unknown := settings.keys() - {"library", "effort", "axes"}:
        what = f"the setting {min(unknown)!r}"
    elif settings.get("effort", "fast") not in EFFORTS:
        what = f"the effort {settings['effort']!r}"
    else:
        return settings
    raise VersionError(f"the array has {what}, which needs a later release of cbic")


def install(library: Library) -> Library:
    """The copy that every process of this user finds by id, made if there is none."""
    library.verify()
    with suppress(LibraryError):
        found = find_library(library.id)
        found.verify()
        return found
    path = library_folders()[-1] / f"{library.id}{SUFFIX}"
    path.parent.mkdir(parents=True, exist_ok=True)
    # Private, as it may hold pixels. A file of this name is a damaged copy, or the same.
    with new_file(path, overwrite=True, mode=0o600) as file:
        file.write(library.content)
    return Library(path)


def install_content(content: Bytes, library_id: str) -> Library:
    aligned = np.frombuffer(content, np.uint8).copy()
    library = Library._without_file(
        lib.cbic_library_borrow, ffi.from_buffer(aligned), len(aligned)
    )
    if library.id != library_id:
        raise DamagedLibraryError(f"the stored copy of library {library_id} is damaged")
    return install(library)


def id_for_settings(library: Library | PathLike | None, effort: str) -> str | None:
    """Checks a user's choice, and makes the library one that its id will find."""
    code_of("effort", effort, EFFORT_CODES)
    if is_id(library):
        return str(library)
    if library is None:
        return None
    opened = open_library(library)
    encode([0], opened, effort)
    return install(opened).id


@cache
def library_with_id(library_id: str) -> Library:
    try:
        return find_library(library_id)
    except MissingLibraryError:
        raise MissingLibraryError(
            f"the data needs library {library_id}; install it with install_libraries of "
            "cbic.zarr or cbic.hdf5, or add its folder to CBIC_LIBRARY_PATH"
        ) from None


def as_numbers(chunk: Array) -> Array:
    """Times as integers, and any other element that is no number as its bytes."""
    with suppress(UnsupportedTypeError):
        return as_array(chunk)
    if chunk.dtype.hasobject or chunk.dtype.kind == "T":
        raise UnsupportedTypeError(f"cbic needs elements of a fixed size, not {chunk.dtype}")
    if chunk.dtype.kind in "mM":
        return chunk.view(f"{chunk.dtype.byteorder}i8")
    return chunk[..., None].view(np.uint8)


def encode_chunk(chunk: Array, library_id: str | None, effort: str, axes: str | None) -> bytes:
    numbers = as_numbers(chunk)
    if axes and numbers.ndim > chunk.ndim:
        axes += "C"
    return encode(
        numbers, library_with_id(library_id) if library_id else None, effort, axes=axes
    )


def decode_chunk(stream: Bytes) -> Array:
    return decode(stream, library_with_id(info(stream).library_id))
