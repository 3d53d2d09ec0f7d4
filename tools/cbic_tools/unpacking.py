"""Turns a cbic file back into the file that it was made from."""

import hashlib
import io
from collections.abc import Iterator
from math import prod
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import zstandard

from cbic_tools import extents, formats
from cbic_tools.coder import Coder
from cbic_tools.container import Part, Reader, Summary, damaged
from cbic_tools.errors import UsageError
from cbic_tools.extents import Extent, File
from cbic_tools.raster import BLOCK_BYTES, Array, Raster


def scratch_file(folder: Path) -> File:
    """Nameless, and in `folder` once it is large: the usual place is often memory."""
    return SpooledTemporaryFile(BLOCK_BYTES, dir=str(folder))


def sha256(file: Any) -> bytes:
    if isinstance(file, io.BytesIO):  # file_digest would copy it
        return hashlib.sha256(file.getvalue()).digest()
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()


def read_summary(file: File) -> Summary:
    summary = Reader(file).summary
    assert summary
    return summary


def bytes_of_pixels(part: Part, array: Array) -> memoryview:
    raster = Raster(
        array.shape, array.dtype, part.extents, tile=tuple(part.tile) or None, bits=part.bits
    )
    fits = not part.tile or (
        len(part.tile) == array.ndim <= 32
        and all(side and n % side == 0 for n, side in zip(array.shape, part.tile, strict=True))
    )
    if part.bits and (array.dtype.kind != "u" or part.bits > 8 * array.itemsize):
        fits = False
    if not fits or raster.stored_size(prod(array.shape)) != extents.total(part.extents):
        raise damaged("a stream does not fit its place")
    return raster.to_bytes(array)


def decode_part(part: Part, payload: bytes, coder: Coder) -> bytes | memoryview:
    if part.codec == "cbic":
        return bytes_of_pixels(part, coder.decode(payload))
    try:
        if zstandard.frame_content_size(payload) == extents.total(part.extents):
            return zstandard.decompress(payload)
    except zstandard.ZstdError:
        pass
    raise damaged("a part that holds no pixels fails its checksum")


def _decoded_parts(reader: Reader, coder: Coder) -> Iterator[tuple[list[Extent], Any]]:
    covered: list[Extent] = []
    for part, place in reader.parts():
        yield part.extents, decode_part(part, extents.read(reader.file, [place]), coder)
        covered += part.extents
    assert reader.summary
    if extents.gaps(covered, reader.summary.size):
        raise damaged("it is cut short")


def _assemble(packed: File, summary: Summary, output: File, coder: Coder) -> None:
    for places, data in _decoded_parts(Reader(packed), coder):
        extents.write(output, places, data)
    if sha256(output) != summary.sha256:
        raise damaged("what it decodes to fails its SHA-256")


def unpack(
    packed: File, output: File, coder: Coder, scratch: Path, *, quick: bool = False
) -> None:
    """Write the original to `output`, which is empty and can be read too.

    `quick` spends no time on making a PNG small.
    """
    summary = read_summary(packed)
    # The parts of a recompressed TIFF make up a TIFF; those of a PNG do not.
    if summary.kept == "recompressed" and summary.format == "PNG":
        with scratch_file(scratch) as plain:
            _assemble(packed, summary, plain, coder)
            formats.module("PNG").finish(plain, output, quick=quick)
    else:
        _assemble(packed, summary, output, coder)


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
