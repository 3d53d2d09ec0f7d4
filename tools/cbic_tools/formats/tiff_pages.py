"""Where the samples of a TIFF's pages lie when they are not compressed."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from math import prod
from typing import Any

import numpy as np
import tifffile

from cbic_tools import extents
from cbic_tools.extents import File
from cbic_tools.raster import Raster

# Tags are kept as they are, so those that tifffile cannot interpret do not matter.
logging.getLogger("tifffile").setLevel(logging.ERROR)

Page = Any


def open_tiff(file: File) -> Any:
    """Page by page, without opening the other files of a data set."""
    file.seek(0)
    tiff = tifffile.TiffFile(file, name="file", is_ome=False, is_scanimage=False)
    if not tiff.pages:
        raise ValueError("it has no pages, or is cut short")
    return tiff


def pages(tiff: Any) -> Iterator[Page]:
    """Every page once, with those that hang from others."""
    chains, seen = [tiff.pages], set()
    while chains:
        for page in chains.pop():
            if page.offset not in seen:
                seen.add(page.offset)
                page = page.aspage()
                yield page
                if page.subifds:
                    chains.append(page.pages)


def layout(page: Page) -> Raster | None:
    """The page as a raster with no extents; None if its samples are of an odd kind."""
    bits, (separate, depth, height, width, bands) = page.bitspersample, page.shaped
    if page.dtype is None or page.is_subsampled or not isinstance(bits, int) or not page.size:
        return None
    dtype, tile = page.dtype.newbyteorder(page.parent.byteorder), None
    if page.is_tiled:
        tile = (page.tiledepth, page.tilelength, page.tilewidth, bands)
        sides = zip((depth, height, width), tile, strict=False)
        depth, height, width = (-(-n // side) * side for n, side in sides)
    shape = (separate * depth, height, width, bands)
    raster = Raster(shape, dtype, [], "ZYXC", tile, visible=page.shape)
    if bits == 8 * dtype.itemsize:
        return raster
    if dtype.kind not in "bu":
        return None
    return replace(
        raster, dtype=np.dtype(f"u{dtype.itemsize}"), tile=tile or (1, 1, *shape[2:]), bits=bits
    )


def segment_sizes(page: Page, raster: Raster) -> list[int]:
    """The bytes of each strip or tile, uncompressed."""
    planes, height, width, bands = raster.shape
    if page.is_tiled:
        assert raster.tile
        count = prod(raster.shape) // prod(raster.tile)
    else:
        count = planes * -(-height // page.rowsperstrip)
    if count != len(page.dataoffsets) or count != len(page.databytecounts):
        raise ValueError("a page lacks some of its strips or tiles")
    if page.is_tiled:
        return [raster.stored_size(prod(raster.shape) // count)] * count
    row, step = raster.stored_size(width * bands), page.rowsperstrip
    return [row * min(step, height - y) for y in range(0, height, step)] * planes


def stacked(rasters: Iterable[Raster]) -> list[Raster]:
    """Runs of like pages as one array each, so that a slice can predict the next."""
    stacks = []
    for _, group in groupby(rasters, lambda r: (r.shape, r.dtype, r.tile, r.bits)):
        first, *others = run = list(group)
        if others:
            first = replace(
                first,
                shape=(len(run) * first.shape[0], *first.shape[1:]),
                visible=(len(run), *(first.visible or ())),
            )
        stacks.append(replace(first, extents=extents.joined(e for r in run for e in r.extents)))
    return stacks
