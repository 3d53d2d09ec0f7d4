"""Undoes a TIFF's compression.

Every byte that is not compressed pixels keeps its offset, so metadata survives
even where it holds offsets that no reader knows of.
"""

import struct
from dataclasses import replace
from functools import partial
from itertools import accumulate, zip_longest
from math import prod
from typing import Any

import numpy as np

from cbic_tools import extents
from cbic_tools.container import MOST_PART_BYTES
from cbic_tools.errors import UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats.tiff_pages import Page, layout, open_tiff, pages, segment_sizes, stacked
from cbic_tools.interrupting import interruptibly
from cbic_tools.raster import Array, Raster, pack_rows

_SET_TO_ONE = ("Compression", "Predictor", "FillOrder")
_OFFSETS = ("StripOffsets", "TileOffsets")
_BYTE_COUNTS = ("StripByteCounts", "TileByteCounts")
_SHORT, _LONG, _LONG8 = (3, "H"), (4, "I"), (16, "Q")

# An expansion may be this large, or this many times the file.
_ANY_FILE_MAY_TAKE, _MOST_GROWTH = 1 << 30, 200

# GDAL's cloud-optimised layout reserves this space for whoever moves the tiles.
_GDAL_INTACT = b"KNOWN_INCOMPATIBLE_EDITION=NO\n "
_GDAL_MOVED = b"KNOWN_INCOMPATIBLE_EDITION=YES\n"


def _segments(page: Page) -> list[extents.Extent]:
    return list(zip(page.dataoffsets, page.databytecounts, strict=True))


def _decoded(file: File, page: Page, index: int) -> Array:
    data = extents.read(file, [(page.dataoffsets[index], page.databytecounts[index])])
    decode = partial(page.decode, data, index, _fullsize=page.is_tiled)
    samples: Array = interruptibly(decode, len(data))[0]
    return samples


def _set_tag(
    plain: File, tiff: Any, tag: Any, kind: tuple[int, str], values: list[int]
) -> None:
    form = tiff.tiff
    data = struct.pack(f"{form.byteorder}{len(values)}{kind[1]}", *values)
    if len(data) > form.offsetsize:
        place = -(-extents.size_of(plain) // 8) * 8
        extents.write(plain, [(place, len(data))], data)
        data = struct.pack(form.offsetformat, place)
    plain.seek(tag.offset)
    plain.write(struct.pack(form.tagformat1, tag.code, kind[0]))
    plain.write(struct.pack(form.tagformat2, len(values), data))


def _plan(tiff: Any, size: int) -> list[extents.Extent]:
    """The extents to keep, once it is clear that the file can be expanded."""
    holes, needed = [], size
    for page in pages(tiff):
        raster = layout(page)
        if not raster or not all(page.databytecounts):
            raise UnsuitableError("a page is sparse, or its samples are of an unusual kind")
        sizes = segment_sizes(page, raster)
        if max(sizes) > MOST_PART_BYTES:
            raise UnsuitableError(
                f"a tile or strip is past the limit of {MOST_PART_BYTES:,} bytes"
            )
        holes += _segments(page)
        needed += sum(sizes) + 16 * (len(sizes) + 1)
    if max(map(sum, holes)) > size:
        raise ValueError("the file is cut short")
    if needed > max(_ANY_FILE_MAY_TAKE, _MOST_GROWTH * size):
        raise UnsuitableError(f"uncompressed, it would be over {_MOST_GROWTH} times as large")
    if needed >= 1 << 8 * tiff.tiff.offsetsize:
        raise UnsuitableError("uncompressed, it would be past classic TIFF's 4 GiB")
    return extents.gaps(holes, size)


def expand(file: File, plain: File) -> list[Raster]:
    tiff = open_tiff(file)
    for places in extents.pieces(_plan(tiff, extents.size_of(file))):
        data = extents.read(file, places)
        if places[0][0] == 0:
            data = data[:512].replace(_GDAL_INTACT, _GDAL_MOVED) + data[512:]
        extents.write(plain, places, data)

    # ImageJ expects an uncompressed stack in one run, so the tables follow all the pixels.
    plain.seek(-(-extents.size_of(plain) // 8) * 8)
    rasters, tables = [], []
    for page in pages(tiff):
        raster = layout(page)
        assert raster
        sizes, start = segment_sizes(page, raster), plain.tell()
        for index in range(len(sizes)):
            samples = _decoded(file, page, index).astype(raster.dtype, copy=False)
            if raster.bits:
                samples = pack_rows(samples.reshape(-1, prod(samples.shape[-2:])), raster.bits)
            plain.write(samples.ravel().view(np.uint8).data)
        rasters.append(replace(raster, extents=[(start, sum(sizes))]))
        tables.append(
            ([page.tags.get(n) for n in _SET_TO_ONE + _OFFSETS + _BYTE_COUNTS], start, sizes)
        )

    wide = _LONG8 if tiff.is_bigtiff else _LONG
    for tags, start, sizes in tables:
        offsets = list(accumulate(sizes[:-1], initial=start))
        for tag in filter(None, tags):
            if tag.name in _SET_TO_ONE:
                _set_tag(plain, tiff, tag, _SHORT, [1])
            else:
                _set_tag(plain, tiff, tag, wide, offsets if tag.name in _OFFSETS else sizes)
    return stacked(rasters)


def _metadata(file: File, page: Page) -> list[tuple[Any, ...]]:
    return [
        (tag.code, tag.dtype, extents.read(file, [(tag.valueoffset, tag.valuebytecount)]))
        for tag in page.tags
        if tag.name not in _SET_TO_ONE + _OFFSETS + _BYTE_COUNTS
    ]


def same_content(first: File, second: File) -> bool:
    for one, other in zip_longest(pages(open_tiff(first)), pages(open_tiff(second))):
        if one is None or other is None or _metadata(first, one) != _metadata(second, other):
            return False
        for index in range(len(one.dataoffsets)):
            if (
                _decoded(first, one, index).tobytes()
                != _decoded(second, other, index).tobytes()
            ):
                return False
    return True
