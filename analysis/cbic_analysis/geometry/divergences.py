"""Divergences of vectors and histograms, in nats.

Vectors lie along the last axis and other axes broadcast, so `f(p[:, None], q)` compares
all pairs. A value outside the domain raises ValueError.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, rel_entr, xlogy

from cbic_analysis.geometry.generators import BregmanGenerator, generator_for
from cbic_analysis.geometry.operands import distributions, measures, vectors
from cbic_analysis.validation import (
    FINITE,
    POSITIVE,
    Floats,
    check_parameters,
    one_of,
)

# Each convex function, with its slope at infinity.
_CSISZAR: dict[str, tuple[Callable[[Floats], Floats], float]] = {
    "kl": (lambda t: xlogy(t, t), np.inf),
    "reverse-kl": (lambda t: -np.log(t), 0),
    "total-variation": (lambda t: np.abs(t - 1) / 2, 0.5),
    "squared-hellinger": (lambda t: (np.sqrt(t) - 1) ** 2 / 2, 0.5),
    "chi-squared": (lambda t: (t - 1) ** 2, np.inf),
}


def bregman_divergence(
    p: ArrayLike,
    q: ArrayLike,
    divergence: str | BregmanGenerator = "squared",
    order: float | None = None,
) -> Floats:
    """B(p, q) for "squared", "kl", "itakura-saito", or "alpha" or "beta" with an `order`."""
    generator = generator_for(divergence, order)
    p, q = vectors(p, q)
    return generator.between(generator.represent(p), generator.represent(q))[()]


def kl_divergence(p: ArrayLike, q: ArrayLike) -> Floats:
    """The generalised Kullback-Leibler divergence, which is the usual one at unit mass."""
    return bregman_divergence(p, q, "kl")


def alpha_divergence(p: ArrayLike, q: ArrayLike, alpha: float) -> Floats:
    """Amari's family: KL(p, q) at -1, and KL(q, p) at 1."""
    check_parameters("alpha_divergence", alpha=(alpha, [FINITE]))
    # The duality keeps the representation's power away from 0, where it loses precision.
    if alpha > 0:
        p, q, alpha = q, p, -alpha
    return bregman_divergence(p, q, "alpha", alpha)


def beta_divergence(p: ArrayLike, q: ArrayLike, beta: float) -> Floats:
    """Itakura-Saito at 0, KL at 1, and half the squared distance at 2."""
    return bregman_divergence(p, q, "beta", beta)


def f_divergence(
    p: ArrayLike, q: ArrayLike, f: str | Callable[[Floats], Floats], slope: float | None = None
) -> Floats:
    """Csiszar's sum of q f(p / q).

    Args:
        f: A vectorised convex function with f(1) = 0, or "kl", "reverse-kl",
            "total-variation", "squared-hellinger" or "chi-squared".
        slope: For your own f, the limit of f(t) / t. It is needed where only q is zero.
    """
    check_parameters(
        "f_divergence", f=(f, [one_of(_CSISZAR), callable]), slope=(slope, [float, int, None])
    )
    p, q = measures("an f-divergence", p, q)
    if isinstance(f, str):
        f, slope = _CSISZAR[f]
    if not np.allclose(f(np.ones(1)), 0):
        raise ValueError("f(1) must be 0")
    unmatched = np.where(q == 0, p, 0).sum(axis=-1)
    if slope is None and unmatched.any():
        raise ValueError("q is zero where p is not, so slope is needed")
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(q > 0, p / q, 1)
        values = f(ratios)
        # A function such as t log t has only a limit at 0.
        values[np.isnan(values) & (ratios == 0)] = f(np.array([1e-300]))[0]
        limits = np.where(unmatched > 0, unmatched * (slope or 0), 0)
    return np.asarray((q * values).sum(axis=-1) + limits)[()]


def renyi_divergence(p: ArrayLike, q: ArrayLike, order: float) -> Floats:
    """The Renyi divergence of histograms scaled to unit mass. Order 1 is KL."""
    check_parameters("renyi_divergence", order=(order, [POSITIVE]))
    p, q = distributions("the Renyi divergence", p, q)
    if order == 1:
        return np.asarray(rel_entr(p, q).sum(axis=-1))[()]
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(p > 0, order * np.log(p) + (1 - order) * np.log(q), -np.inf)
        return np.asarray(np.maximum(logsumexp(logs, axis=-1) / (order - 1), 0))[()]


def sharma_mittal_divergence(p: ArrayLike, q: ArrayLike, order: float, degree: float) -> Floats:
    """Renyi's divergence at degree 1, and Tsallis's where the degree equals the order."""
    check_parameters("sharma_mittal_divergence", degree=(degree, [FINITE]))
    renyi = renyi_divergence(p, q, order)
    return renyi if degree == 1 else np.expm1((degree - 1) * renyi) / (degree - 1)
