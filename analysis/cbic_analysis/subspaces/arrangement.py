"""A set of linear subspaces, each an orthonormal basis in columns."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, betaln, chdtri

from cbic_analysis.axes import principal_axes
from cbic_analysis.limits import checkpoint
from cbic_analysis.validation import Floats, Labels

# The sine of an angle that counts as zero.
EXACT = 1e-6
_STEPS = 30
_INLIERS_LOST = 1e-3


def squared_distances(points: Floats, bases: Sequence[Floats]) -> Floats:
    """Shaped (subspaces, points)."""
    residuals = (points - points @ basis @ basis.T for basis in bases)
    return np.array([np.einsum("ij,ij->i", residual, residual) for residual in residuals])


def surprise(squared_sines: Floats, dimension: int, features: int) -> Floats:
    """-log of the chance that a random direction is so near a subspace.

    Unlike distance, this compares subspaces of different dimensions fairly.
    """
    clipped = np.clip(squared_sines, EXACT**2, 1)
    a, b = (features - dimension) / 2, dimension / 2
    chance = betainc(a, b, clipped)
    # Where the chance underflows, the first term of its series stands in.
    series = a * np.log(clipped) - np.log(a) - betaln(a, b)
    return np.asarray(-np.log(chance, out=series, where=chance > 1e-300))


def evidence(directions: Floats, bases: Sequence[Floats]) -> Floats:
    """Each unit vector's greatest surprise."""
    pairs = zip(squared_distances(directions, bases), bases, strict=True)
    return np.asarray(
        np.max([surprise(row, *basis.shape[::-1]) for row, basis in pairs], axis=0)
    )


def _inlier_limits(bases: Sequence[Floats], tail: float) -> Floats:
    """The squared distance from each subspace that unit noise exceeds with chance `tail`."""
    return np.asarray(chdtri([len(basis) - basis.shape[1] for basis in bases], tail))


def label(points: Floats, bases: Sequence[Floats], noise: float, robust: bool) -> Labels:
    """The likeliest subspace. If `robust`, -1 where noise of that deviation cannot reach."""
    distances = squared_distances(points, bases)
    squares = np.einsum("ij,ij->i", points, points)
    # By distance alone, a plane would take the points of a line that runs near it.
    dimensions = np.array([basis.shape[1] for basis in bases])[:, None]
    spreads = dimensions * np.log1p(squares / (dimensions * noise**2))
    likeliest = np.asarray((distances + noise**2 * spreads).argmin(axis=0))
    if robust:
        limits = noise**2 * _inlier_limits(bases, _INLIERS_LOST)[:, None]
        likeliest[(distances > np.maximum(limits, EXACT**2 * squares)).all(axis=0)] = -1
    return likeliest


def refine(points: Floats, bases: Sequence[Floats], robust: bool) -> tuple[list[Floats], float]:
    """Refit each subspace to its points until the labels settle.

    The points are within 1 of 0. Returns the bases, and the deviation of the noise.
    """
    bases = list(bases)
    labels = np.full(len(points), len(bases))
    for _ in range(_STEPS):
        checkpoint()
        distances = squared_distances(points[labels >= 0], bases)
        medians = _inlier_limits(bases, 0.5)[distances.argmin(axis=0)]
        noise = float(np.sqrt(np.median(distances.min(axis=0) / medians))) + 1e-15
        previous, labels = labels, label(points, bases, noise, robust)
        if (labels == previous).all():
            break
        for index, basis in enumerate(bases):
            members = points[labels == index]
            if len(members) >= basis.shape[1]:
                bases[index] = principal_axes(members)[1][:, : basis.shape[1]]
    return bases, noise
