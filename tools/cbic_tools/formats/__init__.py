"""The image formats. Each module is imported on first use, and has:

- `locate(file)`: the rasters of the uncompressed pixels;
- `read(path)`: every image, as an `Image`;
- `write(file, images, suffix)`, if pixels can be converted to the format.

Where `locate` can raise `CompressedError`, there are also:

- `expand(file, plain)`: writes an uncompressed form, and returns the rasters in that;
- `same_content(first, second)`: whether all samples and metadata are equal.
"""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

from cbic_tools.errors import UnsuitableError, UsageError, explain
from cbic_tools.extents import File
from cbic_tools.raster import Array

MAP_ABOVE = 1 << 28
"""Larger images are mapped, not read."""

_SIGNATURES = {
    # First, because a DICOM file's preamble may be a TIFF header.
    "DICOM": rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0(?:[A-Z]{2}|.\0\0\0)",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "FITS": rb"SIMPLE *=",
    "NPY": rb"\x93NUMPY",
    "PNM": rb"P[1-6fF]\s+[\d#]|P7\s+[A-Z#]",
}

SUFFIXES = {
    suffix: name
    for name, suffixes in {
        "DICOM": ".dcm .dicom",
        "PNG": ".png",
        "TIFF": ".tif .tiff",
        "FITS": ".fits .fit .fts",
        "NPY": ".npy",
        "PNM": ".pbm .pgm .ppm .pnm .pam",
    }.items()
    for suffix in suffixes.split()
}


@dataclass(frozen=True)
class Image:
    """One array of a file, with its samples as stored; `axes` is as for `cbic.encode`."""

    name: str
    pixels: Array
    axes: str | None = None
    palette: Array | None = None
    """The colours that the samples index."""
    caveat: str = ""
    """What someone who has the samples alone would misread."""


def identify(file: File) -> str:
    """The format's name, by the file's content; empty if it is none of them."""
    file.seek(0)
    start = file.read(132)
    file.seek(0)
    matches = (name for name, rule in _SIGNATURES.items() if re.match(rule, start, re.DOTALL))
    return next(matches, "")


@cache
def module(name: str) -> ModuleType:
    return import_module(f"cbic_tools.formats.{name.lower()}")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns whatever a format's library raises on a broken file into a UsageError."""
    try:
        yield
    except (UnsuitableError, ImportError):
        raise
    except Exception as error:
        # A failing or full disk is no fault of the file's; a seek out of range is.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise UsageError(f"it cannot be read as {name}: {explain(error)}") from error


def only_image(images: list[Image]) -> Image:
    if len(images) != 1:
        raise ValueError(f"it holds one image, not {len(images)}; choose one with --image")
    return images[0]


def as_picture(images: list[Image]) -> Array:
    """Rows, columns and bands of 8 or 16 unsigned bits, as PNG and PNM hold them."""
    image = only_image(images)
    pixels = image.pixels
    if image.axes == "CYX":
        pixels = pixels.transpose(1, 2, 0)
    elif image.axes not in (None, "YX", "YXC") or pixels.ndim not in (2, 3):
        raise ValueError("it holds a single picture of rows, columns and bands")
    if pixels.dtype.kind not in "biu" or pixels.min() < 0 or pixels.max() > 0xFFFF:
        raise ValueError("it holds only whole numbers from 0 to 65535")
    return pixels.astype("u1" if pixels.itemsize == 1 else "u2", order="C")
