"""FITS. Importing astropy takes longer than coding a frame, so `locate` does without it."""

import re
import warnings
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from cbic_tools import extents
from cbic_tools.errors import UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import MAP_ABOVE, Image
from cbic_tools.raster import Raster

# Headers are kept as they are, so their departures from the standard do not matter.
warnings.filterwarnings("ignore", module="astropy")

_BLOCK, _CARD = 2880, 80
_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_STRUCTURAL = re.compile(
    rb"END {5}|(XTENSION|BITPIX|NAXIS\d{0,3}|[PG]COUNT|GROUPS|ZIMAGE) *=[ ']*([-+\w.]*)"
)


def _structure(file: File) -> dict[str, str]:
    """The cards that say how large an HDU is. It leaves `file` at the HDU's data."""
    cards: dict[str, str] = {}
    while len(block := file.read(_BLOCK)) == _BLOCK:
        for start in range(0, _BLOCK, _CARD):
            if card := _STRUCTURAL.match(block, start, start + _CARD):
                if not card[1]:
                    return cards
                cards.setdefault(card[1].decode(), card[2].decode())
    raise ValueError("the file is cut short")


def _data(cards: dict[str, str], offset: int) -> tuple[Raster, int]:
    """An HDU's array, and all its data's bytes. A table is an array of bytes, then a heap."""
    try:
        shape = tuple(int(cards[f"NAXIS{n}"]) for n in range(int(cards["NAXIS"]), 0, -1))
        bits = int(cards["BITPIX"])
    except KeyError as error:
        raise ValueError(f"a header lacks {error}") from None
    if bits not in _DTYPES:
        raise ValueError(f"its BITPIX is {bits}")
    dtype = np.dtype(_DTYPES[bits])
    extra, groups = int(cards.get("PCOUNT", 0)), int(cards.get("GCOUNT", 1))
    if min(extra, groups, *shape) < 0:
        raise ValueError("an axis has a negative length")
    samples = prod(shape[:-1] if cards.get("GROUPS") == "T" else shape) if shape else 0
    return Raster.at(offset, shape or (0,), dtype), groups * (extra + samples) * dtype.itemsize


def locate(file: File) -> list[Raster]:
    rasters, is_compressed = [], False
    size, position = extents.size_of(file), 0
    while position < size:
        file.seek(position)
        if position and file.read(8) != b"XTENSION":
            break
        file.seek(position)
        cards = _structure(file)
        raster, data_bytes = _data(cards, file.tell())
        if not position or cards.get("XTENSION") == "IMAGE":
            rasters.append(raster)
        is_compressed |= "ZIMAGE" in cards
        end = file.tell() + data_bytes
        if end > size:
            raise ValueError("the file is cut short")
        position = end + -end % _BLOCK
    if is_compressed and not any(all(raster.shape) for raster in rasters):
        raise UnsuitableError("its images are compressed already")
    return rasters


def _image(name: str, hdu: Any) -> Image:
    pixels, scale, zero = hdu.data, hdu.header.get("BSCALE", 1), hdu.header.get("BZERO", 0)
    sign_bit = 1 << (8 * pixels.itemsize - 1)
    # These offsets are how FITS spells unsigned integers and signed bytes.
    if (pixels.dtype.kind, scale, zero) in (("i", 1, sign_bit), ("u", 1, -sign_bit)):
        flipped = pixels.view(f"{pixels.dtype.byteorder}u{pixels.itemsize}") ^ sign_bit
        return Image(name, flipped if zero > 0 else flipped.view("i1"))
    is_scaled = (scale, zero) != (1, 0)
    return Image(
        name, pixels, caveat=f"BSCALE {scale} and BZERO {zero} are not applied" * is_scaled
    )


def read(path: Path) -> list[Image]:
    from astropy.io import fits

    mapped = path.stat().st_size > MAP_ABOVE
    with fits.open(path, do_not_scale_image_data=True, memmap=mapped) as hdus:
        return [_image(str(path), hdu) for hdu in hdus if hdu.is_image and hdu.data is not None]


def write(file: File, images: list[Image], suffix: str) -> None:
    from astropy.io import fits

    hdus = fits.HDUList()
    for image in images:
        pixels = image.pixels
        if pixels.dtype.kind == "c":
            raise ValueError("it holds no complex numbers")
        widened = {"?": "u1", "e": "f4"}.get(pixels.dtype.char, pixels.dtype.newbyteorder("="))
        hdus.append(fits.ImageHDU(pixels.astype(widened)))
    hdus.writeto(file)
