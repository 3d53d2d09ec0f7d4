"""Distances between images, by any of the measures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import length_hint

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.limits import check_memory, checkpoint
from cbic_analysis.similarity import context_model, pairwise
from cbic_analysis.similarity.compressors import Compressor, size_under
from cbic_analysis.similarity.pixels import Array, as_image

_WITH_COMPRESSOR = {"ncd": pairwise.ncd, "relative-entropy": pairwise.relative_entropy}
_WITH_LZW = {
    "prdc": pairwise.prdc,
    "nprdc": pairwise.nprdc,
    "relative-complexity": pairwise.relative_complexity,
}
_ONE_ORDER_WILL_DO = ("ncd", "nprdc")
MEASURES = ("codec", *_WITH_COMPRESSOR, *_WITH_LZW)

# The matrix in single precision, and the two half matrices that grouping adds in double.
_BYTES_PER_PAIR = 12


def check_all_pairs(count: int) -> None:
    check_memory(f"comparing all pairs of {count:,} images", _BYTES_PER_PAIR * count**2)


def _check_options(measure: str, compressor: Compressor | None) -> None:
    if measure not in MEASURES:
        raise ValueError(f"measure is {measure!r}, not one of {', '.join(MEASURES)}")
    if compressor is not None and measure not in _WITH_COMPRESSOR:
        raise ValueError(f"only {' and '.join(_WITH_COMPRESSOR)} take a compressor")


def _each(images: Iterable[ArrayLike]) -> Iterator[Array]:
    for number, image in enumerate(images):
        checkpoint()
        try:
            yield as_image(image)
        except ValueError as error:
            raise ValueError(f"image {number}: {error}") from None


def _each_of_all_pairs(images: Iterable[ArrayLike]) -> Iterator[Array]:
    check_all_pairs(length_hint(images))
    count = 0
    for count, image in enumerate(_each(images), 1):
        check_all_pairs(count)
        yield image
    if not count:
        raise ValueError("there are no images to compare")


def _pairwise_cost(
    images: Iterable[Array], measure: str, compressor: Compressor | None
) -> tuple[pairwise.Cost, int]:
    """And how many images there are."""
    held, size = [], 0
    for image in images:
        size += image.nbytes
        check_memory(f"{measure}, which holds all its images,", size)
        held.append(image.astype(image.dtype.newbyteorder("<"), order="C"))
    if measure in _WITH_LZW:
        return _WITH_LZW[measure](held), len(held)
    largest = max(image.nbytes for image in held)
    return _WITH_COMPRESSOR[measure](held, size_under(compressor, largest)), len(held)


def distance_matrix(
    images: Iterable[ArrayLike], measure: str = "codec", *, compressor: Compressor | None = None
) -> Array:
    """The distance between every two images: symmetric, never negative, 0 on the diagonal.

    Args:
        images: Arrays of any shapes and dtypes; it is read once.
        measure: One of `MEASURES`. One that has a direction is averaged over both.
        compressor: For "ncd" and "relative-entropy": "zlib", "zstd", "lzma", "cbic" or a
            function from bytes to bytes. By default, zlib for images within its window,
            and otherwise zstd.

    Raises:
        ValueError: An image or an option cannot be used, or the job is too large.
    """
    _check_options(measure, compressor)
    arrays = _each_of_all_pairs(images)
    if measure == "codec":
        return context_model.all_distances(map(context_model.fit, arrays))
    cost, count = _pairwise_cost(arrays, measure, compressor)
    is_directed = measure not in _ONE_ORDER_WILL_DO
    costs = np.zeros((count, count), np.float32)
    for x, y in np.ndindex(count, count):
        if x < y or (is_directed and x > y):
            checkpoint()
            costs[x, y] = cost(x, y) / (1 + is_directed)
    return np.asarray(np.maximum(costs + costs.T, 0))


@dataclass(frozen=True)
class Ranking:
    order: Array
    """The images' numbers, the most alike first."""
    distances: Array
    """In that order."""


def rank_similar(
    image: ArrayLike,
    images: Iterable[ArrayLike],
    measure: str = "codec",
    *,
    compressor: Compressor | None = None,
) -> Ranking:
    """Rank `images` by their distance from `image`, as `distance_matrix` measures it."""
    _check_options(measure, compressor)
    query, others = as_image(image), _each(images)
    if measure == "codec":
        model = context_model.fit(query)
        found = [context_model.distance(model, context_model.fit(other)) for other in others]
    else:
        cost, count = _pairwise_cost(chain([query], others), measure, compressor)
        pairs = [(0, number) for number in range(1, count)]
        orders = [pairs] if measure in _ONE_ORDER_WILL_DO else [pairs, [p[::-1] for p in pairs]]
        found = np.mean([[cost(*pair) for pair in each] for each in orders], axis=0).tolist()
    distances = np.maximum(found, 0)
    order = np.argsort(distances, kind="stable")
    return Ranking(order, distances[order])
