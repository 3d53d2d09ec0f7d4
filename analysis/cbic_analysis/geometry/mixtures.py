"""Soft clustering: mixtures of exponential families, fitted by EM."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.geometry.families import FAMILIES, Beta, Family, Gaussian, Parameters
from cbic_analysis.geometry.kmeans import BregmanKMeans
from cbic_analysis.limits import check_memory, check_step, checkpoint
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import (
    COUNT,
    NON_NEGATIVE,
    Constraints,
    Floats,
    Labels,
    Seed,
    check_points,
    check_samples,
    finite,
    one_of,
)

_COMMON: Constraints = {
    "n_clusters": [COUNT],
    "n_init": [COUNT],
    "max_iter": [COUNT],
    "tol": [NON_NEGATIVE],
    "random_state": ["random_state"],
}


class _Mixture(ClusterMixin, BaseEstimator, ABC):
    n_clusters: int
    n_init: int
    max_iter: int
    tol: float
    random_state: Seed

    @abstractmethod
    def _choose_family(self) -> Family: ...

    @one_thread()
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        self._family = self._choose_family()
        points = check_points(self, X)
        count, width = points.shape
        needed = self.n_clusters * 2
        size = 32 * count * (self.n_clusters + width)
        if isinstance(self._family, Gaussian):
            needed = max(needed, width + 1)
            size += 32 * self.n_clusters * width**2
            check_step("a Gaussian mixture", count, width)
        check_samples(f"a mixture of {self.n_clusters} in {width} dimensions", count, needed)
        check_memory("the mixture", size)
        statistic = self._family.statistic(points)
        random = check_random_state(self.random_state)
        runs = (self._run(statistic, random) for _ in range(self.n_init))
        _, weights, parameters, shares, self.n_iter_ = max(runs, key=lambda run: run[0])
        order = np.argsort(shares @ self._family.stabilise(statistic).sum(axis=1))
        self.weights_ = weights[order]
        self.parameters_ = {name: values[order] for name, values in parameters.items()}
        self.probabilities_ = self._expect(statistic, self.weights_, self.parameters_)[1].T
        self.labels_ = self.probabilities_.argmax(axis=1)
        return self

    def _run(
        self, statistic: Floats, random: np.random.RandomState
    ) -> tuple[float, Floats, Parameters, Floats, int]:
        start = BregmanKMeans(self.n_clusters, first_variation=False, random_state=random)
        labels = start.fit(self._family.stabilise(statistic)).labels_
        memberships = (labels == np.arange(self.n_clusters)[:, None]).astype(float)
        steps, likelihood, gain = 0, -np.inf, np.inf
        while steps < self.max_iter and gain > self.tol:
            checkpoint()
            memberships += 1e-30
            sizes = memberships.sum(axis=1)
            weights, shares = sizes / len(statistic), memberships / sizes[:, None]
            parameters = self._family.estimate(statistic, shares)
            logs, memberships = self._expect(statistic, weights, parameters)
            steps, likelihood, gain = steps + 1, logs.mean(), logs.mean() - likelihood
        return likelihood, weights, parameters, shares, steps

    def _expect(
        self, statistic: Floats, weights: Floats, parameters: Parameters
    ) -> tuple[Floats, Floats]:
        """Each point's log density without the carrier, and its memberships."""
        joint = self._family.log_density(statistic, parameters) + np.log(weights)[:, None]
        peak = joint.max(axis=0)
        joint -= peak
        total = np.exp(joint, out=joint).sum(axis=0)
        return peak + np.log(total), joint / total

    def _evaluate(self, X: ArrayLike) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        statistic = self._family.statistic(check_points(self, X, reset=False))
        check_memory("the memberships", 32 * len(statistic) * len(self.weights_))
        logs, memberships = self._expect(statistic, self.weights_, self.parameters_)
        return logs + self._family.log_carrier(statistic), memberships.T

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._evaluate(X)[1]

    def predict(self, X: ArrayLike) -> Labels:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density of each point."""
        return self._evaluate(X)[0]

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density."""
        return float(self.score_samples(X).mean())


class BregmanMixture(_Mixture):
    """Bregman soft clustering.

    Args:
        family: "gaussian" (with full covariances), or with independent features "poisson",
            "exponential" or "laplacian" (centred on 0).
        n_init: How many starts to take the best of.
        tol: Stop when a step raises the mean log density by this much or less.

    Attributes:
        labels_, probabilities_: Each point's likeliest component, and its share in each.
        weights_: The components' weights. Components of smaller values come first.
        parameters_: "means" and "covariances", "rates" or "scales", a row to a component.
    """

    _parameter_constraints: ClassVar[Constraints] = {**_COMMON, "family": [one_of(FAMILIES)]}

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        family: str = "gaussian",
        n_init: int = 3,
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.family = family
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _choose_family(self) -> Family:
        return FAMILIES[self.family]


class BetaMixture(_Mixture):
    """Separates low from high correlations, given as a column, with no threshold.

    Its attributes are those of BregmanMixture, and `parameters_` holds the shapes "a" and
    "b". With two components, label 1 is the similar pairs.

    Args:
        support: The interval that is mapped to (0, 1).
    """

    _parameter_constraints: ClassVar[Constraints] = {**_COMMON, "support": ["array-like"]}

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        support: Sequence[float] = (-1, 1),
        n_init: int = 1,
        max_iter: int = 1000,
        tol: float = 1e-7,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters, self.support = n_clusters, support
        self.n_init, self.max_iter, self.tol = n_init, max_iter, tol
        self.random_state = random_state

    def _choose_family(self) -> Family:
        ends = finite("support", self.support)
        if ends.shape != (2,) or not 0 < float(ends[1]) - float(ends[0]) < np.inf:
            raise ValueError(f"support is {self.support}, not two rising numbers")
        return Beta(*ends)
