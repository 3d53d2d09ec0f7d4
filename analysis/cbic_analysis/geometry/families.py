"""Exponential families, each given by the mean of its sufficient statistic."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import betaln, digamma, gammaln, polygamma

from cbic_analysis.limits import checkpoint
from cbic_analysis.validation import Floats, check_sign

# Keeps a component from collapsing onto one value, as a share of the data's own scale.
_FLOOR = 1e-6
_NEWTON_STEPS = 30

Parameters = dict[str, Floats]


class Family(ABC):
    """`shares` is (components, points) with rows that sum to 1, and so shaped are densities."""

    @abstractmethod
    def statistic(self, points: Floats) -> Floats:
        """What the other methods work on. It refuses points outside the support."""

    @abstractmethod
    def estimate(self, statistic: Floats, shares: Floats) -> Parameters: ...

    @abstractmethod
    def log_density(self, statistic: Floats, parameters: Parameters) -> Floats:
        """Without the part that depends on the point alone."""

    def log_carrier(self, statistic: Floats) -> Floats:
        """That part."""
        return np.zeros(len(statistic))

    def stabilise(self, statistic: Floats) -> Floats:
        """Coordinates in which k-means gives a fair start."""
        return np.sqrt(statistic)


class Gaussian(Family):
    def statistic(self, points: Floats) -> Floats:
        # Second moments are taken about each mean when needed, which is smaller and more exact.
        return points

    def estimate(self, statistic: Floats, shares: Floats) -> Parameters:
        means = shares @ statistic
        variances = statistic.var(axis=0)
        ridge = np.diag(_FLOOR * np.where(np.ptp(statistic, axis=0) > 0, variances, 1))
        covariances = []
        for mean, share in zip(means, shares, strict=True):
            checkpoint()
            centred = (statistic - mean) * np.sqrt(share)[:, None]
            covariances.append(centred.T @ centred + ridge)
        return {"means": means, "covariances": np.array(covariances)}

    def log_density(self, statistic: Floats, parameters: Parameters) -> Floats:
        densities = []
        for mean, covariance in zip(
            parameters["means"], parameters["covariances"], strict=True
        ):
            checkpoint()
            factor = np.linalg.cholesky(covariance)
            white = (
                solve_triangular(factor, np.eye(len(mean)), lower=True) @ (statistic - mean).T
            )
            volume = np.log(np.sqrt(2 * np.pi) * factor.diagonal()).sum()
            densities.append(-np.einsum("ij,ij->j", white, white) / 2 - volume)
        return np.array(densities)

    def stabilise(self, statistic: Floats) -> Floats:
        return statistic


class Poisson(Family):
    def statistic(self, points: Floats) -> Floats:
        check_sign("the Poisson family", points, zero=True)
        return points

    def estimate(self, statistic: Floats, shares: Floats) -> Parameters:
        return {"rates": np.maximum(shares @ statistic, 1e-12)}

    def log_density(self, statistic: Floats, parameters: Parameters) -> Floats:
        rates = parameters["rates"]
        return np.asarray(np.log(rates) @ statistic.T - rates.sum(axis=1, keepdims=True))

    def log_carrier(self, statistic: Floats) -> Floats:
        return np.asarray(-gammaln(statistic + 1).sum(axis=1))


class Exponential(Family):
    def statistic(self, points: Floats) -> Floats:
        check_sign("the exponential family", points, zero=True)
        return points

    def estimate(self, statistic: Floats, shares: Floats) -> Parameters:
        overall = statistic.mean(axis=0)
        floor = _FLOOR**2 * np.where(overall > 0, overall, 1)
        return {"scales": np.maximum(shares @ statistic, floor)}

    def log_density(self, statistic: Floats, parameters: Parameters) -> Floats:
        scales = parameters["scales"]
        return np.asarray(-1 / scales @ statistic.T - np.log(scales).sum(axis=1, keepdims=True))

    def stabilise(self, statistic: Floats) -> Floats:
        least = statistic[statistic > 0].min(initial=1)
        return np.asarray(np.log(np.maximum(statistic, least)))


class Laplacian(Exponential):
    """Centred on 0, like prediction errors. A free centre has no sufficient statistic."""

    def statistic(self, points: Floats) -> Floats:
        return np.abs(points)

    def log_carrier(self, statistic: Floats) -> Floats:
        return np.full(len(statistic), -np.log(2) * statistic.shape[1])


class Beta(Family):
    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def statistic(self, points: Floats) -> Floats:
        unit = (points - self.low) / (self.high - self.low)
        # A computed correlation can pass 1 by a rounding error.
        if unit.min() < -_FLOOR or unit.max() > 1 + _FLOOR:
            raise ValueError(
                f"the data runs from {points.min():g} to {points.max():g}, "
                f"outside the support [{self.low:g}, {self.high:g}]"
            )
        unit = unit.clip(_FLOOR, 1 - _FLOOR)
        return np.hstack([np.log(unit), np.log1p(-unit)])

    def estimate(self, statistic: Floats, shares: Floats) -> Parameters:
        logs = np.array(np.hsplit(shares @ statistic, 2))
        slack = 1 - np.exp(logs).sum(axis=0)
        # Equal values leave no slack, and would have infinite shapes.
        logs += np.minimum(slack - _FLOOR, 0)
        shapes = 0.5 + np.exp(logs) / (2 * np.maximum(slack, _FLOOR))
        for _ in range(_NEWTON_STEPS):
            total = shapes.sum(axis=0)
            gradient = digamma(shapes) - digamma(total) - logs
            # The Hessian is a diagonal less a constant, which has a direct inverse.
            diagonal, constant = polygamma(1, shapes), polygamma(1, total)
            shared = (gradient / diagonal).sum(axis=0) / (
                1 / constant - (1 / diagonal).sum(axis=0)
            )
            step = (gradient + shared) / diagonal
            shapes = np.maximum(shapes - step, shapes / 4)
            if (np.abs(step) < 1e-8 * shapes).all():
                break
        return {"a": shapes[0], "b": shapes[1]}

    def log_density(self, statistic: Floats, parameters: Parameters) -> Floats:
        a, b = parameters["a"], parameters["b"]
        volume = (betaln(a, b) + np.log(self.high - self.low)).sum(axis=1, keepdims=True)
        return np.asarray((np.hstack([a, b]) - 1) @ statistic.T - volume)

    def stabilise(self, statistic: Floats) -> Floats:
        return np.exp(np.hsplit(statistic, 2)[0])


FAMILIES = {
    "gaussian": Gaussian(),
    "poisson": Poisson(),
    "exponential": Exponential(),
    "laplacian": Laplacian(),
}
