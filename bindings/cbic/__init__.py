"""Lossless compression for sensor and archive images."""

from cbic._build import build_library
from cbic._codec import EFFORTS, Info, decode, encode, info, salvage
from cbic._errors import (
    ArgumentError,
    CancelledError,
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
    WrongReferenceError,
)
from cbic._explain import Explanation, Neighbours, explain, nearest_patches
from cbic._library import Library
from cbic._locate import find_library, library_folders, open_library
from cbic._native import VERSION as __version__
from cbic._native import Cancel, available_kernels
from cbic._streaming import FrameDecoder, FrameEncoder, RowDecoder, RowEncoder

__all__ = [
    "EFFORTS",
    "ArgumentError",
    "Cancel",
    "CancelledError",
    "DamagedLibraryError",
    "DamagedStreamError",
    "EffortError",
    "Error",
    "Explanation",
    "FrameDecoder",
    "FrameEncoder",
    "Info",
    "Library",
    "LibraryError",
    "LibraryExistsError",
    "MissingLibraryError",
    "Neighbours",
    "NotALibraryError",
    "NotAStreamError",
    "RowDecoder",
    "RowEncoder",
    "StreamError",
    "UnsupportedTypeError",
    "VersionError",
    "WrongLibraryError",
    "WrongReferenceError",
    "__version__",
    "available_kernels",
    "build_library",
    "decode",
    "encode",
    "explain",
    "find_library",
    "info",
    "library_folders",
    "nearest_patches",
    "open_library",
    "salvage",
]
