"""Reads the pixels of image files, at full depth."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cbic_tools import formats
from cbic_tools.errors import UsageError, about
from cbic_tools.formats import Image
from cbic_tools.raster import default_axes

__all__ = ["Image", "axes_of", "coloured", "first_image", "images_under", "read_images"]


def read_images(path: Path) -> list[Image]:
    """Every array in a file, by its content. Empty if it is no image."""
    with path.open("rb") as file:
        name = formats.identify(file)
    with about(path), formats.reading(name):
        return list(formats.module(name).read(path)) if name else []


def first_image(path: Path) -> Image:
    images = [
        image for image in read_images(path) if image.pixels.ndim >= 2 and image.pixels.size
    ]
    if not images:
        raise UsageError(f"{path}: holds no image")
    return images[0]


def coloured(image: Image) -> Image:
    if image.palette is None:
        return image
    pixels = image.palette.take(image.pixels, axis=0, mode="clip")
    return replace(image, pixels=pixels, axes="YXC".rjust(pixels.ndim, "Z"), palette=None)


def axes_of(image: Image) -> str:
    axes = (image.axes or "").upper()
    return axes if "Y" in axes and "X" in axes else default_axes(image.pixels.shape)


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
