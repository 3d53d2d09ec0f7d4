"""Picks the library that suits an image, by coding a part of it with each."""

from collections.abc import Sequence
from math import prod

import numpy as np

import cbic
from cbic._native import Array

_ROUNDS = (1 << 12, 1 << 14, 1 << 17, 1 << 20)
# A library this close to the best goes on to the next round.
_STILL_IN = 1.06
# With less, as from a blank margin, the sizes tell nothing.
_TELLING_BYTES = 1000
_LEAST_RUN = 32


def excerpt(image: Array, samples: int) -> Array:
    """At most that many samples, from around the thirds of each axis that is cut."""
    shape = list(image.shape)
    while prod(shape) > samples:
        shape[int(np.argmax(shape))] //= 2
    if tuple(shape) == image.shape:
        return image
    kept = []
    for length, whole in zip(shape, image.shape, strict=True):
        places = np.arange(length)
        runs = 2 if length >= 2 * _LEAST_RUN else 1
        kept.append(places + (whole - length) * (1 + places * runs // length) // (runs + 1))
    return image[np.ix_(*kept)]


def best_library(
    image: Array,
    libraries: Sequence[cbic.Library],
    effort: str,
    reference: Array | None = None,
    axes: str | None = None,
    cancel: cbic.Cancel | None = None,
) -> cbic.Library:
    """Each of `libraries` serves `effort`. Of equals, the first wins."""
    if len(libraries) == 1:
        return libraries[0]
    if reference is not None and reference.shape != image.shape:
        reference = None  # encoding the whole image reports it
    for samples in _ROUNDS:
        part = excerpt(image, samples)
        given = None if reference is None else excerpt(reference, samples)
        sizes = [
            len(cbic.encode(part, library, effort, given, axes, threads=1, cancel=cancel))
            for library in libraries
        ]
        best = libraries[sizes.index(min(sizes))]
        if min(sizes) >= _TELLING_BYTES:
            limit = _STILL_IN * min(sizes)
            libraries = [
                each for each, size in zip(libraries, sizes, strict=True) if size <= limit
            ]
            if len(libraries) == 1 or samples > _ROUNDS[0]:
                break
        if samples >= image.size:
            break
    return best
