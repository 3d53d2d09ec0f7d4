"""G-means: k-means that finds its own k."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr
from sklearn.base import BaseEstimator

from cbic_analysis.axes import principal_axes
from cbic_analysis.geometry import lloyd
from cbic_analysis.geometry.generators import Squared
from cbic_analysis.geometry.kmeans import NearestCentreMixin
from cbic_analysis.limits import check_memory, checkpoint
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import (
    COUNT,
    POSITIVE,
    Constraints,
    Floats,
    Labels,
    check_points,
    check_samples,
)

_LEAST_TESTED = 8
_STEPS = 30
_SQUARED = Squared()


def anderson_darling(values: Floats) -> float:
    """The statistic against a normal of unknown mean and variance, corrected for the count."""
    count = len(values)
    scores = np.sort(values - values.mean()) / values.std(ddof=1)
    tails = log_ndtr(scores) + log_ndtr(-scores[::-1])
    statistic = -count - np.arange(1, 2 * count, 2) @ tails / count
    return float(statistic * (1 + 4 / count - 25 / count**2))


def _departure(first: Floats, second: Floats) -> float:
    """How far from normal two groups are together, along the line between their means."""
    if len(first) + len(second) < _LEAST_TESTED or not len(first) or not len(second):
        return 0
    means = first.mean(axis=0), second.mean(axis=0)
    line, middle = means[0] - means[1], np.add(*means) / 2
    positions = []
    for group, mean, sign in zip((first, second), means, (1, -1), strict=True):
        # Each point is left out of the line: in many dimensions, its own pull parts the groups.
        lines = line - sign * (group - mean) / max(len(group) - 1, 1)
        positions.append(np.vecdot(group - middle, lines))
    return anderson_darling(np.concatenate(positions))


def _split(points: Floats) -> tuple[float, Floats]:
    """How far from normal a cluster is along the line of its two children, and those."""
    if len(points) < _LEAST_TESTED or (points == points[0]).all():
        return 0, points[:1]
    mean = points.mean(axis=0)
    centred = points - mean
    lengths, axes = principal_axes(centred)
    offset = axes[:, 0] * lengths[0] * np.sqrt(2 / np.pi / len(points))
    stall = 1e-4 * offset @ offset
    start = np.array([offset, -offset])
    children, sides, _ = lloyd.descend(_SQUARED, centred, start, _STEPS, stall)
    return _departure(centred[sides == 0], centred[sides == 1]), children + mean


class GMeans(NearestCentreMixin, BaseEstimator):
    """Splits clusters in two until each looks Gaussian. It draws no random numbers.

    Args:
        critical_value: A split is kept if the Anderson-Darling statistic is above this.
            The default is the significance level 0.0001.
        max_clusters: Stop splitting at this many.

    Attributes:
        labels_, cluster_centers_, n_clusters_: The clusters that were found.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "critical_value": [POSITIVE],
        "max_clusters": [COUNT, None],
    }

    def __init__(
        self, *, critical_value: float = 1.8692, max_clusters: int | None = None
    ) -> None:
        self.critical_value = critical_value
        self.max_clusters = max_clusters

    @one_thread()
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        self._generator = _SQUARED
        points = check_points(self, X, order="C")
        check_samples("a test of normality", len(points), _LEAST_TESTED)
        check_memory("G-means", 48 * points.size + 40 * min(points.shape) ** 2)
        centres, labels = points.mean(axis=0)[None], np.zeros(len(points), np.intp)
        stall = 1e-4 * points.var(axis=0).mean()
        limit = self.max_clusters or len(points)
        while len(centres) < limit:
            splits = [_split(points[labels == label]) for label in range(len(centres))]
            statistics = np.array([statistic for statistic, _ in splits])
            worst = np.argsort(-statistics)[: limit - len(centres)]
            worst = worst[statistics[worst] > self.critical_value]
            if not len(worst):
                break
            centres = np.vstack([np.delete(centres, worst, 0), *(splits[i][1] for i in worst)])
            centres, labels, _ = lloyd.descend(_SQUARED, points, centres, _STEPS, stall)
        centres = self._rejoin(points, centres, labels)
        centres, labels, _ = lloyd.descend(_SQUARED, points, centres, _STEPS, stall)
        used, self.labels_ = np.unique(labels, return_inverse=True)
        self.cluster_centers_, self.n_clusters_ = centres[used], len(used)
        return self

    def _rejoin(self, points: Floats, centres: Floats, labels: Labels) -> Floats:
        """Join neighbours that are Gaussian together: an early split can cut through a blob."""
        groups = [points[labels == label] for label in np.unique(labels)]
        centres = np.array([group.mean(axis=0) for group in groups])
        index = 0
        while index < len(groups) > 1:
            checkpoint()
            distances = _SQUARED.between(centres, centres[index])
            distances[index] = np.inf
            nearest = int(distances.argmin())
            if _departure(groups[index], groups[nearest]) > self.critical_value:
                index += 1
                continue
            groups[index] = np.vstack([groups[index], groups[nearest]])
            centres[index] = groups[index].mean(axis=0)
            del groups[nearest]
            centres = np.delete(centres, nearest, 0)
            index -= nearest < index
        return centres
