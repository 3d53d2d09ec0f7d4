"""An image's context model, and the extra bits to code one image with another's.

A model is a few tables. Each gives the chances of one property of a pixel, in each
context of local activity. No property depends on where the pixel is, or on a quarter
turn or a mirroring of the image.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbic_analysis.similarity.pixels import Array, as_levels, sample_patches

_COARSE = 4
_LEAST_SIDE = 3 * _COARSE
# The share of a table that is spread evenly, so that nothing is impossible.
_UNSEEN = 0.03


def _blur(size: int, deviation: float) -> Array:
    """Spreads each bin over its neighbours, and keeps the total."""
    steps = np.subtract.outer(np.arange(size), np.arange(size))
    spread = np.exp(-0.5 * (steps / deviation) ** 2) if deviation else np.eye(size)
    return np.asarray(spread / spread.sum(axis=0))


@dataclass(frozen=True)
class _Table:
    shape: tuple[int, int]
    blur: tuple[float, float]
    is_conditional: bool = True
    """The rows are contexts. Otherwise the two axes are coded together."""

    @cached_property
    def _blurs(self) -> list[Array]:
        return [_blur(*pair) for pair in zip(self.shape, self.blur, strict=True)]

    def fit(self, rows: Array, columns: Array) -> Array:
        """Each cell's frequency, and its length in bits. Cells come as reals, or NaN."""
        height, width = self.shape
        cells = np.rint(rows).clip(0, height - 1) * width + np.rint(columns).clip(0, width - 1)
        known = cells[~np.isnan(cells)].astype(np.intp)
        counts = np.bincount(known, minlength=height * width).reshape(self.shape)
        down, across = self._blurs
        shares = down @ counts @ across.T / max(len(known), 1) + _UNSEEN / counts.size
        totals = shares.sum(axis=1 if self.is_conditional else None, keepdims=True)
        return np.stack([shares / shares.sum(), np.log2(totals / shares)]).reshape(2, -1)


_RELIEF = _Table((7, 12), (0.5, 0))
_COHERENCE = _Table((14, 8), (0.5, 0.5))
_ERROR = _Table((28, 28), (0.7, 0.7))
_COLOUR_ERROR = _Table((14, 28), (0.7, 0.7))
_COLOUR = _Table((21, 21), (1.5, 1.5), is_conditional=False)
_BRIGHTNESS = _Table((1, 72), (0, 1.5))


def _octaves(values: Array) -> Array:
    return np.asarray(np.log2(1 + np.abs(values)))


class _Neighbourhoods:
    """The 3x3 windows of planes shaped (patches, rows, columns)."""

    def __init__(self, planes: Array) -> None:
        _, height, width = planes.shape
        clockwise = (0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)
        self.ring = np.stack(
            [planes[:, y : height - 2 + y, x : width - 2 + x] for y, x in clockwise]
        )
        self.centre = planes[:, 1:-1, 1:-1]
        self.slopes = self.ring[:4] - self.ring[4:]
        self.activity = _octaves(np.abs(self.slopes).sum(axis=0) / 2)

    def relief(self) -> Array:
        """Peak, pit, edge or saddle: how many neighbours are higher, and in how many runs."""
        higher = self.ring > self.centre
        runs = (higher & ~np.roll(higher, 1, axis=0)).sum(axis=0, dtype=np.uint8)
        kind = np.where(runs <= 1, higher.sum(axis=0, dtype=np.uint8), 7 + runs)
        return _RELIEF.fit(self.activity / 2, np.where(np.isnan(self.centre), np.nan, kind))

    def error(self) -> Array:
        """Of a prediction from the four nearest neighbours."""
        errors = self.centre - self.ring[1::2].mean(axis=0)
        return _ERROR.fit(2 * self.activity, 2 * _octaves(2 * errors))

    def coherence(self) -> Array:
        """How far the slopes nearby run one way."""
        falling, down, rising, across = self.slopes
        x, y = 2 * across + rising - falling, 2 * down + rising + falling
        products = np.stack([x * x, y * y, x * y])
        products = products[:, :, :-2] + products[:, :, 1:-1] + products[:, :, 2:]
        xx, yy, xy = products[..., :-2] + products[..., 1:-1] + products[..., 2:]
        energy = xx + yy + 1e-6
        aligned = ((xx - yy) / energy) ** 2 + (2 * xy / energy) ** 2
        return _COHERENCE.fit(_octaves(np.sqrt(energy) / 6), 8 * aligned - 0.5)


def _colour_error(planes: Array) -> Array:
    """How much the colour moves across a 2x2 block, given how much the brightness does."""
    down, across = np.abs(np.diff(planes, axis=2)), np.abs(np.diff(planes, axis=3))
    moves = (down[..., 1:] + down[..., :-1] + across[:, :, 1:] + across[:, :, :-1]) / 2
    return _COLOUR_ERROR.fit(_octaves(moves[0]), 2 * _octaves(moves[1] + moves[2]))


def _brightness_and_colour(levels: Array) -> Array:
    """Three planes, from any number of bands."""
    bands = np.moveaxis(levels, -1, 0)
    if len(bands) in (2, 4) and not np.ptp(bands[-1]):  # an opaque alpha band
        bands = bands[:-1]
    if len(bands) < 3:
        bands = bands[[0, -1, 0]]
    red, green, blue = (third.mean(axis=0) for third in np.array_split(bands, 3))
    return np.stack([(red + green + blue) / 3, red - green, blue - green])


def _shrunk(planes: Array) -> Array:
    height, width = (side // _COARSE * _COARSE for side in planes.shape[2:])
    rows = np.mean([planes[:, :, start:height:_COARSE] for start in range(_COARSE)], axis=0)
    columns = [rows[..., start:width:_COARSE] for start in range(_COARSE)]
    return np.asarray(np.mean(columns, axis=0))


def fit(image: Array) -> Array:
    """Two rows: how often the image uses each cell, and the bits that the cell costs."""
    planes = _brightness_and_colour(as_levels(sample_patches(image)))
    if min(planes.shape[2:]) < _LEAST_SIDE:
        lacking = [(0, max(0, _LEAST_SIDE - side)) for side in planes.shape[2:]]
        planes = np.pad(planes, [(0, 0), (0, 0), *lacking], "symmetric")
    shrunk = _shrunk(planes)
    fine, coarse = _Neighbourhoods(planes[0]), _Neighbourhoods(shrunk[0])
    colours = _COLOUR.shape[0] // 2 + 1.5 * np.sign(planes[1:]) * _octaves(planes[1:] / 4)
    # The weights were fitted to tell tiles of photographs and sensor frames by their source.
    weighted = [
        (1.0, fine.relief()),
        (0.3, fine.coherence()),
        (0.27, _colour_error(planes)),
        (0.13, coarse.relief()),
        (0.1, coarse.error()),
        (0.12, _colour_error(shrunk)),
        (0.23, _COLOUR.fit(*colours)),
        (0.07, _BRIGHTNESS.fit(np.zeros(1, np.float32), 6 * _octaves(planes[0] / 16))),
    ]
    return np.hstack([table * [[weight], [1]] for weight, table in weighted], dtype=np.float32)


def distance(first: Array, second: Array) -> float:
    """The extra bits a pixel to code each image with the other's model, summed."""
    usage, lengths = first - second
    return max(0.0, -float(usage @ lengths))


def all_distances(models: Iterable[Array]) -> Array:
    """`distance` for every pair, as one matrix product."""
    stack = np.stack(list(models))
    stack -= stack.mean(axis=0)  # no distance changes, and less is lost to rounding
    bits = stack[:, 0] @ stack[:, 1].T
    bits -= bits.diagonal().copy()[:, None]
    distances = bits + bits.T
    return np.asarray(np.maximum(distances, 0, out=distances))
