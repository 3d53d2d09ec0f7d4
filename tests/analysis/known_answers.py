"""Synthetic data whose structure is known."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation
from sklearn.metrics.cluster import contingency_matrix

# The histograms whose KL divergences Frank Nielsen published.
P = np.array([0.085226, 0.132002, 0.135910, 0.066745, 0.050292, 0.199468, 0.205170, 0.125187])
Q = np.array([0.026482, 0.175008, 0.277912, 0.062034, 0.253597, 0.044245, 0.132053, 0.028668])


def mislabelled(truth, labels):
    """The share of points that are wrong under the best matching of labels."""
    table = contingency_matrix(np.ravel(truth), np.ravel(labels))
    return 1 - table[linear_sum_assignment(table, maximize=True)].sum() / table.sum()


def subspace_points(random, features, dimensions, each=100, noise=0.0, outliers=0.0):
    """Points of random subspaces, their labels with -1 for outliers, and the bases."""
    bases = [np.linalg.qr(random.normal(size=(features, d))).Q for d in dimensions]
    sizes = np.broadcast_to(each, len(bases))
    points = np.vstack(
        [random.normal(size=(n, b.shape[1])) @ b.T for n, b in zip(sizes, bases, strict=True)]
    )
    points += noise * random.normal(size=points.shape)
    strays = random.normal(size=(round(len(points) * outliers / (1 - outliers)), features))
    labels = np.r_[np.repeat(np.arange(len(bases)), sizes), np.full(len(strays), -1)]
    return np.vstack([points, strays]), labels, bases


def rigid_tracks(random, sizes, frames=25, noise=0.5):
    """Pixel tracks of bodies that turn and drift before a moving perspective camera."""
    times = np.linspace(0, 1, frames)[:, None]

    def move(points, centre, turn):
        angles, shifts = (
            times * random.normal(size=3) + times**2 * random.normal(size=3) / 2
            for _ in range(2)
        )
        turns = Rotation.from_rotvec(turn * angles).as_matrix()
        return np.einsum("fij,nfj->nfi", turns, points - centre) + centre + 0.3 * shifts

    bodies = []
    for size in sizes:
        centre = random.normal(size=3)
        still = (centre + random.uniform(-1, 1, (size, 1, 3))).repeat(frames, axis=1)
        bodies.append(move(still, centre, 0.3))
    scene = move(np.vstack(bodies), 0, 0.1)
    tracks = 1200 * scene[..., :2] / (15 + scene[..., 2:]) + (320, 240)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return tracks + noise * random.normal(size=tracks.shape), labels


def independent_sources(random, count):
    """Of unit variance, with excess kurtoses 3, 0, -1.2 and -2."""
    return np.c_[
        random.laplace(size=count) / 2**0.5,
        random.normal(size=count),
        random.uniform(-1, 1, count) * 3**0.5,
        random.choice([-1, 1], count),
    ]
