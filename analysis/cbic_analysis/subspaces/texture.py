"""Segments an image by texture, with agglomerative lossy coding."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter, minimum_filter, uniform_filter

from cbic_analysis.axes import principal_axes
from cbic_analysis.limits import check_memory
from cbic_analysis.sampling import at_most, batches
from cbic_analysis.subspaces.coding import MAX_RANGE, Groups, agglomerate
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import COUNT, POSITIVE, Floats, Labels, check_parameters, finite

_FEATURES = 25
_BLOCKS = 400
_LEAST_BLOCK = 12
_WINDOWS_FOR_AXES = 5000
_ROUNDS = 3
_CAP_BITS = 8
# Windows overlap and textures vary, so an image counts as no more vectors than this.
_VECTORS = 3000
_KNOWN_PIXELS = 200_000


def _features(image: Floats, window: int, random: np.random.RandomState) -> Floats:
    """The principal scores of the window around each pixel, a pixel to a row."""
    margin = ((window - 1) // 2, window // 2)
    padded = np.pad(image, (margin, margin, (0, 0)), mode="reflect")
    windows = sliding_window_view(padded, (window, window), axis=(0, 1))
    height, width = image.shape[:2]
    places = random.randint((height, width), size=(_WINDOWS_FOR_AXES, 2))
    sample = windows[places[:, 0], places[:, 1]].reshape(len(places), -1)
    axes = principal_axes(sample)[1][:, :_FEATURES]
    rows = batches(height, windows[0].size)
    return np.vstack([windows[part].reshape(-1, len(axes)) @ axes for part in rows])


def _redraw(features: Floats, groups: Groups, shape: tuple[int, ...], reach: int) -> Labels:
    """Give each pixel to the group that codes its surroundings most cheaply."""
    bits = groups.bits()

    def added(group: int) -> Floats:
        parts = (features[batch] for batch in batches(*features.shape))
        joined = np.concatenate([groups.bits_with_point(group, part) for part in parts])
        return np.asarray(joined - bits[group]).reshape(shape)

    # Without a cap, a rough texture would take the edge of a smooth neighbour.
    cap = reduce(np.minimum, map(added, range(len(bits)))) + _CAP_BITS
    least, labels = np.full(shape, np.inf), np.zeros(shape, np.intp)
    for group in range(len(bits)):
        around = uniform_filter(np.minimum(added(group), cap), reach)
        labels[around < least] = group
        np.minimum(least, around, out=least)
    return labels


def _interior(labels: Labels, reach: int) -> Labels:
    """The pixels far from any border, or all if there are none. Borders mix two textures."""
    inside = minimum_filter(labels, reach) == maximum_filter(labels, reach)
    return np.flatnonzero(inside if inside.any() else ~inside)


def _renumber(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)


@one_thread()
def segment_texture(
    image: ArrayLike,
    n_segments: int | None = None,
    *,
    distortion: float = 0.05,
    window: int = 5,
) -> Labels:
    """A label for each pixel of an image shaped (height, width) or (height, width, bands).

    Args:
        n_segments: At most how many textures. By default the coding length decides.
        distortion: As a share of the spread of the windows. A larger one gives fewer.
        window: The side of the square of pixels that describes a texture.
    """
    check_parameters(
        "segment_texture",
        n_segments=(n_segments, [COUNT, None]),
        distortion=(distortion, [POSITIVE]),
        window=(window, [COUNT]),
    )
    shape = np.shape(image)
    if len(shape) not in (2, 3) or 0 in shape or min(shape[:2]) < window:
        raise ValueError(
            f"image has shape {shape}, not (height, width[, bands]) of a window or more"
        )
    height, width, bands = (*shape, 1)[:3]
    check_memory(
        "texture segmentation",
        8 * height * width * (2 * _FEATURES + 3 * bands + 10)
        + 32 * window**2 * bands * max(_WINDOWS_FOR_AXES, width),
    )
    pixels = finite("image", image).reshape(height, width, bands)
    random = np.random.RandomState(0)
    features = _features(pixels - pixels.mean(axis=(0, 1)), window, random)
    features /= max(distortion, 1 / MAX_RANGE) * np.sqrt(features.var(axis=0).sum()) or 1
    side = max(_LEAST_BLOCK, int(np.sqrt(height * width / _BLOCKS)))
    down, across = (min(max(length // side, 1), _BLOCKS) for length in (height, width))
    drawn = np.add.outer(
        np.arange(height) * down // height * across, np.arange(width) * across // width
    )
    vectors = min(_VECTORS, len(features) / window)
    reach, trusted = 3 * window, np.arange(len(features))
    for remaining in reversed(range(_ROUNDS)):
        trusted = trusted[at_most(_KNOWN_PIXELS, len(trusted), random)]
        known, labels = features[trusted], _renumber(drawn.take(trusted))
        pieces = Groups.of(known, labels, vectors / len(known))
        merged = agglomerate(pieces, n_segments or 1, None if remaining else n_segments)[0]
        drawn = _redraw(features, Groups.of(known, merged[labels]), (height, width), reach)
        trusted = _interior(drawn, reach)
    return _renumber(drawn)
