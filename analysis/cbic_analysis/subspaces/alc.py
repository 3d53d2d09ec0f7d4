"""Agglomerative lossy coding."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.limits import check_memory
from cbic_analysis.sampling import at_most, batches
from cbic_analysis.subspaces.coding import MAX_RANGE, Groups, agglomerate
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import (
    COUNT,
    POSITIVE,
    Constraints,
    Floats,
    Labels,
    Seed,
    check_points,
    check_samples,
)

MAX_FEATURES = 100
_TRIAL_SAMPLE = 300
_HALVINGS = 10


def _merge(points: Floats, distortion: float) -> tuple[Labels, float]:
    singles = Groups.of(points / distortion, np.arange(len(points)))
    return agglomerate(singles)


def _best_distortion(points: Floats, spread: float) -> float:
    """The one that gives the fewest bits, counting those that state what it loses."""

    def lossless_bits(distortion: float) -> float:
        return float(_merge(points, distortion)[1] + points.size * np.log2(distortion))

    return min(
        (spread / (1 << halvings) for halvings in range(_HALVINGS + 1)), key=lossless_bits
    )


class ALC(ClusterMixin, BaseEstimator):
    """Groups points so that coding them to within a distortion takes the fewest bits.

    Args:
        distortion: The root mean square length of the error allowed in a point. A larger
            one gives fewer groups. By default it is chosen by coding length.
        max_samples: Merge a sample of this many, and give each other point to the group
            that codes it most cheaply. None merges all, in quadratic time and memory.

    Attributes:
        labels_, n_clusters_: The groups that were found.
        distortion_: The distortion that was used.
        coding_length_: The bits for all the points.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "distortion": [POSITIVE, None],
        "max_samples": [COUNT, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        distortion: float | None = None,
        *,
        max_samples: int | None = 1500,
        random_state: Seed = None,
    ) -> None:
        self.distortion = distortion
        self.max_samples = max_samples
        self.random_state = random_state

    @one_thread()
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        points = check_points(self, X)
        count, features = points.shape
        check_samples("ALC", count, 2)
        random = check_random_state(self.random_state)
        merged = at_most(self.max_samples or count, count, random)
        check_memory(
            f"ALC on all pairs of {len(merged):,} groups in {features:,} dimensions",
            8 * len(merged) * (len(merged) + 2 * features**2),
        )
        if features > MAX_FEATURES:
            raise ValueError(
                f"{features:,} features are too many for ALC: "
                f"project the points to {MAX_FEATURES} or fewer"
            )
        check_memory("ALC", 32 * points.size)
        spread = float(np.sqrt(points.var(axis=0).sum())) or 1.0
        self.distortion_ = self.distortion or _best_distortion(
            points[at_most(_TRIAL_SAMPLE, count, random)], spread
        )
        if not spread < MAX_RANGE * self.distortion_:
            raise ValueError(
                f"distortion {self.distortion_:g} is too small for a spread of {spread:g}"
            )
        scaled = points / self.distortion_
        labels = _merge(points[merged], self.distortion_)[0]
        self._groups = Groups.of(scaled[merged], labels)
        self.labels_ = self._cheapest(scaled) if len(merged) < count else labels
        self.labels_[merged] = labels
        self._groups = Groups.of(scaled, self.labels_)
        self.n_clusters_ = len(self._groups.sizes)
        self.coding_length_ = float(self._groups.bits().sum())
        return self

    def predict(self, X: ArrayLike) -> Labels:
        """The group whose coding length each point would raise least."""
        check_is_fitted(self)
        points = check_points(self, X, reset=False)
        return self._cheapest(points / self.distortion_)

    def _cheapest(self, scaled: Floats) -> Labels:
        bits, labels = self._groups.bits(), np.empty(len(scaled), np.intp)
        for batch in batches(len(scaled), len(bits) + scaled.shape[1], values=1 << 20):
            added = [
                self._groups.bits_with_point(group, scaled[batch]) - bits[group]
                for group in range(len(bits))
            ]
            labels[batch] = np.argmin(added, axis=0)
        return labels
