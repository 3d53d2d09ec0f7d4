"""Brings arrays of any shape and dtype to one form."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

MOST_BANDS = 16

_PATCH_SIDE, _PATCHES = 64, 16
_GOLDEN = (math.sqrt(5) - 1) / 2
_WHITE, _DEEPEST = 255, 65535


def as_image(image: ArrayLike) -> Array:
    """Slices in any number of axes, then rows, columns and bands. It copies nothing."""
    if isinstance(image, np.ma.MaskedArray):
        image = np.where(image.mask, np.nan, image.data)
    array = np.asarray(image)
    if array.dtype.kind not in "biufc":
        raise ValueError(f"an image holds numbers, not {array.dtype}")
    if not array.ndim or not array.size:
        raise ValueError(f"an array of shape {array.shape} is not an image")
    if array.ndim < 3 or array.shape[-1] > MOST_BANDS:
        array = array[..., None]
    return array[(None,) * (4 - array.ndim)]


def as_real(pixels: Array) -> Array:
    """Magnitudes for complex numbers, and NaN for whatever is not finite."""
    values = (np.abs(pixels) if pixels.dtype.kind == "c" else pixels).astype(np.float64)
    if pixels.dtype.kind in "fc":
        values[~np.isfinite(values)] = np.nan
    return values


def sample_patches(image: Array) -> Array:
    """A small image whole, or patches spread evenly over a large one."""
    *slices, height, width, bands = image.shape
    if image.size // bands <= _PATCHES * _PATCH_SIDE**2:
        return image.reshape(-1, height, width, bands)
    rows = min(height, max(_PATCH_SIDE, _PATCH_SIDE**2 // width))
    columns = min(width, _PATCH_SIDE**2 // rows)
    patches = []
    for number in range(_PATCHES):
        share = (number + 0.5) / _PATCHES
        which = np.unravel_index(int(share * math.prod(slices)), slices)
        top = int(share * (height - rows + 1))
        left = int(number * _GOLDEN % 1 * (width - columns + 1))
        patches.append(image[which][top : top + rows, left : left + columns])
    return np.stack(patches)


def _step(values: Array) -> float:
    """What one level is worth, so that a change of storage type changes little."""
    bands = values.shape[-1]
    # One more than a multiple of the bands, so that each has its turn.
    magnitudes = np.abs(values.ravel()[:: 1 + values.size // (bands << 14) * bands])
    magnitudes = magnitudes[magnitudes > 0]
    if not magnitudes.size:
        return 1
    typical = float(np.median(magnitudes))
    if typical > _DEEPEST:
        return float(256.0 ** math.ceil(math.log(typical / _DEEPEST, 256)))
    if (magnitudes != np.rint(magnitudes)).any():
        return float(_WHITE ** min(0.0, math.ceil(math.log(typical, _WHITE)) - 1))
    if not _WHITE < magnitudes.max() <= _DEEPEST:
        return 1
    # Shallow samples are widened by a shift, or by repeating their byte.
    common = int(np.gcd.reduce(magnitudes.astype(np.int32)))
    return 257 if common % 257 == 0 else math.gcd(common, 256)


def as_levels(pixels: Array) -> Array:
    """Float32 on a scale where 1 is about the least difference that matters."""
    if pixels.itemsize == 1:
        return pixels.astype(np.float32) * (_WHITE if pixels.dtype == bool else 1)
    values = as_real(pixels)
    step, limit = max(_step(values), 1e-300), 1 << 24
    np.clip(values, -limit * step, limit * step, out=values)
    values /= step
    return values.astype(np.float32)
