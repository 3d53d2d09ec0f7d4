from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from cbic_tools.errors import UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import MAP_ABOVE, Image, only_image
from cbic_tools.raster import Raster


def _is_codable(dtype: np.dtype[np.generic]) -> bool:
    return dtype.kind in "biufc" and dtype.char not in "gG"


def locate(file: File) -> list[Raster]:
    is_first_version = npy_format.read_magic(file) == (1, 0)
    shape, is_fortran, dtype = (
        npy_format.read_array_header_1_0(file)
        if is_first_version
        else npy_format.read_array_header_2_0(file)
    )
    if not _is_codable(dtype):
        raise UnsuitableError("its elements are not numbers of 8 to 64 bits")
    if min(shape, default=0) < 0:
        raise ValueError(f"its shape is {shape}")
    # Fortran order is C order with the axes reversed.
    raster = Raster.at(file.tell(), shape[::-1] if is_fortran else shape, dtype)
    return [replace(raster, visible=shape)]


def read(path: Path) -> list[Image]:
    array = np.load(path, mmap_mode="r" if path.stat().st_size > MAP_ABOVE else None)
    return [Image(str(path), array)] if _is_codable(array.dtype) else []


def write(file: File, images: list[Image], suffix: str) -> None:
    np.save(file, only_image(images).pixels)
