"""Generalised principal component analysis."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.axes import principal_axes
from cbic_analysis.limits import check_memory, checkpoint
from cbic_analysis.sampling import at_most, batches
from cbic_analysis.subspaces import arrangement
from cbic_analysis.subspaces.polynomials import Veronese, monomial_count, vanishing_count
from cbic_analysis.subspaces.robust import VARIANTS
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import (
    COUNT,
    Constraints,
    Floats,
    Labels,
    Seed,
    check_parameters,
    check_points,
    check_samples,
    one_of,
)

MAX_SUBSPACES = 32
# One eigendecomposition, which cannot be cancelled, takes seconds at this size.
MAX_MONOMIALS = 3000
MAX_ROBUST_MONOMIALS = 300
_ROBUST_SAMPLE = 3000
_CANDIDATES = 32
_JUDGES = 256
_GAPS = 3


def _unit(points: Floats) -> Floats:
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))


def _tangent_spaces(
    veronese: Veronese,
    polynomials: Floats,
    directions: Floats,
    wanted: Sequence[int | None],
    random: np.random.RandomState,
) -> list[Floats]:
    """Take one point of each subspace in turn: the one whose gradients explain most."""
    features = directions.shape[1]
    bases: list[Floats] = []
    remaining = list(wanted)
    distances = np.ones(len(directions))
    while remaining:
        checkpoint()
        # Drawn by their distance from the subspaces so far, so that a small one is not missed.
        keys = random.exponential(size=len(directions)) / (distances + 1e-30)
        judges = directions[np.argsort(keys)[:_JUDGES]]
        known = arrangement.evidence(judges, bases) if bases else 0
        gradients = veronese.gradients(judges[:_CANDIDATES], polynomials)
        frames = np.linalg.eigh(gradients @ gradients.mT).eigenvectors
        squared_sines = 1 - np.cumsum((judges @ frames) ** 2, axis=-1)
        gains = {}
        for dimension in {d for d in remaining if d} or range(1, features):
            surprises = arrangement.surprise(
                squared_sines[..., dimension - 1], dimension, features
            )
            totals = np.maximum(surprises, known).sum(axis=1)
            gains[dimension, totals.argmax()] = totals.max()
        dimension, candidate = max(gains, key=gains.__getitem__)
        bases.append(frames[candidate, :, :dimension])
        remaining.remove(dimension if remaining[0] else None)
        distances = np.minimum(
            distances, arrangement.squared_distances(directions, bases[-1:])[0]
        )
    return bases


class GPCA(ClusterMixin, BaseEstimator):
    """Finds linear subspaces from the polynomials that vanish on the points.

    Args:
        n_clusters: How many subspaces. The default is the length of `dimensions`, or 2.
        dimensions: Each subspace's dimension. By default they are found.
        robust: "trimming", "influence" or "ransac", to label outliers -1.

    Attributes:
        labels_: Each point's nearest subspace. Within the noise, the smaller one wins.
        bases_: For each subspace, an orthonormal basis in columns.
        dimensions_: Their dimensions, in the order of `dimensions`, or else falling.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_clusters": [COUNT, None],
        "dimensions": [list, tuple, np.ndarray, None],
        "robust": [one_of(VARIANTS), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        dimensions: Sequence[int] | None = None,
        robust: str | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.dimensions = dimensions
        self.robust = robust
        self.random_state = random_state

    @one_thread()
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        given = check_points(self, X, ensure_min_features=2)
        count, dimensions = self._wanted(given.shape[1])
        check_memory(
            "GPCA", 48 * given.size + 40 * min(given.shape) ** 2 + 16 * count * len(given)
        )
        self._scale = np.abs(given).max() or 1.0
        points = given / self._scale
        points = points[np.linalg.norm(points, axis=1) > 0]
        check_samples("GPCA, not counting zero vectors,", len(points), sum(dimensions) or count)
        random = check_random_state(self.random_state)
        span = self._span(points, dimensions)
        self._check_size(len(points), span.shape[1], count, dimensions)
        sample = points
        if self.robust:
            sample = points[at_most(_ROBUST_SAMPLE, len(points), random)]
        fits = (
            arrangement.refine(sample, [span @ basis for basis in bases], bool(self.robust))[0]
            for bases in self._hypotheses(sample @ span, count, dimensions, random)
        )
        directions = _unit(sample)
        best = max(fits, key=lambda bases: arrangement.evidence(directions, bases).sum())
        best.sort(key=lambda basis: -basis.shape[1])
        if dimensions:
            best = [best[rank] for rank in np.argsort(np.argsort(np.negative(dimensions)))]
        self.bases_, self._noise = arrangement.refine(points, best, bool(self.robust))
        self.dimensions_ = [basis.shape[1] for basis in self.bases_]
        self.labels_ = self._label(given)
        return self

    def predict(self, X: ArrayLike) -> Labels:
        check_is_fitted(self)
        return self._label(check_points(self, X, reset=False))

    def _label(self, points: Floats) -> Labels:
        return arrangement.label(
            points / self._scale, self.bases_, self._noise, bool(self.robust)
        )

    def _wanted(self, features: int) -> tuple[int, list[int]]:
        """How many subspaces, and their dimensions if those were given."""
        dimensions = [] if self.dimensions is None else list(self.dimensions)
        count = self.n_clusters or len(dimensions) or 2
        if self.dimensions is not None and len(dimensions) != count:
            raise ValueError(f"dimensions lists {len(dimensions)} subspaces, not {count}")
        if count > MAX_SUBSPACES:
            raise ValueError(f"{count} subspaces are too many: the limit is {MAX_SUBSPACES}")
        for dimension in dimensions:
            check_parameters("GPCA", dimensions=(dimension, [COUNT]))
            if dimension >= features:
                raise ValueError(f"dimensions must be below n_features={features}")
        return count, [int(dimension) for dimension in dimensions]

    def _span(self, points: Floats, dimensions: list[int]) -> Floats:
        """A basis of the fewest principal directions that hold the subspaces."""
        lengths, axes = principal_axes(points)
        size = int(np.count_nonzero(lengths > arrangement.EXACT * lengths[0]))
        if dimensions and not self.robust:
            size = min(size, sum(dimensions))
        # A subspace that fills the span would have no vanishing polynomial.
        size = max(size, max(dimensions) + 1) if dimensions else min(size + 1, points.shape[1])
        check_samples("GPCA", len(points), size)
        return axes[:, :size]

    def _check_size(
        self, samples: int, features: int, count: int, dimensions: list[int]
    ) -> None:
        job = f"GPCA of {count} subspaces in {features} dimensions"
        monomials = monomial_count(features, count)
        check_memory(job, 32.0 * monomials * (monomials + _ROBUST_SAMPLE))
        limit = MAX_ROBUST_MONOMIALS if self.robust else MAX_MONOMIALS
        if monomials > limit:
            raise ValueError(
                f"{job} is too large: it has {monomials:,} monomials, and the limit is "
                f"{limit:,}; project the points to fewer dimensions"
            )
        vanishing = vanishing_count(features, dimensions) if dimensions else 1
        check_samples(job, samples, monomials - vanishing)

    def _hypotheses(
        self, points: Floats, count: int, dimensions: list[int], random: np.random.RandomState
    ) -> Iterator[list[Floats]]:
        features = points.shape[1]
        veronese = Veronese(features, count)
        lengths = np.linalg.norm(points, axis=1)
        points, lengths = points[lengths > 0], lengths[lengths > 0]
        directions = _unit(points)
        # Noise turns a short vector most.
        weights = np.minimum(lengths / np.median(lengths), 1)[:, None]
        generic = vanishing_count(features, dimensions) if dimensions else 1
        subsets = [np.arange(len(points))]
        if self.robust:
            subsets += VARIANTS[self.robust](veronese, directions, generic, random)
        monomials = monomial_count(features, count)
        for subset in subsets:
            scatter = np.zeros((monomials, monomials))
            for batch in batches(len(subset), monomials, values=1 << 20):
                embedded = veronese.embed(directions[subset[batch]]) * weights[subset[batch]]
                scatter += embedded.T @ embedded
            variances, polynomials = np.linalg.eigh(scatter)
            # Subspaces that are unknown, or not in general position, show as a gap.
            gaps = np.diff(np.log(np.maximum(variances, 1e-15 * variances[-1])))
            widest = np.argsort(-gaps)[: 1 if dimensions else _GAPS] + 1
            for vanishing in sorted({generic, *widest}):
                yield _tangent_spaces(
                    veronese,
                    polynomials[:, :vanishing],
                    directions[subset],
                    dimensions or [None] * count,
                    random,
                )
