"""Fourth-order blind identification, for vectors and for curves."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_array, check_is_fitted

from cbic_analysis.limits import check_memory
from cbic_analysis.validation import (
    COUNT,
    Constraints,
    Floats,
    check_points,
    check_samples,
    finite,
)


class FOBI(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Unmixes independent sources whose kurtoses differ.

    Scores have unit variance and come in order of falling kurtosis, so a direction
    that separates two balanced clusters is last.

    Attributes:
        components_: The unmixing matrix: scores are `(X - mean_) @ components_.T`.
        mixing_: Its columns are the sources' directions.
        kurtosis_: Each source's excess kurtosis, estimated from its eigenvalue.
    """

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        points = check_points(self, X)
        # The result is affine invariant, and equal ranges keep units out of the rank test.
        ranges = np.ptp(points, axis=0)
        return self._unmix(points, 1 / np.where(ranges > 0, ranges, np.inf), points.shape[1])

    def _unmix(self, points: Floats, scales: Floats, count: int) -> Self:
        """FOBI on the first `count` principal scores of `points * scales`."""
        check_samples(f"FOBI with {count} components", len(points), count + 1)
        check_memory("FOBI", 8 * (4 * points.size + 5 * min(points.shape) ** 2))
        self.mean_ = points.mean(axis=0)
        scores, lengths, axes = np.linalg.svd(
            (points - self.mean_) * scales, full_matrices=False
        )
        rounding = (
            np.finfo(float).eps * np.linalg.norm(self.mean_ * scales) * len(points) ** 0.5
        )
        rank = np.count_nonzero(lengths > max(1e-7 * lengths[0], 10 * rounding))
        if rank < count:
            raise ValueError(
                f"the covariance is singular: its rank is {rank}, and {count} components "
                f"are wanted (n_features={points.shape[1]})"
            )
        white = scores[:, :count] * len(points) ** 0.5
        deviations = lengths[:count] / len(points) ** 0.5
        moments = (white.T * (white**2).sum(axis=1)) @ white / len(points)
        eigenvalues, rotation = np.linalg.eigh(moments)
        rotation = rotation[:, ::-1]
        self.kurtosis_ = eigenvalues[::-1] - count - 2
        self.mixing_, self.components_ = svd_flip(
            (axes[:count].T * deviations) @ rotation / scales[:, None],
            (rotation.T / deviations) @ axes[:count] * scales,
        )
        self._n_features_out = count
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        points = check_points(self, X, reset=False)
        return np.asarray((points - self.mean_) @ self.components_.T)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(check_array(X) @ self.mixing_.T + self.mean_)


class FunctionalFOBI(FOBI):
    """FOBI on the first principal scores of curves, one curve to a row.

    The columns of `mixing_` are the sources' curves.

    Args:
        n_components: How many scores to keep. The error grows quickly with it.
        grid: Where the curves were sampled, rising. The default is even spacing.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_components": [COUNT],
        "grid": ["array-like", None],
    }

    def __init__(self, n_components: int = 4, *, grid: ArrayLike | None = None) -> None:
        self.n_components = n_components
        self.grid = grid

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        curves = check_points(self, X, ensure_min_features=2)
        length = curves.shape[1]
        grid = finite("grid", np.arange(length) if self.grid is None else self.grid)
        if grid.shape != (length,) or (np.diff(grid) <= 0).any():
            raise ValueError(f"grid must be {length} rising numbers, one for each column")
        return self._unmix(curves, np.sqrt(np.gradient(grid)), self.n_components)
