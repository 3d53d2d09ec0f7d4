"""PNG. Only the image data is ever rewritten; every other chunk stays as it is."""

import logging
import mmap
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from cbic_tools import extents
from cbic_tools.errors import CompressedError, UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import Image, as_picture
from cbic_tools.interrupting import interruptibly
from cbic_tools.raster import Array, Raster, pack_rows

# libpng warns of harmless things, such as interlacing.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)

MOST_BYTES = 1 << 30
"""Of the file, and of its samples: a PNG is decoded whole."""

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBBBB")
_GREY, _PALETTE = 0, 3
_BANDS = {_GREY: 1, 2: 3, _PALETTE: 1, 4: 2, 6: 4}
_UNFILTERED, _PAETH = 0, 4
_SLICE_BYTES = 1 << 18
# The first row and column of each interlaced pass, then its steps down and across.
_ADAM7 = [
    (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2),
    (1, 0, 2, 1),
]  # fmt: skip
# Chunks that the standard marks unsafe to copy, but that depend on the samples alone.
_ABOUT_SAMPLES = b"""IHDR PLTE IDAT IEND tRNS cHRM gAMA iCCP sBIT sRGB cICP mDCV cLLI bKGD
    hIST sPLT tIME acTL fcTL fdAT pCAL sCAL sTER""".split()


def _chunk(kind: bytes, data: bytes) -> bytes:
    return (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    )


@dataclass
class _Png:
    """A file as the bytes before, of and after its image data."""

    before: memoryview
    image_data: memoryview
    after: memoryview
    chunks: dict[bytes, memoryview]

    def __post_init__(self) -> None:
        self.header = _HEADER.unpack(self.chunks[b"IHDR"])
        width, height, self.depth, self.colour, _, _, self.is_interlaced = self.header
        if self.depth not in (1, 2, 4, 8, 16) or self.colour not in _BANDS:
            raise ValueError("its depth or colour type is not in the standard")
        bands = _BANDS[self.colour]
        self.shape = (height, width, bands) if bands > 1 else (height, width)
        self.dtype: np.dtype[Any] = np.dtype(">u2" if self.depth == 16 else "u1")
        self.sample_bytes = prod(self.shape) * self.dtype.itemsize
        if self.sample_bytes > MOST_BYTES:
            raise UnsuitableError(f"its samples are past the limit of {MOST_BYTES:,} bytes")

    def samples(self) -> Array:
        """As stored. libpng would apply a palette or a colour key, so it sees neither."""
        colour = _GREY if self.colour == _PALETTE else self.colour
        header = _chunk(b"IHDR", _HEADER.pack(*self.header[:3], colour, *self.header[4:]))
        bare = b"".join([_SIGNATURE, header, self.image_data, _chunk(b"IEND", b"")])
        samples: Array = interruptibly(lambda: imagecodecs.png_decode(bare), self.sample_bytes)
        return samples >> (8 - self.depth) if self.depth < 8 else samples


def _chunks(content: memoryview) -> Iterator[tuple[bytes, int, int]]:
    """The kind, start and end of each."""
    position, kind = len(_SIGNATURE), b""
    while kind != b"IEND":
        end = position + 12 + int.from_bytes(content[position : position + 4])
        if end > len(content):
            raise ValueError("the file is cut short")
        kind = bytes(content[position + 4 : position + 8])
        if not kind.isalpha():
            raise ValueError(f"there is no chunk at byte {position:,}")
        yield kind, position, end
        position = end


def _parse(content: memoryview) -> _Png:
    chunks, image_data = {}, []
    for kind, start, end in _chunks(content):
        chunks[kind] = content[start + 8 : end - 4]
        if kind == b"IDAT":
            image_data.append((start, end - start))
    if len(image_data := extents.joined(image_data)) != 1:
        raise ValueError("its image data is missing or scattered")
    start, end = image_data[0][0], sum(image_data[0])
    return _Png(content[:start], content[start:end], content[end:], chunks)


def _load(file: File) -> _Png:
    if extents.size_of(file) > MOST_BYTES:
        raise UnsuitableError(f"it is past the limit of {MOST_BYTES:,} bytes for a PNG")
    file.seek(0)
    return _parse(memoryview(file.read()))


def locate(file: File) -> list[Raster]:
    for kind in _load(file).chunks:
        if kind[3:].isupper() and kind not in _ABOUT_SAMPLES:
            raise UnsuitableError(f"its chunk {kind!r} may depend on the compressed bytes")
    raise CompressedError


def expand(file: File, plain: File) -> list[Raster]:
    png = _load(file)
    plain.writelines([png.before, _chunk(b"IDAT", b""), png.after])
    raster = Raster.at(plain.tell(), png.shape, png.dtype)
    plain.write(png.samples().astype(png.dtype, copy=False).data)
    return [raster]


def _paeth(rows: Array, pixel_bytes: int) -> Array:
    """Each row but the first, less the standard's prediction of its bytes."""
    padded = np.pad(rows, ((0, 0), (pixel_bytes, 0))).astype(np.int16)
    left, corner = padded[1:, :-pixel_bytes], padded[:-1, :-pixel_bytes]
    above = padded[:-1, pixel_bytes:]
    to_left, to_above = abs(above - corner), abs(left - corner)
    to_corner = abs(left + above - 2 * corner)
    other = np.where(to_above <= to_corner, above, corner)
    predicted = np.where(to_left <= np.minimum(to_above, to_corner), left, other)
    residuals: Array = rows[1:] - predicted.astype(np.uint8)
    return residuals


def _scanlines(samples: Array, depth: int, *, filtered: bool) -> Iterator[Array]:
    """A few rows at a time, so that Ctrl-C is heard."""
    step = _SLICE_BYTES // samples[0].nbytes + 1
    above = np.zeros((1, samples[0].nbytes), np.uint8)
    for start in range(0, len(samples), step):
        rows = np.ascontiguousarray(samples[start : start + step])
        rows = pack_rows(rows, depth) if depth < 8 else rows.reshape(len(rows), -1).view("u1")
        if filtered:
            rows, above = _paeth(np.vstack([above, rows]), samples[0, :1].nbytes), rows[-1:]
        yield np.insert(rows, 0, _PAETH if filtered else _UNFILTERED, axis=1)


def finish(plain: File, output: File, *, quick: bool) -> None:
    """The reverse of `expand`."""
    plain.flush()
    png = _parse(memoryview(mmap.mmap(plain.fileno(), 0, access=mmap.ACCESS_READ)))
    split = len(png.after) - png.sample_bytes
    if not 0 < split <= MOST_BYTES - len(png.before):
        raise ValueError("its samples do not match its header")
    samples = np.frombuffer(png.after, png.dtype, offset=split).reshape(png.shape)
    deflater = zlib.compressobj(0 if quick else 6)
    # As the standard recommends.
    filtered = not quick and png.depth >= 8 and png.colour != _PALETTE
    output.write(png.before)
    for y, x, down, across in _ADAM7 if png.is_interlaced else [(0, 0, 1, 1)]:
        if (reduced := samples[y::down, x::across]).size:
            for lines in _scanlines(reduced, png.depth, filtered=filtered):
                if data := deflater.compress(lines.tobytes()):
                    output.write(_chunk(b"IDAT", data))
    output.writelines([_chunk(b"IDAT", deflater.flush()), png.after[:split]])


def same_content(first: File, second: File) -> bool:
    one, other = _load(first), _load(second)
    same_metadata = (one.before, one.after) == (other.before, other.after)
    return same_metadata and np.array_equal(one.samples(), other.samples())


def _palette(png: _Png) -> Array:
    colours = np.zeros((256, 4), np.uint8)
    listed = np.frombuffer(png.chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    opacity = np.frombuffer(png.chunks.get(b"tRNS", b""), np.uint8)
    colours[: len(listed), :3] = listed
    colours[:, 3] = 255
    colours[: len(opacity), 3] = opacity
    return colours if len(opacity) else colours[:, :3]


def read(path: Path) -> list[Image]:
    with path.open("rb") as file:
        png = _load(file)
    palette = _palette(png) if png.colour == _PALETTE else None
    caveats = {
        "only the first frame of the animation is read": b"acTL" in png.chunks,
        "its transparent colour is not marked": b"tRNS" in png.chunks and palette is None,
        f"white is {2**png.depth - 1}": png.depth < 8 and palette is None,
    }
    caveat = "; ".join(text for text, applies in caveats.items() if applies)
    return [Image(str(path), png.samples(), palette=palette, caveat=caveat)]


def write(file: File, images: list[Image], suffix: str) -> None:
    pixels = as_picture(images)
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        raise ValueError("it holds a single picture of at most four bands")
    file.write(imagecodecs.png_encode(pixels))
