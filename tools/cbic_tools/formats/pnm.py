import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from netpbmfile import NetpbmFile

from cbic_tools import extents
from cbic_tools.errors import UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import Image, as_picture, identify
from cbic_tools.raster import Raster

_LONGEST_HEADER = 4096
_TEXT = ("P1", "P2", "P3")


def _raster(header: NetpbmFile, offset: int) -> Raster:
    shape: tuple[int, ...] = (header.height, header.width)
    if header.magicnumber == "P4":
        # The bits that fill up each row are coded too, whatever they are.
        width = -(-header.width // 8) * 8
        place = [(offset, header.height * width // 8)]
        padded = Raster((header.height, width, 1), np.dtype("u1"), place, "YXC")
        return replace(padded, tile=(1, width, 1), bits=1, visible=shape)
    if header.depth > 1:
        return Raster.at(offset, (*shape, header.depth), header.dtype, "YXC")
    return Raster.at(offset, shape, header.dtype)


def _pictures(file: File) -> list[tuple[NetpbmFile, int, Raster]]:
    """Each header, its offset and its raster: a file may hold several pictures."""
    found: list[tuple[NetpbmFile, int, Raster]] = []
    position = 0
    while True:
        file.seek(position)
        start = io.BytesIO(file.read(_LONGEST_HEADER))
        if identify(start) != "PNM":
            return found
        header = NetpbmFile(start)
        raster = _raster(header, position + header.dataoffset)
        found.append((header, position, raster))
        if header.magicnumber in _TEXT:
            return found
        position = sum(raster.extents[0])


def locate(file: File) -> list[Raster]:
    pictures = _pictures(file)
    if any(header.magicnumber in _TEXT for header, _, _ in pictures):
        raise UnsuitableError("its samples are written as text")
    return [raster for _, _, raster in pictures]


def read(path: Path) -> list[Image]:
    images = []
    with path.open("rb") as file:
        for header, start, raster in _pictures(file):
            is_text = header.magicnumber in _TEXT
            end = extents.size_of(file) if is_text else sum(raster.extents[0])
            picture = NetpbmFile(io.BytesIO(extents.read(file, [(start, end - start)])))
            caveat = "0 is white" if header.magicnumber in ("P1", "P4") else ""
            axes = "YXC" if header.depth > 1 else None
            images.append(Image(str(path), picture.asarray(), axes, caveat=caveat))
    return images


def write(file: File, images: list[Image], suffix: str) -> None:
    pixels = as_picture(images)
    bands = pixels.shape[2] if pixels.ndim == 3 else 1
    magic = {".pbm": "P4", ".pgm": "P5", ".ppm": "P6", ".pam": "P7"}.get(suffix)
    magic = magic or {1: "P5", 3: "P6"}.get(bands, "P7")
    if bands not in {"P6": [3], "P7": [1, 2, 3, 4]}.get(magic, [1]):
        raise ValueError(f"it does not hold {bands} samples a pixel")
    largest = 1 if magic == "P4" else np.iinfo(pixels.dtype).max
    if pixels.max() > largest:
        raise ValueError("it holds only 0 and 1")
    pixels = pixels.reshape(pixels.shape[:2]) if bands == 1 else pixels
    picture = NetpbmFile.fromdata(pixels, magicnumber=magic, maxval=largest)  # type: ignore[arg-type]
    picture.write(file)  # type: ignore[arg-type]
