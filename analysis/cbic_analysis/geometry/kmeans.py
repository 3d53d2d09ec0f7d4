"""Bregman k-means."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.geometry import lloyd
from cbic_analysis.geometry.first_variation import vary
from cbic_analysis.geometry.generators import (
    DIVERGENCE,
    BregmanGenerator,
    Squared,
    generator_for,
)
from cbic_analysis.limits import check_memory, checkpoint
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import (
    COUNT,
    FINITE,
    NON_NEGATIVE,
    Constraints,
    Floats,
    Labels,
    Seed,
    check_points,
    check_samples,
    finite,
)

# scikit-learn's loop cannot be cancelled, so it gets about a second of work at a time.
_MULTIPLIES_AT_A_TIME = 10**10
_SEEDING_STEPS = 20
# Up to this many values, first variation is so cheap that it goes on until no move is left.
_SMALL = 20_000


class NearestCentreMixin(ClusterMixin):
    """Labels new points by the least divergence from `cluster_centers_`."""

    cluster_centers_: Floats
    _generator: BregmanGenerator

    def predict(self, X: ArrayLike) -> Labels:
        check_is_fitted(self)
        points = check_points(self, X, reset=False)
        represent = self._generator.represent
        return lloyd.assign(
            self._generator, represent(points), represent(self.cluster_centers_)
        )


class BregmanKMeans(NearestCentreMixin, BaseEstimator):
    """k-means under any Bregman divergence B(point, centre).

    Args:
        divergence: "squared", "kl", "itakura-saito", "alpha", "beta" or a BregmanGenerator.
        order: The alpha or the beta.
        first_variation: When the iteration stalls, move single points while that helps.
        init: The starting centres. The default is k-means++.
        n_init: How many starts to take the best of.
        max_iter: The most iterations, and also the most rounds of first variation.
        tol: Stop when the centres move by this share of the spread of one feature, and on
            large data when first variation saves this share of the loss.

    Attributes:
        labels_, cluster_centers_, n_iter_: As in scikit-learn's KMeans.
        inertia_: The loss, which is the total divergence of points from their centres.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_clusters": [COUNT],
        "divergence": DIVERGENCE,
        "order": [FINITE, None],
        "first_variation": ["boolean"],
        "init": ["array-like", None],
        "n_init": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        divergence: str | BregmanGenerator = "squared",
        order: float | None = None,
        first_variation: bool = True,
        init: ArrayLike | None = None,
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.divergence = divergence
        self.order = order
        self.first_variation = first_variation
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @one_thread(openmp=False)
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        self._generator = generator = generator_for(self.divergence, self.order)
        given = check_points(self, X, dtype=[np.float64, np.float32], order="C")
        points = generator.represent(given.astype(np.float64, copy=False))
        check_samples(f"n_clusters={self.n_clusters}", len(points), self.n_clusters)
        check_memory("k-means", 24 * points.size + 200 * len(points) + 8192 * self.n_clusters)
        start = None if self.init is None else generator.represent(finite("init", self.init))
        if start is not None and start.shape != (self.n_clusters, points.shape[1]):
            raise ValueError(f"init has shape {start.shape}, not (n_clusters, n_features)")
        random = check_random_state(self.random_state)
        runs = (
            self._run(given, points, start, random)
            for _ in range(self.n_init if start is None else 1)
        )
        self.inertia_, centres, self.labels_, self.n_iter_ = min(runs, key=lambda run: run[0])
        self.cluster_centers_ = generator.restore(centres)
        return self

    def _run(
        self, given: Floats, points: Floats, start: Floats | None, random: np.random.RandomState
    ) -> tuple[float, Floats, Labels, int]:
        generator = self._generator
        spaced = points[:: len(points) // 2000 + 1]
        spread = generator.between(spaced, spaced.mean(axis=0)).mean() / points.shape[1]
        stall = self.tol * spread
        step_cost = len(points) * self.n_clusters * (points.shape[1] + 8)
        burst = _MULTIPLIES_AT_A_TIME // step_cost
        if isinstance(generator, Squared) and burst >= 2:
            # Single precision is twice as quick, where its range holds the squares.
            quick = given if 1e-20 < spread < 1e20 else points
            centres, labels, steps = self._descend_squared(quick, start, burst, random)
        else:
            if start is None:
                start = lloyd.seed(generator, points, self.n_clusters, random)
            centres, labels, steps = lloyd.descend(
                generator, points, start, self.max_iter, stall
            )
        for _ in range(self.max_iter if self.first_variation else 0):
            centres, loss, saved = vary(generator, points, labels, centres)
            if not saved:
                return loss, centres, labels, steps
            settled = points.size > _SMALL and saved <= self.tol * loss
            allowed = 0 if settled else self.max_iter - steps
            centres, labels, more = lloyd.descend(generator, points, centres, allowed, stall)
            steps += more
            if not allowed:
                break
        loss = float(lloyd.losses(generator, points, centres, labels).sum())
        return loss, centres, labels, steps

    def _descend_squared(
        self, points: Floats, start: Floats | None, burst: int, random: np.random.RandomState
    ) -> tuple[Floats, Labels, int]:
        """By scikit-learn, `burst` steps at a time."""
        if start is None and burst < _SEEDING_STEPS:
            start = lloyd.seed(
                self._generator, points.astype(np.float64), self.n_clusters, random
            )
        init: Any = "k-means++" if start is None else start
        steps = 0
        while True:
            checkpoint()
            allowed = min(burst, self.max_iter - steps)
            model = KMeans(
                self.n_clusters, init=init, max_iter=allowed, tol=self.tol, random_state=random
            )
            with config_context(assume_finite=True):
                init = model.fit(points).cluster_centers_
            steps += model.n_iter_
            if model.n_iter_ < allowed or steps == self.max_iter:
                return init.astype(np.float64), model.labels_.astype(np.intp), steps
