"""The steps of Bregman k-means, on points in the generator's representation."""

import numpy as np
from scipy.sparse import csc_array

from cbic_analysis.geometry.generators import BregmanGenerator
from cbic_analysis.limits import checkpoint
from cbic_analysis.sampling import batches
from cbic_analysis.validation import Floats, Labels


def linear_form(generator: BregmanGenerator, centres: Floats) -> tuple[Floats, Floats]:
    """Slopes and offsets: `slopes @ x + offsets` is B(x, centres), less a term in x alone."""
    centres = generator.interior(centres)
    # Measuring from among the centres keeps precision when the data is far from 0.
    origin = centres.mean(axis=0)
    slopes = generator.gradient(origin) - generator.gradient(centres)
    return slopes, -generator.between(centres, origin) - np.vecdot(centres, slopes)


def assign(generator: BregmanGenerator, points: Floats, centres: Floats) -> Labels:
    slopes, offsets = linear_form(generator, centres)
    labels = np.empty(len(points), np.intp)
    for batch in batches(len(points), min(len(centres), 256)):
        table = points[batch] @ slopes.T
        table += offsets
        table.argmin(axis=1, out=labels[batch])
    return labels


def losses(
    generator: BregmanGenerator, points: Floats, centres: Floats, labels: Labels
) -> Floats:
    """Each point's divergence from its own centre."""
    parts = batches(len(points), points.shape[1], values=1 << 14)
    return np.concatenate(
        [generator.between(points[part], centres.take(labels[part], axis=0)) for part in parts]
    )


def means(points: Floats, labels: Labels, centres: Floats) -> Floats:
    """The mean of each cluster. An empty one keeps its centre."""
    count = len(points)
    members = csc_array((np.ones(count), labels, np.arange(count + 1)), (len(centres), count))
    sizes = np.bincount(labels, minlength=len(centres))[:, None]
    return np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)


def seed(
    generator: BregmanGenerator, points: Floats, count: int, random: np.random.RandomState
) -> Floats:
    """Greedy k-means++ under the divergence."""
    mean = points.mean(axis=0)
    from_mean = losses(generator, points, mean[None], np.zeros(len(points), np.intp))
    least = np.full(len(points), np.inf)
    chances = np.ones(len(points))
    centres = []
    for _ in range(count):
        checkpoint()
        trials = points[
            random.choice(len(points), 2 + int(np.log(count)), p=chances / chances.sum())
        ]
        # A centre with zeros would be infinitely far from most points.
        trials = np.where(generator.interior(trials) == trials, trials, 0.1 * mean)
        slopes, offsets = linear_form(generator, np.vstack([mean, trials]))
        table = (slopes[1:] - slopes[0]) @ points.T + (offsets[1:, None] - offsets[0])
        table = np.clip(table + from_mean, 0, least)
        best = table.sum(axis=1).argmin()
        least = table[best]
        chances = least if least.any() else chances
        centres.append(trials[best])
    return np.array(centres)


def descend(
    generator: BregmanGenerator, points: Floats, centres: Floats, steps: int, stall: float
) -> tuple[Floats, Labels, int]:
    """Lloyd's iteration, until the centres move by `stall` or less in all."""
    labels = assign(generator, points, centres)
    step, movement = 0, np.inf
    while step < steps and movement > stall:
        moved = means(points, labels, centres)
        empty = np.bincount(labels, minlength=len(centres)) == 0
        if empty.any():
            worst = np.argsort(-losses(generator, points, moved, labels))
            moved[empty] = points[worst[: empty.sum()]]
        movement = generator.between(moved, centres).sum()
        centres, labels = moved, assign(generator, points, moved)
        step += 1
    return centres, labels, step
