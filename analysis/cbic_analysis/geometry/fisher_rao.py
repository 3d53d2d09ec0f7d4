"""The Fisher-Rao distances that have a closed form."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.geometry.distances import bhattacharyya_distance
from cbic_analysis.geometry.operands import check_broadcast, covariance_factors, vectors
from cbic_analysis.validation import (
    POSITIVE,
    Floats,
    check_parameters,
    check_sign,
    finite,
    one_of,
)


def _scalars(name: str, p: ArrayLike, q: ArrayLike, *, zero: bool) -> tuple[Floats, Floats]:
    p, q = finite("p", p), finite("q", q)
    check_broadcast(p.shape, q.shape)
    for values in (p, q):
        check_sign(name, values, zero=zero)
    return p, q


def _poisson(p: ArrayLike, q: ArrayLike) -> Floats:
    p, q = _scalars("a Poisson rate", p, q, zero=True)
    return np.asarray(2 * np.abs(np.sqrt(p) - np.sqrt(q)))


def _bernoulli(p: ArrayLike, q: ArrayLike) -> Floats:
    p, q = _scalars("a probability", p, q, zero=True)
    if (p > 1).any() or (q > 1).any():
        raise ValueError("values above 1 are outside the domain of a probability")
    return np.asarray(2 * np.abs(np.arcsin(np.sqrt(p)) - np.arcsin(np.sqrt(q))))


def _exponential(p: ArrayLike, q: ArrayLike) -> Floats:
    p, q = _scalars("a rate", p, q, zero=False)
    return np.asarray(np.abs(np.log(p) - np.log(q)))


def _categorical(p: ArrayLike, q: ArrayLike) -> Floats:
    return 2 * bhattacharyya_distance(p, q, spherical=True)


def _normal(p: ArrayLike, q: ArrayLike) -> Floats:
    p, q = vectors(p, q)
    if p.shape[-1] != 2:
        raise ValueError("a normal distribution is a pair: its mean and standard deviation")
    first, second = _scalars("a standard deviation", p[..., 1], q[..., 1], zero=False)
    chord = np.hypot((p[..., 0] - q[..., 0]) / np.sqrt(2), first - second)
    # arccosh(1 + 2 x^2) is 2 arcsinh(x), which stays precise near 0.
    return np.asarray(np.sqrt(8) * np.arcsinh(chord / (2 * np.sqrt(first) * np.sqrt(second))))


def _covariance(p: ArrayLike, q: ArrayLike) -> Floats:
    roots = np.linalg.svdvals(np.linalg.solve(*covariance_factors(p, q)))
    return np.asarray(np.sqrt(2) * np.linalg.norm(np.log(roots), axis=-1))


_FAMILIES: dict[str, Callable[[ArrayLike, ArrayLike], Floats]] = {
    "poisson": _poisson,
    "binomial": _bernoulli,
    "exponential": _exponential,
    "gamma": _exponential,
    "categorical": _categorical,
    "normal": _normal,
    "covariance": _covariance,
}


def fisher_rao_distance(
    p: ArrayLike,
    q: ArrayLike,
    family: str,
    *,
    trials: int | None = None,
    shape: float | None = None,
) -> Floats:
    """The geodesic distance between two members of a family. Leading axes broadcast.

    `p` and `q` are rates for "poisson", "exponential" and "gamma" (of a fixed `shape`),
    probabilities for "binomial" (of `trials`), histograms for "categorical", pairs of mean
    and standard deviation for "normal", and for "covariance" the matrices of multivariate
    normal distributions that share a mean.
    """
    check_parameters("fisher_rao_distance", family=(family, [one_of(_FAMILIES)]))
    check_parameters(
        f"the {family} family",
        trials=(trials, [POSITIVE if family == "binomial" else None]),
        shape=(shape, [POSITIVE if family == "gamma" else None]),
    )
    return np.asarray(np.sqrt(trials or shape or 1) * _FAMILIES[family](p, q))[()]
