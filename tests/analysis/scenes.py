"""Points on known shapes. Each scene is the points, and which shape made each one, or -1."""

import numpy as np
from known_answers import mislabelled


def among_outliers(random, parts, outliers=0):
    scattered = random.uniform(-1, 1, (outliers, parts[0].shape[1]))
    labels = [np.full(len(part), k) for k, part in enumerate(parts)]
    return np.vstack([*parts, scattered]), np.concatenate([*labels, np.full(outliers, -1)])


def patch(random, count, centre, half_sides, noise):
    """A blob, a segment or a rectangle, by how many sides it has."""
    spans = np.reshape(half_sides, (-1, np.size(centre)))
    points = centre + random.uniform(-1, 1, (count, len(spans))) @ spans
    return points + random.normal(0, noise, points.shape)


def arc(random, count, centre, radius, noise, turn=2 * np.pi):
    angles = random.uniform(0, turn, count)
    points = centre + radius * np.c_[np.cos(angles), np.sin(angles)]
    return points + random.normal(0, noise, points.shape)


def random_shape(random, kind, count, noise):
    if kind == "circle":
        radius = random.uniform(0.15, 0.6)
        return arc(random, count, random.uniform(radius - 1, 1 - radius, 2), radius, noise)
    if kind == "plane":
        sides = np.linalg.qr(random.normal(size=(3, 2))).Q * random.uniform(0.3, 0.6, 2)
        return patch(random, count, random.uniform(-0.4, 0.4, 3), sides.T, noise)
    start, end = random.uniform(-1, 1, (2, 2))
    return patch(random, count, (start + end) / 2, (end - start) / 2, noise)


def random_scene(random, kind="line", shapes=5, each=50, outliers=0.5, noise=0.0075):
    parts = [random_shape(random, kind, each, noise) for _ in range(shapes)]
    return among_outliers(random, parts, round(shapes * each * outliers / (1 - outliers)))


def misclassified(truth, labels):
    """The share that is wrong under the best matching, where an outlier matches only one."""
    both = (truth >= 0) & (labels >= 0)
    wrong = both.sum() * mislabelled(truth[both], labels[both]) if both.any() else 0
    return (wrong + np.count_nonzero((truth < 0) != (labels < 0))) / len(truth)


def corner_depth(height=120, width=160):
    """A depth frame of a floor and two walls, in millimetres, with labels and intrinsics."""
    focal, centre = 0.8 * width, (width / 2, height / 2)
    columns, rows = np.meshgrid(np.arange(width), np.arange(height))
    rays = np.dstack([(columns - centre[0]) / focal, (rows - centre[1]) / focal, 1 + 0 * rows])
    nearness = rays @ np.array([[0, 1, 0.2], [0.25, -0.05, 0.33], [-0.3, -0.05, 0.33]]).T
    depth = 1000 / nearness.max(axis=-1) + np.random.default_rng(0).normal(0, 3, rows.shape)
    return depth.astype(np.uint16), nearness.argmax(axis=-1), (focal, focal, *centre)
