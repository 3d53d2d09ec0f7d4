"""The data of the clustering experiments in Wang's thesis, drawn afresh.

Where the thesis gives only a picture of its data, the numbers here are ours.
"""

import numpy as np
from scenes import among_outliers, patch


def one_line(random, on_it, outliers):
    """Off the middle, so that outliers pull it."""
    return among_outliers(random, [patch(random, on_it, [0, -0.5], [1, 0.4], 0.02)], outliers)


def cross(random):
    x = random.uniform(-1, 1, (2, 30))
    y = x * [[1], [-1]] + random.normal(0, 0.05, x.shape)
    return among_outliers(random, list(np.dstack([x, y])), 40)


def s_curve(random):
    x = random.uniform(-10, 10, 50)
    y = -0.02 * x**3 - 0.005 * x**2 + x + 10 + random.normal(0, 1, 50)
    return among_outliers(random, [np.c_[x, y]])


def lines_in_space(random):
    lines = []
    for origin, direction, span in (
        ((0, 0, 3), (5, -4, 1), (-3, 5)),
        ((1, 2, 5), (-2, 3, 4), (-1, 4)),
        ((1, 1, 1), (1, 10, 3), (0, 4)),
    ):
        along = (random.uniform(*span, (15, 1)) - origin[0]) / direction[0]
        lines.append(origin + along * direction + random.normal(0, 0.3, (15, 1)) * (0, 1, 1))
    return among_outliers(random, lines)


def planes(random):
    x, y = random.uniform((0, -5), 5, (40, 2)).T
    tilted = random.integers(2, size=40)
    return np.c_[x, y, tilted * y + random.normal(0, 0.2, 40)], tilted


def percent(random, outliers=0):
    blobs = [patch(random, 30, [-0.55 * side, 0.55 * side], [], 0.08) for side in (1, -1)]
    return among_outliers(
        random, [*blobs, patch(random, 30, [0, 0], [0.9, 0.9], 0.03)], outliers
    )


def corrupted_percent(random):
    return percent(random, 40)


def mixture(random):
    parts = [
        patch(random, 12, [-0.6, 0.6, 0.6], [], 0.04),
        patch(random, 16, [0.5, -0.3, 0.4], [0.3, 0.6, 0.4], 0.02),
        patch(random, 22, [0, 0, -0.7], [[0.9, 0, 0], [0, 0.9, 0.1]], 0.02),
    ]
    return among_outliers(random, parts, 15)
