"""Symmetric distances of histograms and Gaussians. Leading axes broadcast."""

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.geometry.divergences import renyi_divergence
from cbic_analysis.geometry.operands import (
    check_broadcast,
    cholesky,
    covariance_factors,
    distributions,
    vectors,
)
from cbic_analysis.validation import Floats, finite


def bhattacharyya_distance(p: ArrayLike, q: ArrayLike, spherical: bool = False) -> Floats:
    """-log S, or arccos S if `spherical`, where S is the sum of sqrt(p q) at unit mass."""
    p, q = distributions("the Bhattacharyya distance", p, q)
    if not spherical:
        return renyi_divergence(p, q, 0.5) / 2
    # Unlike arccos, the chord stays precise for histograms that are nearly equal.
    chord = np.linalg.norm(np.sqrt(p) - np.sqrt(q), axis=-1)
    return np.asarray(2 * np.arcsin(chord / 2))[()]


def earth_movers_distance(p: ArrayLike, q: ArrayLike, circular: bool = False) -> Floats:
    """The least transport, in bins, between histograms scaled to unit mass.

    With `circular`, the last bin is next to the first.
    """
    p, q = distributions("the earth mover's distance", p, q)
    flow = np.cumsum(p, axis=-1) - np.cumsum(q, axis=-1)
    if circular:
        flow -= np.median(flow, axis=-1, keepdims=True)
    return np.asarray(np.abs(flow).sum(axis=-1))[()]


def mahalanobis_distance(p: ArrayLike, q: ArrayLike, covariance: ArrayLike) -> Floats:
    """The distance between points, in the standard deviations of `covariance`."""
    p, q = vectors(p, q)
    factor = cholesky("the covariance", covariance)
    if factor.shape[-1] != p.shape[-1]:
        raise ValueError(f"the covariance has {factor.shape[-1]} features, not {p.shape[-1]}")
    check_broadcast(p.shape, q.shape, factor.shape[:-1])
    white = np.einsum("...ij,...j->...i", np.linalg.inv(factor), p - q, optimize=True)
    return np.asarray(np.linalg.norm(white, axis=-1))[()]


def gaussian_bhattacharyya_distance(
    mean_p: ArrayLike, covariance_p: ArrayLike, mean_q: ArrayLike, covariance_q: ArrayLike
) -> Floats:
    """The Bhattacharyya distance between two multivariate normal distributions."""
    a, b = covariance_factors(covariance_p, covariance_q)
    pooled = (finite("covariance_p", covariance_p) + finite("covariance_q", covariance_q)) / 2
    log_a, log_b, log_pooled = (np.linalg.slogdet(m).logabsdet for m in (a, b, pooled))
    apart = mahalanobis_distance(mean_p, mean_q, pooled)
    return np.asarray(np.maximum(apart**2 / 8 + (log_pooled - log_a - log_b) / 2, 0))[()]
