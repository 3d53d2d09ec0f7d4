"""Turns any file into a cbic file, and proves that it comes back."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import zstandard

import cbic
from cbic_tools import extents, formats
from cbic_tools.coder import Coder
from cbic_tools.container import MOST_PART_BYTES, Part, Summary, Writer
from cbic_tools.errors import CompressedError, UnsuitableError, UsageError
from cbic_tools.extents import File, scratch_file, sha256
from cbic_tools.raster import BLOCK_BYTES, Raster
from cbic_tools.unpacking import prove

_ZSTD_LEVEL = 6
_IMAGES_LISTED = 8
_LONGEST_REASON = 200


def signature(facts: os.stat_result) -> tuple[int, int, int]:
    """What changes when a file does, even if its writer sets the old time back."""
    return facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


@dataclass(frozen=True)
class Source:
    file: File
    facts: os.stat_result
    sha256: bytes
    suffix: bytes


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """Raises UsageError at the end if the file has changed meanwhile."""
    # Without O_NONBLOCK, a named pipe would hang here.
    with open(path, "rb", opener=lambda p, flags: os.open(p, flags | os.O_NONBLOCK)) as opened:
        facts = os.fstat(opened.fileno())
        if not stat.S_ISREG(facts.st_mode):
            raise UsageError("not an ordinary file")
        file = io.BytesIO(opened.read()) if facts.st_size <= BLOCK_BYTES else opened
        yield Source(file, facts, sha256(file), os.fsencode(path.suffix.lower()))
        if signature(os.fstat(opened.fileno())) != signature(facts):
            raise UsageError("it changed while it was being read")


@contextmanager
def pixels_in(
    file: File, scratch: Path, *, identical: bool = False
) -> Iterator[tuple[File, list[Raster]]]:
    """The file itself or an uncompressed form of it, and where the pixels are in that.

    Raises:
        UsageError: The reason why there are none.
    """
    name = formats.identify(file)
    if not name:
        raise UnsuitableError("it is not an image in a format that cbic reads")
    with ExitStack() as cleanup:
        with formats.reading(name):
            try:
                rasters = formats.module(name).locate(file)
            except CompressedError:
                if identical:
                    raise UnsuitableError("its compression was to be kept") from None
                compressed, file = file, cleanup.enter_context(scratch_file(scratch))
                rasters = formats.module(name).expand(compressed, file)
        rasters = [raster for raster in rasters if all(raster.shape)]
        size = extents.size_of(file)
        if any(sum(extent) > size for raster in rasters for extent in raster.extents):
            raise UsageError(f"it cannot be read as {name}: the file is cut short")
        if not rasters:
            raise UnsuitableError("it holds no uncompressed pixels")
        if any(each.working_size(prod(each.tile or ())) > MOST_PART_BYTES for each in rasters):
            raise UnsuitableError(
                f"a tile or a packed row is past the limit of {MOST_PART_BYTES:,} bytes"
            )
        yield file, rasters


def _write(
    output: File, summary: Summary, plain: File, rasters: list[Raster], coder: Coder
) -> None:
    output.seek(0)
    output.truncate()
    writer = Writer(output, summary)
    compressor = zstandard.ZstdCompressor(_ZSTD_LEVEL, write_checksum=True)
    # Headers go first, so that a cut file can still be salvaged.
    rest = extents.gaps((each for raster in rasters for each in raster.extents), summary.size)
    for places in extents.pieces(rest):
        payload = compressor.compress(extents.read(plain, places))
        writer.add(Part(codec="zstd", extents=places), payload)
    for number, raster in enumerate(rasters):
        for origin, block in raster.blocks():
            part = Part(
                codec="cbic",
                extents=block.extents,
                tile=list(block.tile or ()),
                bits=block.bits,
                image=number,
                origin=list(origin) if any(origin) else [],
            )
            array = block.to_array(extents.read(plain, block.extents))
            writer.add(part, coder.encode(array, block.axes))


def _pack_pixels(
    source: Source, summary: Summary, output: File, coder: Coder, scratch: Path, identical: bool
) -> Summary:
    size = summary.size
    with pixels_in(source.file, scratch, identical=identical) as (plain, rasters):
        images = [str(raster) for raster in rasters[:_IMAGES_LISTED]]
        if len(rasters) > _IMAGES_LISTED:
            images.append(f"{len(rasters) - _IMAGES_LISTED:,} more")
        summary = replace(summary, kept="exact", images=images)
        if plain is not source.file:
            summary = replace(
                summary,
                kept="recompressed",
                size=extents.size_of(plain),
                sha256=sha256(plain),
                original_size=size,
            )
        _write(output, summary, plain, rasters, coder)
    if output.tell() >= size:
        raise UnsuitableError("coding its pixels would not make it smaller")
    try:
        prove(output, source.file, coder, scratch)
    except (UsageError, cbic.StreamError) as error:
        raise UnsuitableError(str(error)) from error
    return summary


def pack(
    source: Source, output: File, coder: Coder, scratch: Path, *, identical: bool = False
) -> Summary:
    """Write a cbic file to `output`, which can be read too.

    Args:
        scratch: A folder for large intermediate files.
        identical: Keep the bytes of a file that would come back recompressed.
    """
    summary = Summary(
        kept="bytes",
        size=extents.size_of(source.file),
        sha256=source.sha256,
        format=formats.identify(source.file),
        suffix=source.suffix,
    )
    try:
        return _pack_pixels(source, summary, output, coder, scratch, identical)
    except UsageError as error:
        reason = str(error).encode(errors="replace").decode()[:_LONGEST_REASON]
        summary = replace(summary, reason=reason)
    _write(output, summary, source.file, [], coder)
    prove(output, source.file, coder, scratch)
    return summary


def looks_broken(summary: Summary) -> bool:
    """It starts like an image, but its format's reader refuses it."""
    return summary.reason.startswith("it cannot be read as")
