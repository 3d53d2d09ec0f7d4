"""Lays one acquisition over another, by a shift and perhaps a change of size."""

from dataclasses import dataclass

import numpy as np

from cbic_analysis.similarity.pixels import Array

# In deviations of the correlation. Unrelated pictures peak at about five.
_CLEAR_PEAK = 10
_TAPER = 12
# Frequencies weaker than this share of the mean hold the taper and rounding, not the scene.
_FAINT = 1e-3


@dataclass(frozen=True)
class Placement:
    shift: tuple[int, int] = (0, 0)
    """Rows down and columns right, after any resizing."""
    is_resized: bool = False


def resized(picture: Array, shape: tuple[int, ...]) -> Array:
    from scipy import ndimage

    zoom = np.array([*np.divide(shape[:2], picture.shape[:2]), 1])
    averaged = ndimage.gaussian_filter(picture, np.maximum(1 / zoom - 1, 0) / 2)
    return np.asarray(ndimage.zoom(averaged, zoom, order=1, mode="nearest", grid_mode=True))


def _tapered(picture: Array) -> Array:
    """Brightness that fades at the borders, which would otherwise match each other."""
    plane = np.nan_to_num(picture.mean(axis=-1))
    margins = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in plane.shape)
    down, across = (np.sin(np.pi / 2 * np.minimum(m / _TAPER, 1)) ** 2 for m in margins)
    return np.asarray((plane - plane.mean()) * down[:, None] * across, np.float32)


def _overlap(shift: int, moved: int, fixed: int) -> slice:
    return slice(max(shift, 0), max(min(moved + shift, fixed), 0))


def _best_shift(moved: Array, fixed: Array) -> tuple[float, tuple[int, int]]:
    """By phase correlation, with how clear its peak is."""
    from scipy import fft

    sides = np.maximum(moved.shape[:2], fixed.shape[:2])
    shape = [fft.next_fast_len(side, real=True) for side in sides]
    cross = fft.rfft2(_tapered(fixed), shape) * fft.rfft2(_tapered(moved), shape).conj()
    strength = np.abs(cross)
    match = np.abs(fft.irfft2(cross / (strength + _FAINT * strength.mean() + 1e-20), shape))
    match /= np.sqrt(np.mean(match**2)) + 1e-20
    if match.max() < max(_CLEAR_PEAK, 1.2 * match[0, 0]):
        return float(match[0, 0]), (0, 0)

    def unwrapped(axis: int) -> int:
        """The correlation is circular, so two shifts share the peak."""
        peak = int(np.unravel_index(match.argmax(), shape)[axis])
        spans = {
            shift: _overlap(shift, moved.shape[axis], fixed.shape[axis])
            for shift in (peak, peak - shape[axis])
        }
        return max(spans, key=lambda shift: spans[shift].stop - spans[shift].start)

    return float(match.max()), (unwrapped(0), unwrapped(1))


def find_placement(moved: Array, fixed: Array) -> Placement:
    """Pictures of two sizes show different areas, or one area at two resolutions."""
    clarity, shift = _best_shift(moved, fixed)
    if moved.shape[:2] != fixed.shape[:2]:
        resized_clarity, resized_shift = _best_shift(resized(moved, fixed.shape), fixed)
        if resized_clarity > clarity:
            return Placement(resized_shift, is_resized=True)
    return Placement(shift)


def placed(picture: Array, placement: Placement, shape: tuple[int, ...]) -> Array:
    """`picture` on a grid of `shape`, with NaN where it does not reach."""
    if placement.is_resized:
        picture = resized(picture, shape)
    down, right = placement.shift
    rows, columns = map(_overlap, placement.shift, picture.shape, shape)
    laid = np.full((*shape[:2], picture.shape[2]), np.nan, picture.dtype)
    laid[rows, columns] = picture[
        rows.start - down : rows.stop - down, columns.start - right : columns.stop - right
    ]
    return laid
