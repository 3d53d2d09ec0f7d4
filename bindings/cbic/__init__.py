"""Lossless compression for sensor and archive images."""

from cbic._build import build_library
from cbic._codec import EFFORTS, Info, decode, encode, info
from cbic._errors import (
    ArgumentError,
    DamagedLibraryError,
    DamagedStreamError,
    EffortError,
    Error,
    LibraryError,
    LibraryExistsError,
    MissingLibraryError,
    NotALibraryError,
    NotAStreamError,
    StreamError,
    UnsupportedTypeError,
    VersionError,
    WrongLibraryError,
)
from cbic._library import Library
from cbic._locate import find_library, library_folders, open_library
from cbic._native import VERSION as __version__
from cbic._native import available_kernels

__all__ = [
    "EFFORTS",
    "ArgumentError",
    "DamagedLibraryError",
    "DamagedStreamError",
    "EffortError",
    "Error",
    "Info",
    "Library",
    "LibraryError",
    "LibraryExistsError",
    "MissingLibraryError",
    "NotALibraryError",
    "NotAStreamError",
    "StreamError",
    "UnsupportedTypeError",
    "VersionError",
    "WrongLibraryError",
    "__version__",
    "available_kernels",
    "build_library",
    "decode",
    "encode",
    "find_library",
    "info",
    "library_folders",
    "open_library",
]
