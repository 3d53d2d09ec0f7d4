import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.utils import get_nr_frames, pixel_array
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from cbic_tools.errors import UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import Image, dicom_jpeg
from cbic_tools.raster import Raster

# Elements are kept as they are, so their departures from the standard do not matter.
warnings.filterwarnings("ignore", module="pydicom")
dicom_jpeg.register()

_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def _open(source: Any, defer_size: int | None = None) -> tuple[Any, str | None]:
    """The data set, and the name of the element that holds its pixels."""
    dataset = pydicom.dcmread(source, defer_size, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:  # older scanners write no preamble
        is_implicit = dataset.original_encoding[0]
        syntax = ImplicitVRLittleEndian if is_implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset, next((name for name in _PIXEL_ELEMENTS if name in dataset), None)


def locate(file: File) -> list[Raster]:
    dataset, name = _open(file, defer_size=1024)
    if not name:
        return []
    syntax = dataset.file_meta.TransferSyntaxUID
    if not syntax.is_transfer_syntax or syntax.is_compressed or syntax.is_deflated:
        raise UnsuitableError(f"it is compressed already ({syntax.name})")
    if dataset.BitsAllocated not in (8, 16, 32, 64):
        raise UnsuitableError(f"its samples have {dataset.BitsAllocated} bits")

    kind = "f" if name != "PixelData" else "i" if dataset.get("PixelRepresentation") else "u"
    order = "<" if syntax.is_little_endian else ">"
    dtype = np.dtype(f"{order}{kind}{dataset.BitsAllocated // 8}")
    is_subsampled = dataset.get("PhotometricInterpretation") == "YBR_FULL_422"
    sizes = {
        "Z": int(get_nr_frames(dataset)),
        "Y": dataset.Rows,
        "X": dataset.Columns,
        "C": 2 if is_subsampled else dataset.get("SamplesPerPixel", 1),
    }
    if min(sizes.values()) < 0:
        raise ValueError("its number of frames is negative")
    stored = "ZCYX" if dataset.get("PlanarConfiguration") else "ZYXC"
    axes = "".join(axis for axis in stored if axis in "YX" or sizes[axis] > 1)
    offset = dataset.get_item(name, keep_deferred=True).value_tell
    return [Raster.at(offset, tuple(sizes[axis] for axis in axes), dtype, axes)]


def read(path: Path) -> list[Image]:
    dataset, name = _open(path)
    if not name:
        return []
    pixels = pixel_array(dataset, raw=True, correct_unused_bits=False)
    axes = "YXC" if dataset.SamplesPerPixel > 1 else "YX"
    caveats = []
    slope, intercept = dataset.get("RescaleSlope") or 1, dataset.get("RescaleIntercept") or 0
    if (slope, intercept) != (1, 0):
        caveats.append(f"RescaleSlope {slope} and RescaleIntercept {intercept} are not applied")
    if dataset.PhotometricInterpretation not in ("MONOCHROME2", "RGB"):
        caveats.append(f"the samples are {dataset.PhotometricInterpretation}")
    return [Image(str(path), pixels, axes.rjust(pixels.ndim, "Z"), caveat="; ".join(caveats))]
