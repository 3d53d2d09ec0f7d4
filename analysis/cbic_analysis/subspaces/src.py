"""Sparse-representation classification."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import normalize
from sklearn.random_projection import GaussianRandomProjection
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cbic_analysis.limits import check_memory
from cbic_analysis.sampling import batches
from cbic_analysis.subspaces.sparse import BasisPursuit
from cbic_analysis.validation import COUNT, FRACTION, Constraints, Floats, Seed


class SRC(ClassifierMixin, BaseEstimator):
    """Writes a query as a sparse sum of training vectors, and picks the class that fits it.

    Args:
        n_components: Project at random to this many dimensions, if the data has more.
        tolerance: The error allowed in the sum. Vectors are scaled to unit length.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_components": [COUNT, None],
        "tolerance": [FRACTION],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        tolerance: float = 0.05,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.tolerance = tolerance
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn scores on blobs in a plane, where any two vectors span every query.
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        vectors, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        count, features = vectors.shape
        kept = min(self.n_components or features, features)
        projection = kept * features if kept < features else 0
        check_memory("SRC", 8 * (4 * count * kept + 5 * min(count, kept) ** 2 + projection))
        self.classes_, self._labels = np.unique(y, return_inverse=True)
        self._projection = None
        if projection:
            projector = GaussianRandomProjection(kept, random_state=self.random_state)
            self._projection = projector.fit(vectors).components_.T
        self._atoms = self._prepare(vectors)
        self._pursuit = BasisPursuit(self._atoms)
        return self

    def _prepare(self, vectors: Floats) -> Floats:
        projected = vectors if self._projection is None else vectors @ self._projection
        return np.asarray(normalize(projected))

    def _solve(self, X: ArrayLike) -> Iterator[tuple[Floats, Floats]]:
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=np.float64, reset=False)
        for batch in batches(len(vectors), min(len(self._atoms), 1024)):
            queries = self._prepare(vectors[batch])
            yield queries, self._pursuit.solve(queries, self.tolerance)

    def sparse_code(self, X: ArrayLike) -> Floats:
        """Each query's coefficients on the training vectors, all at unit length."""
        check_is_fitted(self)
        check_memory("the sparse codes", 16 * np.shape(X)[0] * len(self._atoms))
        return np.vstack([codes for _, codes in self._solve(X)])

    def residuals(self, X: ArrayLike) -> Floats:
        """What each class's coefficients leave of a query, shaped (queries, classes)."""
        rows = []
        for queries, codes in self._solve(X):
            members = (self._labels == label for label in range(len(self.classes_)))
            errors = (queries - codes[:, own] @ self._atoms[own] for own in members)
            rows.append(np.transpose([np.linalg.norm(error, axis=1) for error in errors]))
        return np.vstack(rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.residuals(X).argmin(axis=1)
        return np.asarray(self.classes_[best])
