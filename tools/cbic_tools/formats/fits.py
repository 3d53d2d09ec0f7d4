import warnings
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning

from cbic_tools import extents
from cbic_tools.errors import UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import MAP_ABOVE, Image
from cbic_tools.raster import Raster

# Headers are kept as they are, so their departures from the standard do not matter.
warnings.filterwarnings("ignore", category=AstropyWarning)

_BLOCK = 2880
_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


def _raster(header: Any, offset: int) -> Raster:
    """The data of any HDU. A table is an array of bytes."""
    shape = tuple(int(header[f"NAXIS{n}"]) for n in range(header["NAXIS"], 0, -1))
    if min(shape, default=0) < 0:
        raise ValueError("an axis has a negative length")
    return Raster.at(offset, shape or (0,), np.dtype(_DTYPES[header["BITPIX"]]))


def locate(file: File) -> list[Raster]:
    rasters, is_compressed = [], False
    size, position = extents.size_of(file), 0
    while position < size:
        file.seek(position)
        if position and file.read(8) != b"XTENSION":
            break
        file.seek(position)
        header = fits.Header.fromfile(file)
        raster = _raster(header, file.tell())
        if not position or header["XTENSION"] == "IMAGE":
            rasters.append(raster)
        is_compressed |= "ZIMAGE" in header
        end = file.tell() + max(header.data_size, 0)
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
    mapped = path.stat().st_size > MAP_ABOVE
    with fits.open(path, do_not_scale_image_data=True, memmap=mapped) as hdus:
        return [_image(str(path), hdu) for hdu in hdus if hdu.is_image and hdu.data is not None]


def write(file: File, images: list[Image], suffix: str) -> None:
    hdus = fits.HDUList()
    for image in images:
        pixels = image.pixels
        if pixels.dtype.kind == "c":
            raise ValueError("it holds no complex numbers")
        widened = {"?": "u1", "e": "f4"}.get(pixels.dtype.char, pixels.dtype.newbyteorder("="))
        hdus.append(fits.ImageHDU(pixels.astype(widened)))
    hdus.writeto(file)
