"""The sizes of images, alone and joined, under any compressor."""

import lzma
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

import cbic
from cbic_analysis.similarity.pixels import Array

Compressor = str | Callable[[bytes], bytes]
Size = Callable[..., float]
"""Takes one image or two, and returns the bytes that they take together."""

COMPRESSORS = ("zlib", "zstd", "lzma", "cbic")

_REACH = {"zlib": (32 << 10) - 262, "zstd": 1 << 30, "lzma": 1 << 28}


def _zstd(text: bytes) -> bytes:
    import zstandard

    parameters = zstandard.ZstdCompressionParameters.from_level(
        3, source_size=len(text), window_log=max(10, len(text).bit_length()), enable_ldm=True
    )
    return zstandard.ZstdCompressor(compression_params=parameters).compress(text)


def _lzma(text: bytes) -> bytes:
    only = {"id": lzma.FILTER_LZMA2, "dict_size": max(4096, len(text))}
    return lzma.compress(text, lzma.FORMAT_RAW, filters=[only])


def _size_of_bytes(compress: Callable[[bytes], bytes], *images: Array) -> float:
    return len(compress(b"".join(image.tobytes() for image in images)))


def _size_with_cbic(*images: Array) -> float:
    """The codec looks only nearby, so the images' rows alternate as far as all reach."""
    pictures = [image.reshape(-1, *image.shape[-2:]) for image in images]
    rows, columns, bands = np.min([picture.shape for picture in pictures], axis=0)
    shared = np.stack([picture[:rows, :columns, :bands] for picture in pictures], axis=1)
    parts = [shared.reshape(rows * len(images), columns, bands)]
    for each in pictures:
        parts += [each[rows:], each[:rows, columns:], each[:rows, :columns, bands:]]
    return sum(len(cbic.encode(part, axes="YXC", threads=1)) for part in parts if part.size)


def size_under(compressor: Compressor | None, largest: int) -> Size:
    """For images of up to `largest` bytes. None is zlib as far as it reaches, then zstd."""
    if callable(compressor):
        return partial(_size_of_bytes, compressor)
    name = compressor or ("zlib" if largest <= _REACH["zlib"] else "zstd")
    if name not in COMPRESSORS:
        raise ValueError(f"compressor is {name!r}, not one of {', '.join(COMPRESSORS)}")
    if name == "cbic":
        return _size_with_cbic
    if largest > _REACH[name]:
        raise ValueError(
            f"{name} looks back {_REACH[name]:,} bytes, so it cannot compare images "
            f"of {largest:,}; choose another compressor"
        )
    functions: dict[str, Callable[[bytes], bytes]]
    functions = {"zlib": zlib.compress, "zstd": _zstd, "lzma": _lzma}
    return partial(_size_of_bytes, functions[name])
