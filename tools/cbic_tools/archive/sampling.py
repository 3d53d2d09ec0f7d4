"""Draws frames from the files that are to be archived."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path

import cbic
from cbic_tools import extents
from cbic_tools.archive.entry import Entry
from cbic_tools.errors import UsageError
from cbic_tools.packing import pixels_in
from cbic_tools.raster import BLOCK_BYTES, Array, default_axes

_FRAME_BYTES, _SAMPLE_BYTES, _MOST_FRAMES = 2 << 20, 48 << 20, 1024


@dataclass
class Frame:
    pixels: Array
    weight: float
    """How many such frames the files hold."""
    is_from_large_file: bool

    def lessons(self) -> list[Array]:
        """A long stack is learnt slice by slice, which takes a build far less memory."""
        shape = self.pixels.shape
        if self.is_from_large_file and default_axes(shape).endswith("ZYX"):
            return list(self.pixels.reshape(-1, *shape[-2:]))
        return [self.pixels]

    def cost(self, library: cbic.Library | None, effort: str) -> float:
        return self.weight * len(cbic.encode(self.pixels, library, effort))


def spread_over(files: Iterable[Entry], step: float) -> Iterator[tuple[Entry, list[float]]]:
    """Places at even steps through the bytes of all the files, as fractions of each."""
    ahead = step / 2
    for entry in files:
        places = []
        while ahead < entry.size:
            places.append(ahead / entry.size)
            ahead += step
        ahead -= entry.size
        if places:
            yield entry, places


@dataclass(frozen=True)
class Sampler:
    source: Path
    scratch: Path
    identical: bool

    def frames_of(self, entry: Entry, places: list[float], share: float) -> Iterator[Frame]:
        """The frames at these fractions of a file. Each place stands for `share` bytes."""
        with (
            suppress(UsageError, OSError),  # the ingest itself reports bad files
            (self.source / entry.path).open("rb") as file,
            pixels_in(file, self.scratch, identical=self.identical) as (plain, rasters),
        ):
            blocks = [block for raster in rasters for _, block in raster.blocks(_FRAME_BYTES)]
            samples = sum(prod(block.shape) for block in blocks)
            chosen = [int(place * len(blocks)) for place in places]
            for index in sorted(set(chosen)):
                block = blocks[index]
                pixels = block.to_array(extents.read(plain, block.extents)).squeeze()
                weight = chosen.count(index) * share / entry.size * samples / pixels.size
                yield Frame(pixels, weight, entry.size > BLOCK_BYTES)

    def sample(
        self, files: Iterable[Entry], count: int, size: int, to_come: float
    ) -> list[Frame]:
        """From `count` files of `size` bytes, weighted to stand for `to_come` bytes."""
        wanted = min(_MOST_FRAMES, _SAMPLE_BYTES / min(_FRAME_BYTES, size / count))
        frames: list[Frame] = []
        for entry, places in spread_over(files, size / wanted):
            if sum(frame.pixels.nbytes for frame in frames) < 2 * _SAMPLE_BYTES:
                frames += self.frames_of(entry, places, to_come / wanted)
        return frames
