"""Chooses among shapes of mixed dimension by the minimum sum of volumes."""

import itertools
import math
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, logsumexp, xlogy
from sklearn.utils import check_random_state

from cbic_analysis.limits import checkpoint
from cbic_analysis.sampling import at_most
from cbic_analysis.structures.native import Array, seed_from
from cbic_analysis.structures.nearest import NearestShapeClusterer, distances_to
from cbic_analysis.structures.rra import POWER, RRA
from cbic_analysis.structures.shapes import KINDS, Kind, Shape, as_list, forms_of
from cbic_analysis.validation import COUNT, POSITIVE, Constraints, Seed, check_points, up_to

_SCORED_POINTS = 2000
_MOST_SUBSETS = 50_000
_MOST_DOUBLINGS = 12


def _log_ball(radius: float, dimensions: int) -> float:
    return float(xlogy(dimensions, radius * math.pi**0.5) - gammaln(dimensions / 2 + 1))


def _log_volume(
    positions: Array, distances: Array, dimensions: int, percentile: float
) -> float:
    """Of the ball, cylinder or disc that holds a cluster."""
    rank = positions.shape[1]
    along = np.hypot.reduce(positions - positions.mean(axis=0), axis=1, initial=0).max()
    across = float(np.percentile(distances, percentile))
    return _log_ball(along, rank) + _log_ball(across, dimensions - rank)


class MSV(NearestShapeClusterer):
    """Pools what `RRA` finds for each shape, and keeps those whose clusters take least room.

    Args:
        n_shapes: How many to keep.
        percentile: A cluster's thickness is this percentile of its distances.
        shapes: The shapes to pool. By default, those of "point", "line" and "plane" that
            are smaller than the space.
        lam: As for `RRA`. It is doubled until the pool has more than `n_shapes`.
        beta: As for `RRA`.
        random_state: Seeds the samples, and the breaking of ties.

    Attributes:
        labels_: Each point's index in `shapes_`.
        shapes_: The `Shape`s, largest first.
        pool_: The `Shape`s that they were chosen from.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_shapes": [COUNT],
        "percentile": [up_to(100)],
        "shapes": [*KINDS, None],
        "lam": [POSITIVE],
        "beta": [POWER],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_shapes: int = 2,
        percentile: float = 70,
        *,
        shapes: Kind | Sequence[Kind] | None = None,
        lam: float = 30,
        beta: float = 0.8,
        random_state: Seed = 0,
    ) -> None:
        self.n_shapes = n_shapes
        self.percentile = percentile
        self.shapes = shapes
        self.lam = lam
        self.beta = beta
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        points = check_points(self, X, ensure_min_samples=2)
        random = check_random_state(self.random_state)
        self.pool_ = self._pool(points, seed_from(random) % 2**32)
        if self.n_shapes > len(self.pool_):
            raise ValueError(
                f"n_shapes is {self.n_shapes}, but RRA found {len(self.pool_)} shapes"
            )
        if math.comb(len(self.pool_), self.n_shapes) > _MOST_SUBSETS:
            raise ValueError(
                f"too many ways to choose {self.n_shapes} of {len(self.pool_)} shapes; "
                "lower n_shapes or lam"
            )
        sample = points[at_most(_SCORED_POINTS, len(points), random)]
        self._keep([self.pool_[k] for k in self._least_volume(sample, random)], points)
        return self

    def _pool(self, points: Array, seed: int) -> list[Shape]:
        kinds = list(range(min(points.shape[1], 3))) if self.shapes is None else self.shapes
        forms_of("shapes", kinds, points.shape[1])
        for doublings in range(_MOST_DOUBLINGS):
            lam = self.lam * 2**doublings
            runs = (
                RRA(kind, lam, self.beta, random_state=seed).fit(points)
                for kind in as_list(kinds)
            )
            pool = [shape for run in runs for shape in run.shapes_]
            if len(pool) > self.n_shapes:
                break
        return pool

    def _least_volume(self, points: Array, random: np.random.RandomState) -> tuple[int, ...]:
        distances = distances_to(self.pool_, points)
        positions = [shape.locate(points) for shape in self.pool_]
        preference = np.lexsort((random.random(distances.shape), distances), axis=0).argsort(
            axis=0
        )
        volumes = {}
        for subset in itertools.combinations(range(len(self.pool_)), self.n_shapes):
            checkpoint()
            labels = preference[list(subset)].argmin(axis=0)
            if np.bincount(labels, minlength=len(subset)).min() >= max(len(points) // 15, 1):
                clusters = ((k, labels == place) for place, k in enumerate(subset))
                volumes[subset] = logsumexp(
                    [
                        _log_volume(
                            positions[k][own],
                            distances[k, own],
                            points.shape[1],
                            self.percentile,
                        )
                        for k, own in clusters
                    ]
                )
        if not volumes:
            raise ValueError(
                f"no {self.n_shapes} of the {len(self.pool_)} shapes found each hold a "
                "fifteenth of the points; lower n_shapes"
            )
        return min(volumes, key=volumes.__getitem__)
