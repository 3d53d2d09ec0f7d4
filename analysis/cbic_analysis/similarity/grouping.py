"""Joins images into a tree, and cuts the tree into groups."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from operator import length_hint

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.limits import checkpoint
from cbic_analysis.similarity.compressors import Compressor
from cbic_analysis.similarity.distances import distance_matrix
from cbic_analysis.similarity.pixels import Array

_LEAST_NEIGHBOURS, _IMAGES_PER_NEIGHBOUR = 10, 10
_MOST_GROUPS_FOUND, _MOST_JUDGED = 40, 2000
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class Grouping:
    labels: Array
    """Each image's group. They are numbered from 0, the largest first."""
    linkage: Array
    """The whole tree, as `scipy.cluster.hierarchy` takes it."""
    distances: Array
    """As from `distance_matrix`."""

    def most_typical(self, numbers: Array) -> Array:
        """These images, with those nearest to the others first."""
        totals = [self.distances[number, numbers].sum() for number in numbers]
        return np.asarray(numbers[np.argsort(totals, kind="stable")])


def _scaled_locally(distances: Array) -> Array:
    """Condensed distances, relative to those of each image's neighbours.

    Without this, a tight group is lost beside a loose one, which gets split.
    """
    count = len(distances)
    last = min(count - 1, max(_LEAST_NEIGHBOURS, count // _IMAGES_PER_NEIGHBOUR))
    nearby = np.array([np.partition(row, last)[: last + 1].mean() for row in distances], float)
    # Copies of one image have no spread of their own.
    scales = np.sqrt(nearby + nearby.mean() / 100 + _NEGLIGIBLE)
    scaled, start = np.empty(count * (count - 1) // 2), 0
    for row in range(count - 1):
        later = distances[row, row + 1 :] / (scales[row] * scales[row + 1 :])
        scaled[start : start + len(later)] = np.sqrt(later)
        start += len(later)
    return scaled


def _cut(linkage: Array, groups: int) -> Array:
    """Exactly that many groups, even where joins tie."""
    count = len(linkage) + 1
    tops = np.arange(2 * count - 1)
    for join in reversed(range(count - groups)):
        tops[linkage[join, :2].astype(int)] = tops[count + join]
    _, firsts, labels, sizes = np.unique_all(tops[:count])
    return np.argsort(np.lexsort((firsts, -sizes)))[labels]


def _clearest_count(distances: Array, linkage: Array) -> int:
    """The number of groups with the best silhouette, judged on a sample if they are many."""
    from scipy.spatial.distance import squareform
    from sklearn.metrics import silhouette_score

    if distances.max() < _NEGLIGIBLE:
        return 1
    judged = np.random.default_rng(0).permutation(len(distances))[:_MOST_JUDGED]
    scaled = squareform(_scaled_locally(distances[np.ix_(judged, judged)]))
    scores = {1: 0.0}
    for groups in range(2, min(len(judged), _MOST_GROUPS_FOUND + 1)):
        checkpoint()
        labels = _cut(linkage, groups)[judged]
        if labels.any():
            scores[groups] = silhouette_score(scaled, labels, metric="precomputed")
    return max(scores, key=scores.__getitem__)


def _check_groups(groups: int | None, count: int) -> None:
    if groups is not None and groups > count:
        raise ValueError(f"{count} images cannot make {groups} groups")


def group_by_distances(distances: Array, groups: int | None = None) -> Grouping:
    from scipy.cluster import hierarchy

    _check_groups(groups, len(distances))
    if len(distances) == 1:
        return Grouping(np.zeros(1, int), np.empty((0, 4)), distances)
    linkage = hierarchy.linkage(_scaled_locally(distances), "ward")
    labels = _cut(linkage, groups or _clearest_count(distances, linkage))
    return Grouping(labels, linkage, distances)


def group_images(
    images: Iterable[ArrayLike],
    groups: int | None = None,
    measure: str = "codec",
    *,
    compressor: Compressor | None = None,
) -> Grouping:
    """Group images by Ward's method. By default, their number is found too.

    The other arguments, and the errors, are those of `distance_matrix`.
    """
    if groups is not None and (not isinstance(groups, Integral) or groups < 1):
        raise ValueError(f"groups is {groups!r}, not a whole number above 0")
    if count := length_hint(images):
        _check_groups(groups, count)
    return group_by_distances(distance_matrix(images, measure, compressor=compressor), groups)
