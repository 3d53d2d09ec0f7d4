"""Reads the pixels of image files, at full depth."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbic_tools.errors import UsageError


@dataclass(frozen=True)
class Image:
    """One array of a file; `axes` is as for `cbic.encode`."""

    name: str
    pixels: NDArray[Any]
    axes: str | None = None


def read_images(path: Path) -> list[Image]:
    """Every array in a file, by its content. Empty if it is no image."""
    import imagecodecs
    import tifffile

    with path.open("rb") as file:
        start = file.read(8)
    try:
        if start.startswith(b"\x89PNG"):
            return [Image(str(path), imagecodecs.png_decode(path.read_bytes()))]
        if start.startswith(b"\x93NUMPY"):
            return [Image(str(path), np.load(path))]
        if start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            with tifffile.TiffFile(path) as tiff:
                return [Image(str(path), series.asarray()) for series in tiff.series]
    except (ValueError, RuntimeError) as error:
        raise UsageError(f"{path}: cannot be read: {error}") from error
    return []


def images_under(paths: Iterable[Path]) -> Iterator[Image]:
    """The images of files and whole folders, in order of name."""
    paths, found = list(paths), False
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file != path and not file.is_file():
                continue
            images = read_images(file)
            if not images:
                print(f"skipping {file}: not an image", file=sys.stderr)
            found |= bool(images)
            yield from images
    if not found:
        raise UsageError(f"no images in {', '.join(map(str, paths))}")
