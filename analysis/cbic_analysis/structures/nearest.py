"""What the estimators without an outlier class share: each point joins its nearest shape."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.sampling import batches
from cbic_analysis.structures.native import Array
from cbic_analysis.structures.shapes import Shape, by_size
from cbic_analysis.validation import check_points


def distances_to(shapes: Sequence[Shape], points: Array) -> Array:
    """A row for each shape."""
    return np.array([shape.distance(points) for shape in shapes])


def _nearest(shapes: Sequence[Shape], points: Array) -> Array:
    labels = np.empty(len(points), np.intp)
    for block in batches(len(points), max(len(shapes), points.shape[1])):
        labels[block] = distances_to(shapes, points[block]).argmin(axis=0)
    return labels


class NearestShapeClusterer(ClusterMixin, BaseEstimator):
    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return _nearest(self.shapes_, check_points(self, X, reset=False))

    def _keep(self, shapes: Sequence[Shape], points: Array) -> None:
        """Sets `labels_`, and `shapes_` to those that have points, largest first."""
        labels = _nearest(shapes, points)
        order, ranks = by_size(labels, len(shapes))
        self.labels_ = ranks[labels]
        self.shapes_ = [shapes[k].around(points[labels == k]) for k in order]
