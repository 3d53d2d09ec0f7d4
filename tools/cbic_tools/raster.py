"""How an array lies in a file, told without reference to the file's format."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbic_tools.extents import Extent, divided

Array = NDArray[Any]
Shape = tuple[int, ...]

BLOCK_BYTES = 32 << 20
"""The most that is coded at a time, unless one tile is larger."""

_MOST_BANDS = 16


@dataclass(frozen=True)
class Raster:
    """The bytes of `extents`, joined, are the array's tiles in C order."""

    shape: Shape
    dtype: np.dtype[Any]
    extents: list[Extent]
    axes: str | None = None
    tile: Shape | None = None
    """It divides `shape`. None is a single sample, which makes plain C order."""
    bits: int = 0
    """Of a packed sample, or 0. A row, the last two axes of a tile, fills whole bytes."""
    visible: Shape | None = None
    """The shape without padding, as the user knows it."""

    @classmethod
    def at(
        cls, offset: int, shape: Shape, dtype: np.dtype[Any], axes: str | None = None
    ) -> "Raster":
        return cls(shape, dtype, [(offset, prod(shape) * dtype.itemsize)], axes)

    @property
    def _tile(self) -> Shape:
        return self.tile or (1,) * len(self.shape)

    @property
    def _grid(self) -> Shape:
        return tuple(n // side for n, side in zip(self.shape, self._tile, strict=True))

    @property
    def _row(self) -> int:
        return prod(self._tile[-2:])

    def working_size(self, samples: int) -> int:
        """The memory that coding this many takes. Packing spends a byte on each bit."""
        return samples * max(self.dtype.itemsize, self.bits)

    def stored_size(self, samples: int) -> int:
        """The bytes that whole rows with this many samples take in the file."""
        if not self.bits:
            return samples * self.dtype.itemsize
        return samples // self._row * -(-self._row * self.bits // 8)

    def blocks(self, most_bytes: int = BLOCK_BYTES) -> Iterator[tuple[Shape, "Raster"]]:
        """Parts of bounded size, each with the index of its first sample."""
        grid, tile = self._grid, self._tile
        most = max(1, most_bytes // self.working_size(prod(tile)))
        if prod(grid) <= most:
            yield (0,) * len(grid), self
            return
        axis = next(k for k in range(len(grid)) if prod(grid[k + 1 :]) <= most)
        # A power of two, so that blocks end where the codec's own tiles do.
        step = 1 << (most // prod(grid[axis + 1 :])).bit_length() - 1
        places = []
        for outer in np.ndindex(grid[:axis]):
            for start in range(0, grid[axis], step):
                corner = (*outer, start, *[0] * (len(grid) - axis - 1))
                counts = (*[1] * axis, min(step, grid[axis] - start), *grid[axis + 1 :])
                places.append((_scaled(corner, tile), _scaled(counts, tile)))
        parts = divided(self.extents, (self.stored_size(prod(shape)) for _, shape in places))
        for (origin, shape), extents in zip(places, parts, strict=True):
            yield origin, replace(self, shape=shape, extents=extents)

    def to_array(self, data: bytes) -> Array:
        samples = self._unpacked(data) if self.bits else np.frombuffer(data, self.dtype)
        if self.tile:
            count = len(self.shape)
            order = [k + side for k in range(count) for side in (0, count)]
            samples = samples.reshape(self._grid + self.tile).transpose(order)
        return samples.reshape(self.shape)

    def to_bytes(self, array: Array) -> memoryview:
        if self.tile:
            split = [n for pair in zip(self._grid, self.tile, strict=True) for n in pair]
            order = [*range(0, len(split), 2), *range(1, len(split), 2)]
            array = array.reshape(split).transpose(order)
        if self.bits:
            array = pack_rows(array.reshape(-1, self._row), self.bits)
        return array.ravel().view(np.uint8).data

    def _unpacked(self, data: bytes) -> Array:
        rows = np.frombuffer(data, np.uint8).reshape(-1, self.stored_size(self._row))
        digits = np.unpackbits(rows, axis=1, count=self._row * self.bits).reshape(-1, self.bits)
        samples = digits[:, 0].astype(self.dtype)
        for place in range(1, self.bits):
            samples <<= 1
            samples |= digits[:, place]
        return samples

    def __str__(self) -> str:
        return describe(self.visible or self.shape, self.dtype)


def _scaled(counts: Shape, tile: Shape) -> Shape:
    return tuple(count * side for count, side in zip(counts, tile, strict=True))


def default_axes(shape: Shape) -> str:
    """As `cbic.encode` takes them when none are named."""
    has_bands = len(shape) > 2 and shape[-1] <= _MOST_BANDS
    return ("YXC" if has_bands else "YX").rjust(len(shape), "Z")


def describe(shape: Shape, dtype: np.dtype[Any]) -> str:
    return f"{'x'.join(map(str, shape)) or 'scalar'} {dtype.name}"


def pack_rows(rows: Array, bits: int) -> Array:
    """Each row's samples, highest bit first, filled to a whole byte with zeros."""
    digits = np.empty((*rows.shape, bits), np.uint8)
    for place in range(bits):
        digits[..., place] = rows >> (bits - 1 - place) & 1
    return np.packbits(digits.reshape(len(rows), -1), axis=1)
