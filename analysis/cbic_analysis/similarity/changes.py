"""Maps what changed between two acquisitions, by the cost of coding each given the other."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.limits import check_memory, checkpoint
from cbic_analysis.similarity.alignment import Placement, find_placement, placed, resized
from cbic_analysis.similarity.pixels import MOST_BANDS, Array, as_image, as_real
from cbic_analysis.similarity.regression import robust_fit
from cbic_analysis.threads import one_thread

CHANGED_BITS = 2.0

_BYTES_PER_PIXEL, _BYTES_PER_SAMPLE = 88, 5
_FITTED_PIXELS = 1 << 15
_TONE_KNOTS = (0.1, 0.3, 0.6, 0.9)
_LEAST_IN_CONTEXT = 32
_WINDOW = 1.5
# Noise is rough. Errors past this many times their own roughness are never the usual.
_MOST_ROUGHNESS = 2
# Student's t with three degrees of freedom: its median size, and what noise costs under it.
_MEDIAN_T, _USUAL_BITS = 0.765, 1.0
# The share of an edge's height that focus, or a part of a pixel's shift, may account for.
_EDGE_ERROR = 0.25
# A float this many deviations from the median marks a missing value.
_FILL_VALUE = 1e6


@dataclass(frozen=True)
class ChangeMap:
    bits: Array
    """The extra bits at each pixel of `after`; NaN where either image lacks it."""
    placement: Placement
    """How `before` was laid over `after`."""

    @property
    def changed(self) -> Array:
        return self.bits > CHANGED_BITS

    @property
    def score(self) -> float:
        """The mean of `bits`: 0 if nothing changed."""
        return float(np.nanmean(self.bits, dtype=np.float64))

    @property
    def share(self) -> float:
        """Of the pixels compared, those that changed."""
        return float(self.changed.sum() / np.isfinite(self.bits).sum())


def _sampled(mask: Array) -> Array:
    """Flat indices of some of its pixels, always the same ones."""
    places = np.flatnonzero(mask)
    if len(places) <= _FITTED_PIXELS:
        return places
    return np.sort(np.random.default_rng(0).choice(places, _FITTED_PIXELS, replace=False))


def _standardised(band: Array) -> tuple[Array, float]:
    """In units of its usual deviation; and the least error that means anything in those."""
    known = band.ravel()[_sampled(~np.isnan(band))]
    if not known.size:
        return band.astype(np.float32), 1
    band = band - np.quantile(known, 0.5, method="lower")
    deviations = np.abs(band.ravel()[_sampled(np.abs(band) > 0)])
    spread = float(np.median(deviations)) if deviations.size else 1.0
    least = 0.5 / spread if not (deviations % 1).any() else 0
    band[np.abs(band) / _FILL_VALUE > spread] = np.nan
    band /= spread
    return band.astype(np.float32), max(least, 1e-3)


def _picture(image: Array) -> tuple[Array, list[float]]:
    """Rows, columns and bands, and each band's least error. Slices count as bands."""
    planes = np.moveaxis(image, -1, -3)
    numbers = list(np.ndindex(planes.shape[:-2]))
    bands, least = [], []
    for run in np.array_split(np.arange(len(numbers)), min(len(numbers), MOST_BANDS)):
        total = sum(as_real(planes[numbers[each]]) for each in run)
        band, error = _standardised(np.asarray(total))
        if not np.isnan(band).all():
            bands.append(band)
            least.append(error)
    if not bands:
        raise ValueError("an image has no finite values")
    return np.stack(bands, axis=-1), least


def _around(plane: Array) -> list[Array]:
    """Each pixel's eight neighbours. It stands in for those that are missing."""
    padded, (height, width) = np.pad(plane, 1, "edge"), plane.shape
    places = [place for place in np.ndindex(3, 3) if place != (1, 1)]
    neighbours = [padded[y : y + height, x : x + width] for y, x in places]
    if np.isnan(plane).any():
        return [np.where(np.isnan(each), plane, each) for each in neighbours]
    return neighbours


def _roughness(plane: Array) -> Array:
    return np.asarray(sum(np.abs(plane - neighbour) for neighbour in _around(plane)) / 8)


class _Pair:
    """The pixels that two pictures on one grid both have, and models fitted on them."""

    def __init__(self, first: Array, second: Array) -> None:
        self._is_known = ~np.isnan(first.sum(axis=-1) + second.sum(axis=-1))
        if not self._is_known.any():
            raise ValueError("the two images have no area with values in common")
        self._fitted = np.unravel_index(_sampled(self._is_known), self._is_known.shape)
        halves = [along <= np.median(along) for along in self._fitted]
        self._starts = [np.ones_like(halves[0]), *halves, *(~half for half in halves)]

    def _predict(
        self, target: Array, least: float, inputs: list[Array], *starts: Array
    ) -> Array:
        columns = [each[self._fitted] for each in inputs]
        rows = np.stack([np.ones_like(columns[0]), *columns], axis=1, dtype=np.float64)
        offset, *gains = robust_fit(
            rows, target[self._fitted], least, starts or self._starts
        ).tolist()
        return np.asarray(offset + sum(g * each for g, each in zip(gains, inputs, strict=True)))

    def _usual_errors(self, errors: Array, given: Array) -> Array:
        """At each pixel, the median error where `given` is about as rough."""
        roughness = np.nan_to_num(_roughness(given))
        octaves = np.log2(1 + 256 * roughness).astype(np.uint8)
        contexts = octaves[self._fitted]
        sizes, counts = np.abs(errors[self._fitted]), np.bincount(contexts)
        limits = _MOST_ROUGHNESS * _roughness(errors)[self._fitted]
        seen = np.flatnonzero(counts >= min(_LEAST_IN_CONTEXT, counts.max()))
        medians = [min(np.median(of[contexts == c]) for of in (sizes, limits)) for c in seen]
        usual = np.interp(np.arange(octaves.max() + 1), seen, medians).astype(np.float32)
        return np.asarray(np.maximum(usual[octaves], _EDGE_ERROR * roughness))

    def _bits(self, target: Array, least: float, bands: list[Array], alike: Array) -> Array:
        """A pixel is predicted from the other picture: its neighbours would hide a change."""
        knots = np.quantile(alike[self._fitted], _TONE_KNOTS).tolist()
        tones = [np.maximum(alike, knot) for knot in knots]
        # A gain alone shows what is unchanged; the full model could fit half of a change too.
        misses = np.abs(target - self._predict(target, least, [alike]))[self._fitted]
        start = misses <= 3 * max(np.median(misses), least)
        errors = target - self._predict(target, least, [*bands, *_around(alike), *tones], start)
        scaled = _MEDIAN_T * errors / np.maximum(self._usual_errors(errors, alike), least)
        return np.where(self._is_known, 2 * np.log2(1 + scaled**2 / 3), 0)

    def extra_bits(self, target: Array, least: list[float], given: Array) -> Array:
        """What each neighbourhood costs beyond the usual, in the band that costs most."""
        from scipy.ndimage import gaussian_filter

        most, bands = np.zeros(target.shape[:2], np.float32), list(np.moveaxis(given, -1, 0))
        for number, alike in enumerate(bands):
            checkpoint()
            bits = self._bits(target[..., number], least[number], bands, alike)
            np.maximum(most, gaussian_filter(bits, _WINDOW), out=most)
        most[~self._is_known] = np.nan
        most /= gaussian_filter(self._is_known.astype(np.float32), _WINDOW)
        return np.asarray(np.maximum(most - _USUAL_BITS, 0))

    def mixed_like(self, picture: Array, poorer: Array, least: list[float]) -> Array:
        """What the fewer bands of `poorer` can show of `picture`, such as gray of colour."""
        bands = list(np.moveaxis(picture, -1, 0))
        mixes = [self._predict(poorer[..., n], error, bands) for n, error in enumerate(least)]
        return np.stack(mixes, axis=-1)


def change_map(before: ArrayLike, after: ArrayLike, *, align: bool = True) -> ChangeMap:
    """Where two acquisitions of one scene differ by more than noise, gain and offset.

    Args:
        align: Find the shift, and any change of resolution, between the two. Without it,
            their top left corners coincide.

    Raises:
        ValueError: An image cannot be used, the two share no area, or they are too large.
    """
    images = as_image(before), as_image(after)
    pixels = math.prod(max(image.shape[axis] for image in images) for axis in (-3, -2))
    bands = sum(min(MOST_BANDS, each.size // math.prod(each.shape[-3:-1])) for each in images)
    check_memory(
        f"a change map of {pixels:,} pixels",
        pixels * (_BYTES_PER_PIXEL + _BYTES_PER_SAMPLE * bands),
    )
    (old, least_old), (new, least_new) = map(_picture, images)
    placement = find_placement(old, new) if align else Placement()
    if placement.is_resized and math.prod(old.shape[:2]) < math.prod(new.shape[:2]):
        new = resized(resized(new, old.shape), new.shape)  # finer detail is no change
    old = placed(old, placement, new.shape)
    pair = _Pair(old, new)
    with one_thread():
        if len(least_old) > len(least_new):
            old, least_old = pair.mixed_like(old, new, least_new), least_new
        elif len(least_new) > len(least_old):
            new, least_new = pair.mixed_like(new, old, least_old), least_old
        appeared = pair.extra_bits(new, least_new, old)
        vanished = pair.extra_bits(old, least_old, new)
    return ChangeMap(np.maximum(appeared, vanished), placement)
