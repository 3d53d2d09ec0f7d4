"""Turns a cbic file back into the file that it was made from."""

from collections.abc import Iterator
from math import prod
from pathlib import Path

import zstandard

import cbic
from cbic_tools import extents, formats
from cbic_tools.coder import Coder
from cbic_tools.container import MOST_PART_BYTES, Part, Reader, damaged
from cbic_tools.errors import UsageError
from cbic_tools.extents import Extent, File, scratch_file, sha256
from cbic_tools.raster import Array, Raster

# Tiling doubles the axes, and NumPy allows 64.
_MOST_TILED_AXES = 32


def place_of(part: Part, stream: cbic.Info | Array) -> Raster:
    """How a stream's array lies in the part's extents. Raises if it does not fill them."""
    shape, dtype, samples = stream.shape, stream.dtype, prod(stream.shape)
    raster = Raster(shape, dtype, part.extents, tile=tuple(part.tile) or None, bits=part.bits)
    tile_fits = not part.tile or (
        len(part.tile) == len(shape) <= _MOST_TILED_AXES
        and all(side and n % side == 0 for n, side in zip(shape, part.tile, strict=True))
    )
    bits_fit = not part.bits or (
        part.tile and dtype.kind == "u" and part.bits <= 8 * dtype.itemsize
    )
    if not (
        tile_fits
        and bits_fit
        and raster.working_size(samples) <= MOST_PART_BYTES
        and raster.stored_size(samples) == extents.total(part.extents)
    ):
        raise damaged("a stream does not fit its place")
    return raster


def decode_part(part: Part, payload: bytes, coder: Coder) -> bytes | memoryview:
    if part.codec == "cbic":
        # The place is checked first: a short stream can claim an array of any size.
        return place_of(part, cbic.info(payload)).to_bytes(coder.decode(payload))
    try:
        if zstandard.frame_content_size(payload) == extents.total(part.extents):
            return zstandard.ZstdDecompressor().decompress(payload, allow_extra_data=False)
    except zstandard.ZstdError:
        pass
    raise damaged("a part that holds no pixels fails its checksum")


def _decoded_parts(
    reader: Reader, coder: Coder
) -> Iterator[tuple[list[Extent], bytes | memoryview]]:
    assert reader.summary
    parts = list(reader.parts())
    if extents.gaps((each for part, _ in parts for each in part.extents), reader.summary.size):
        raise damaged("it is cut short")
    for part, place in parts:
        yield part.extents, decode_part(part, extents.read(reader.file, [place]), coder)


def _assemble(reader: Reader, output: File, coder: Coder) -> None:
    assert reader.summary
    for places, data in _decoded_parts(reader, coder):
        extents.write(output, places, data)
    if sha256(output) != reader.summary.sha256:
        raise damaged("what it decodes to fails its SHA-256")


def unpack(
    packed: File, output: File, coder: Coder, scratch: Path, *, quick: bool = False
) -> None:
    """Write the original to `output`, which is empty and can be read too.

    `quick` spends no time on making a PNG small.
    """
    reader = Reader(packed)
    assert reader.summary
    if reader.summary.needs_deflating:
        with scratch_file(scratch) as plain:
            _assemble(reader, plain, coder)
            with formats.reading("PNG"):
                formats.module("PNG").finish(plain, output, quick=quick)
    else:
        _assemble(reader, output, coder)


def prove(packed: File, source: File, coder: Coder, scratch: Path) -> None:
    """Decode `packed` and compare it with `source`.

    Raises:
        UsageError: They differ.
        cbic.Error: It cannot be decoded.
    """
    reader = Reader(packed)
    summary = reader.summary
    assert summary
    if summary.kept == "recompressed":
        with scratch_file(scratch) as restored:
            unpack(packed, restored, coder, scratch, quick=True)
            with formats.reading(summary.format):
                same = formats.module(summary.format).same_content(source, restored)
    else:
        same = extents.size_of(source) == summary.size and all(
            # Of the same length; unlike ==, this is quick with a memoryview.
            extents.read(source, places).startswith(data)
            for places, data in _decoded_parts(reader, coder)
        )
    if not same:
        raise UsageError("a trial restore differs from the original")
