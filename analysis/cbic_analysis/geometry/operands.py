"""Prepares the two arguments of a vectorised divergence or distance."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.limits import check_memory
from cbic_analysis.validation import Floats, check_sign, finite

_TEMPORARIES = 5


def check_broadcast(*shapes: tuple[int, ...]) -> None:
    shape = np.broadcast_shapes(*shapes)
    check_memory(f"a comparison of shape {shape}", 8 * _TEMPORARIES * math.prod(shape))


def vectors(p: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    """Vectors of one length along the last axis, whose other axes broadcast."""
    p, q = np.atleast_1d(finite("p", p), finite("q", q))
    if not 0 < p.shape[-1] == q.shape[-1]:
        raise ValueError(
            f"the vectors must have one length, above 0, not {p.shape[-1]} and {q.shape[-1]}"
        )
    check_broadcast(p.shape, q.shape)
    return p, q


def measures(user: str, p: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    """Vectors with no negative values."""
    pair = vectors(p, q)
    for values in pair:
        check_sign(user, values, zero=True)
    return pair


def distributions(user: str, p: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    """Histograms, scaled to unit mass."""
    p, q = measures(user, p, q)
    if not (p.any(axis=-1).all() and q.any(axis=-1).all()):
        raise ValueError(f"a histogram with no mass is outside the domain of {user}")
    return p / p.sum(axis=-1, keepdims=True), q / q.sum(axis=-1, keepdims=True)


def cholesky(name: str, values: ArrayLike) -> Floats:
    """The lower factors of one covariance matrix, or of a stack of them."""
    matrices = finite(name, values)
    if matrices.ndim < 2 or not 0 < matrices.shape[-1] == matrices.shape[-2]:
        raise ValueError(f"{name} must be square, but its shape is {matrices.shape}")
    variances = np.diagonal(matrices, axis1=-2, axis2=-1)
    if (variances > 0).all():
        # Judged as correlations, so that the units of the features do not matter.
        scales = np.sqrt(variances)
        correlations = matrices / scales[..., None] / scales[..., None, :]
        if not np.allclose(correlations, correlations.mT, atol=1e-6):
            raise ValueError(f"{name} is not symmetric")
        if (np.linalg.eigvalsh(correlations) > 1e-14 * matrices.shape[-1]).all():
            return np.asarray(np.linalg.cholesky(matrices), np.float64)
    raise ValueError(f"{name} is singular, or not positive definite")


def covariance_factors(first: ArrayLike, second: ArrayLike) -> tuple[Floats, Floats]:
    """The Cholesky factors of two covariances, or of two stacks that broadcast."""
    a, b = cholesky("the first covariance", first), cholesky("the second covariance", second)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the covariances have {a.shape[-1]} and {b.shape[-1]} features")
    check_broadcast(a.shape, b.shape)
    return a, b
