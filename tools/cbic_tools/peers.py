"""The codecs that cbic is measured against, each given its best chance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import imagecodecs
import numpy as np

from cbic_tools.raster import Array, default_axes

_MOST_BANDS = 4


@dataclass(frozen=True)
class Peer:
    name: str
    encode: Callable[[Array], Any]
    decode: Callable[[Any], Array]
    takes_floats: bool = False


def _jpeg_xl(effort: int, threads: int) -> Peer:
    return Peer(
        f"JPEG XL e{effort}",
        partial(imagecodecs.jpegxl_encode, lossless=True, effort=effort, numthreads=threads),
        partial(imagecodecs.jpegxl_decode, numthreads=threads),
        takes_floats=True,
    )


def all_peers(threads: int) -> dict[str, Peer]:
    return {
        "png": Peer("PNG", imagecodecs.png_encode, imagecodecs.png_decode),
        "jpegls": Peer("JPEG-LS", imagecodecs.jpegls_encode, imagecodecs.jpegls_decode),
        **{f"jxl{effort}": _jpeg_xl(effort, threads) for effort in (3, 7, 9)},
    }


def pictures_for(peer: Peer, image: Array) -> list[Array] | None:
    """The image as pictures that the peer can store, or None if it cannot.

    Signed data is shifted, and stacks and more than four bands go plane by plane.
    """
    if image.ndim < 2 or not image.size:
        return None
    if image.dtype.kind in "biu":
        lowest = int(image.min()) if image.dtype.kind == "i" else 0
        if int(image.max()) - lowest >= 1 << 16:
            return None
        shifted = image.astype(np.int64) - lowest
        image = shifted.astype(np.uint8 if image.itemsize == 1 else np.uint16)
    elif image.dtype.kind == "f" and image.itemsize <= 4 and peer.takes_floats:
        image = image.astype(image.dtype.newbyteorder("="))
    else:
        return None

    if image.ndim > 2 and 1 < image.shape[-1] <= _MOST_BANDS:
        pictures = image.reshape(-1, *image.shape[-3:])
    else:
        if "C" in default_axes(image.shape):
            image = np.moveaxis(image, -1, 0)
        pictures = image.reshape(-1, *image.shape[-2:])
    return [np.ascontiguousarray(picture) for picture in pictures]
