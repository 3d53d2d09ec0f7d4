"""The published measures, which run a compressor for each pair of images.

They follow Cerra and Datcu, "Expanding the Algorithmic Information Theory Frame for
Applications to Earth Observation", Entropy 15(1), 2013. Sizes under LZW are counted in
codes, of which plain text takes one for each byte.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from cbic_analysis.similarity.compressors import Size
from cbic_analysis.similarity.lzw import Dictionary
from cbic_analysis.similarity.pixels import Array

Cost = Callable[[int, int], float]
"""Takes the numbers of images x and y. It is quickest while x stays the same."""

_PIECES = 8


def ncd(images: Sequence[Array], size: Size) -> Cost:
    alone = [size(image) for image in images]

    def cost(x: int, y: int) -> float:
        less, more = sorted((alone[x], alone[y]))
        return (size(images[x], images[y]) - less) / more

    return cost


def _size_with_own_dictionary(*images: Array) -> float:
    text = b"".join(image.tobytes() for image in images)
    return Dictionary(text).codes(text)


def nprdc(images: Sequence[Array]) -> Cost:
    return ncd(images, _size_with_own_dictionary)


def _dictionaries(images: Sequence[Array]) -> Callable[[int], Dictionary]:
    return lru_cache(maxsize=1)(lambda number: Dictionary(images[number].tobytes()))


def prdc(images: Sequence[Array]) -> Cost:
    dictionary_of = _dictionaries(images)
    return lambda x, y: dictionary_of(x).codes(images[y].tobytes()) / images[y].nbytes


def _body_and_piece(image: Array) -> tuple[Array, Array]:
    """The piece is the last rows, and is no part of the body."""
    rows = image.reshape(1, -1, *image.shape[-2:])
    axis = 1 if rows.shape[1] > 1 else 2
    body, piece = np.split(rows, [rows.shape[axis] * (_PIECES - 1) // _PIECES], axis)
    return body, piece


def relative_entropy(images: Sequence[Array], size: Size) -> Cost:
    """In bits for each byte of y's piece."""
    bodies, pieces = zip(*map(_body_and_piece, images), strict=True)
    alone = [size(body) for body in bodies]

    def added(x: int, y: int) -> float:
        return size(bodies[x], pieces[y]) - alone[x]

    own = [added(y, y) for y in range(len(images))]
    return lambda x, y: 8 * (added(x, y) - own[y]) / pieces[y].nbytes


def relative_complexity(images: Sequence[Array]) -> Cost:
    dictionary_of = _dictionaries(images)

    def codes(x: int, y: int) -> int:
        return dictionary_of(x).codes(images[y].tobytes(), in_step=True)

    own = [codes(y, y) for y in range(len(images))]
    for number, image in enumerate(images):
        if own[number] == image.nbytes:
            raise ValueError(
                f"relative complexity is undefined for image {number}, "
                "as LZW cannot compress it"
            )
    return lambda x, y: (codes(x, y) - own[y]) / (images[y].nbytes - own[y])
