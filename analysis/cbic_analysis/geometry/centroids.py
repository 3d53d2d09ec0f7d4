"""Sided and symmetrised Bregman centroids."""

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.geometry.generators import BregmanGenerator, generator_for
from cbic_analysis.validation import Floats, check_parameters, check_samples, finite, one_of

_BISECTIONS = 100


def bregman_centroid(
    points: ArrayLike,
    divergence: str | BregmanGenerator = "squared",
    order: float | None = None,
    *,
    side: str = "right",
    weights: ArrayLike | None = None,
) -> Floats:
    """The c with the least total divergence from the rows p of `points`.

    `side` is "right" for B(p, c), "left" for B(c, p), or "symmetrised" for their sum.
    """
    generator = generator_for(divergence, order)
    check_parameters(
        "bregman_centroid", side=(side, [one_of(["right", "left", "symmetrised"])])
    )
    rows = generator.represent(np.atleast_1d(finite("points", points)))
    check_samples("a centroid", len(rows), 1)
    shares = np.ones(len(rows)) if weights is None else finite("weights", weights)
    if shares.shape != (len(rows),) or (shares < 0).any() or not shares.any():
        raise ValueError("weights must be one non-negative number for each point, not all 0")
    rows, shares = rows[shares > 0], shares[shares > 0]
    mean = np.average(rows, axis=0, weights=shares)
    if side == "right":
        return generator.restore(mean)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.average(generator.gradient(rows), axis=0, weights=shares)
        left = generator.inverse_gradient(slope)
        if side == "left":
            return generator.restore(left)
        if (np.isinf(slope) & (left != mean)).any():
            raise ValueError("zeros in the data make the symmetrised divergence infinite")
        # Each coordinate's minimum lies between its two sided centroids.
        low, high = np.minimum(left, mean), np.maximum(left, mean)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            rising = (
                generator.curvature(middle) * (middle - mean) + generator.gradient(middle)
                > slope
            )
            low, high = np.where(rising, low, middle), np.where(rising, middle, high)
    return generator.restore((low + high) / 2)
