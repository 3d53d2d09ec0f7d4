from dataclasses import replace
from pathlib import Path
from typing import Any

import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from cbic_tools import extents
from cbic_tools.errors import CompressedError, UnsuitableError
from cbic_tools.extents import File
from cbic_tools.formats import MAP_ABOVE, Image
from cbic_tools.formats.tiff_expansion import expand, same_content
from cbic_tools.formats.tiff_pages import Page, layout, open_tiff, pages, segment_sizes, stacked
from cbic_tools.raster import Raster, default_axes

__all__ = ["expand", "locate", "read", "same_content", "write"]

_LOSSLESS = {
    COMPRESSION.CCITTRLE,
    COMPRESSION.CCITTFAX3,
    COMPRESSION.CCITTFAX4,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.PNG,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
    COMPRESSION.ZSTD_DEPRECATED,
}
# Their readers rely on the compression or on offsets of their own.
_FIXED_LAYOUTS = {"dng", "lsm", "micromanager", "ndpi", "philips", "stk", "svs"}
_MOST_SHARING = 4


def _raster(page: Page) -> Raster | None:
    raster = layout(page)
    if not raster or not all(page.databytecounts):
        return None
    sizes = segment_sizes(page, raster)
    return replace(raster, extents=extents.joined(zip(page.dataoffsets, sizes, strict=True)))


def _whole_stack(tiff: Any, first: Raster) -> Raster:
    """ImageJ and others describe only the first page of a long stack."""
    series = tiff.series[0]
    if not series.is_truncated or series.dataoffset is None:
        return first
    count = series.nbytes // tiff.pages.first.nbytes
    return replace(
        first,
        shape=(count * first.shape[0], *first.shape[1:]),
        extents=[(series.dataoffset, count * extents.total(first.extents))],
        visible=series.shape,
    )


def locate(file: File) -> list[Raster]:
    tiff, rasters, compressions = open_tiff(file), [], set()
    for page in pages(tiff):
        if page.compression != COMPRESSION.NONE:
            compressions.add(page.compression)
        elif raster := _raster(page):
            rasters.append(raster)
    if compressions and compressions <= _LOSSLESS and not tiff.flags & _FIXED_LAYOUTS:
        raise CompressedError
    if compressions and not rasters:
        names = sorted(getattr(code, "name", str(code)) for code in compressions)
        raise UnsuitableError(f"its compression ({', '.join(names)}) cannot be replaced")

    covered = sum(extents.total(raster.extents) for raster in rasters)
    size = extents.size_of(file)
    if any(sum(extent) > size for raster in rasters for extent in raster.extents):
        raise ValueError("the file is cut short")
    if covered > _MOST_SHARING * size:
        raise UnsuitableError("most of its strips or tiles share their bytes")
    if len(rasters) == len(tiff.pages) == 1 and 2 * covered <= size:
        return [_whole_stack(tiff, rasters[0])]
    return stacked(rasters)


def _image(name: str, series: Any) -> Image:
    page = series.keyframe
    pixels = series.asarray(out="memmap" if series.nbytes > MAP_ABOVE else None)
    axes = series.axes.replace("C", "Z").replace("S", "C") if "S" in series.axes else None
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return Image(name, pixels, axes, palette=page.colormap.T)
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    return Image(name, pixels, axes, caveat="0 is white" * is_inverted)


def read(path: Path) -> list[Image]:
    with tifffile.TiffFile(path, _multifile=False) as tiff:
        if not tiff.series:
            raise ValueError("it has no pages, or is cut short")
        return [_image(str(path), level) for series in tiff.series for level in series.levels]


def write(file: File, images: list[Image], suffix: str) -> None:
    is_large = sum(image.pixels.nbytes for image in images) > 2**32 - 2**26
    with tifffile.TiffWriter(file, bigtiff=is_large) as tiff:
        for image in images:
            pixels, axes = image.pixels, image.axes or ""
            if not axes and pixels.shape[-1:] != (1,):
                axes = default_axes(pixels.shape)
            planar = {"YXC": "contig", "CYX": "separate"}.get(axes[-3:])
            bands = pixels.shape[{"contig": -1, "separate": -3}[planar]] if planar else 1
            photometric = "rgb" if bands in (3, 4) else "minisblack"
            tiff.write(pixels, photometric=photometric, planarconfig=planar)
