"""Writes pixels in another format, if that format holds them exactly."""

import mimetypes
import os
from pathlib import Path

import numpy as np

from cbic_tools import extents, formats
from cbic_tools.container import Summary
from cbic_tools.errors import UsageError
from cbic_tools.extents import File
from cbic_tools.images import Image, coloured, read_images
from cbic_tools.raster import Array, describe


def asks_for_conversion(summary: Summary, output: Path) -> bool:
    suffix = output.suffix.lower()
    if os.fsencode(suffix) == summary.suffix:
        return False
    if suffix in formats.SUFFIXES:
        return formats.SUFFIXES[suffix] != summary.format
    is_image_suffix = mimetypes.types_map.get(suffix, "").startswith("image/")
    return bool(summary.format) and (is_image_suffix or suffix in (".jxl", ".jp2", ".webp"))


def _same_values(original: Array, written: Array) -> bool:
    if original.dtype.kind in "fc":  # by bits, for the sake of NaN and -0
        return written.astype(original.dtype).tobytes() == original.tobytes()
    return np.array_equal(original.ravel(), written.ravel())


def _bands_last(image: Image) -> Array:
    return image.pixels.transpose(1, 2, 0) if image.axes == "CYX" else image.pixels


def convert(images: list[Image], output: File, path: Path) -> None:
    """Write `images` to `output` in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    name = formats.SUFFIXES.get(suffix)
    if not name or not hasattr(formats.module(name), "write"):
        raise UsageError(
            f"pixels cannot be converted to {path.name}; "
            "name it .tif, .fits, .npy, .png, .pgm or .ppm"
        )
    if not images:
        raise UsageError(f"it holds no image to convert to {name}")
    images = [coloured(image) for image in images]
    with extents.named_scratch_file(path.parent) as trial:
        try:
            with Path(trial.name).open("wb") as file:
                formats.module(name).write(file, images, suffix)
            written = read_images(Path(trial.name))
            arrange = _bands_last if name in ("PNG", "PNM") else lambda image: image.pixels
            if len(written) != len(images) or not all(
                _same_values(arrange(image), copy.pixels)
                for image, copy in zip(images, written, strict=True)
            ):
                raise ValueError("the samples do not read back the same")
        except (ValueError, TypeError, IndexError, RuntimeError, UsageError) as error:
            what = describe(images[0].pixels.shape, images[0].pixels.dtype)
            raise UsageError(f"{suffix} would lose some of {what}: {error}") from error
        extents.copy(trial, output)
