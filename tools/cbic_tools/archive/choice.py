"""Builds a library from a sample of the files, if it will earn its space."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path

import cbic
from cbic_tools import extents
from cbic_tools.archive import layout
from cbic_tools.archive.entry import Entry
from cbic_tools.errors import UsageError
from cbic_tools.packing import pixels_in
from cbic_tools.raster import BLOCK_BYTES, Array
from cbic_tools.terminal import warn

_FRAME_BYTES, _SAMPLE_BYTES, _MOST_FRAMES = 2 << 20, 48 << 20, 1024
_LEAST_FRAMES, _MOST_BANDS = 4, 16
_COPIES = 2
_SMALLEST_LIBRARY = 64_000
# Streams must be this many times a library's copies before it is tried, and it is capped so.
_STREAMS_PER_LIBRARY = 4


@dataclass
class _Frame:
    pixels: Array
    weight: float
    """How many such frames the files hold."""
    is_from_large_file: bool

    def lessons(self) -> list[Array]:
        """A long stack is learnt slice by slice, which takes a build far less memory."""
        shape = self.pixels.shape
        if self.is_from_large_file and len(shape) > 2 and shape[-1] > _MOST_BANDS:
            return list(self.pixels.reshape(-1, *shape[-2:]))
        return [self.pixels]

    def cost(self, library: cbic.Library | None, effort: str) -> float:
        return self.weight * len(cbic.encode(self.pixels, library, effort))


def _frames_of(
    path: Path, size: int, places: list[float], share: float, scratch: Path, identical: bool
) -> Iterator[_Frame]:
    """The frames at these fractions of a file. Each place stands for `share` bytes."""
    with path.open("rb") as file, pixels_in(file, scratch, identical=identical) as found:
        plain, rasters = found
        blocks = [block for raster in rasters for _, block in raster.blocks(_FRAME_BYTES)]
        samples = sum(prod(block.shape) for block in blocks)
        chosen = [int(place * len(blocks)) for place in places]
        for index in sorted(set(chosen)):
            block = blocks[index]
            pixels = block.to_array(extents.read(plain, block.extents)).squeeze()
            weight = chosen.count(index) * share / size * samples / pixels.size
            yield _Frame(pixels, weight, size > BLOCK_BYTES)


def _sample(
    source: Path, files: Iterable[Entry], count: int, size: int, scratch: Path, identical: bool
) -> list[_Frame]:
    """Frames at even steps through the bytes of all the files."""
    wanted = min(_MOST_FRAMES, _SAMPLE_BYTES / min(_FRAME_BYTES, size / count))
    step, frames = size / wanted, list[_Frame]()
    ahead = step / 2
    for entry in files:
        places = []
        while ahead < entry.size:
            places.append(ahead / entry.size)
            ahead += step
        ahead -= entry.size
        if places and sum(frame.pixels.nbytes for frame in frames) < 2 * _SAMPLE_BYTES:
            with suppress(UsageError, OSError):  # the ingest itself reports bad files
                path = source / entry.path
                frames += _frames_of(path, entry.size, places, step, scratch, identical)
    return frames


def library_for(
    source: Path,
    files: Iterable[Entry],
    *,
    count: int,
    size: int,
    to_come: int,
    scratch: Path,
    effort: str,
    identical: bool,
) -> cbic.Library:
    """For `to_come` bytes like `files`, of which there are `count`, of `size` bytes."""
    least = _STREAMS_PER_LIBRARY * _COPIES * _SMALLEST_LIBRARY
    if to_come < least or not size:
        return cbic.Library.builtin()
    frames = _sample(source, files, count, size, scratch, identical)
    builtin_costs = [frame.cost(None, effort) for frame in frames]
    streams = sum(builtin_costs) * to_come / size
    if len(frames) < _LEAST_FRAMES or streams < least:
        return cbic.Library.builtin()

    known = len(frames) * 3 // 4
    warn(f"building a library from {known} frames; `-l builtin` skips this")
    try:
        library = cbic.build_library(
            (lesson for frame in frames[:known] for lesson in frame.lessons()),
            scratch / f"{to_come}.cbl",
            efforts=(effort,),
            max_size=int(streams / _COPIES / _STREAMS_PER_LIBRARY),
            mode=layout.FILE_MODE,
        )
    except cbic.ArgumentError as error:  # the cap leaves no room for this effort's mixers
        warn(f"{error}: using the built-in one")
        return cbic.Library.builtin()
    ratio = sum(frame.cost(library, effort) for frame in frames[known:]) / sum(
        builtin_costs[known:]
    )
    saved, spent = (1 - ratio) * streams, _COPIES * library.size
    verdict = "using it" if saved > spent else "using the built-in one"
    warn(f"it takes {spent:,} bytes and would save about {max(saved, 0):,.0f}: {verdict}")
    return library if saved > spent else cbic.Library.builtin()
