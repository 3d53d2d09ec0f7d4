"""Moves single points between clusters, counting the shift of both centres."""

import numpy as np

from cbic_analysis.geometry import lloyd
from cbic_analysis.geometry.generators import BregmanGenerator
from cbic_analysis.limits import checkpoint
from cbic_analysis.sampling import batches
from cbic_analysis.validation import Floats, Labels

_SHORTLIST = 256
_MOVES = 8


def _shortlist(
    generator: BregmanGenerator, points: Floats, centres: Floats, labels: Labels, own: Floats
) -> Labels:
    """The points closest to moving, by a formula that is exact for the squared distance."""
    sizes = np.bincount(labels, minlength=len(centres))
    joining, leaving = sizes / (sizes + 1), sizes / np.maximum(sizes - 1, 1)
    changes = -own * leaving[labels]
    slopes, offsets = lloyd.linear_form(generator, centres)
    for batch in batches(len(points), min(len(centres), 256)):
        table = slopes @ points[batch].T
        table += offsets[:, None]
        at_home = labels[batch] * table.shape[1] + np.arange(table.shape[1])
        table += own[batch] - table.take(at_home)
        table *= joining[:, None]
        table.put(at_home, np.inf)
        changes[batch] += table.min(axis=0)
    return np.argpartition(changes, min(_SHORTLIST, len(points)) - 1)[:_SHORTLIST]


def vary(
    generator: BregmanGenerator, points: Floats, labels: Labels, centres: Floats
) -> tuple[Floats, float, float]:
    """Make the best single move a few times over, while the loss falls.

    Returns the new means, the loss before, and how much the moves took off it.
    """
    centres = lloyd.means(points, labels, centres)
    sizes = np.bincount(labels, minlength=len(centres))
    own = lloyd.losses(generator, points, centres, labels)
    loss, saved = float(own.sum()), 0.0
    chosen = _shortlist(generator, points, centres, labels, own)
    points, labels = points[chosen], labels[chosen]
    joining, leaving = np.empty((len(centres), len(points))), np.empty(len(points))

    def shifted(cluster: int, by: Floats, sign: int) -> Floats:
        centre = centres[cluster]
        return generator.interior(centre + sign * (by - centre) / (sizes[cluster] + sign))

    def price(cluster: int) -> None:
        checkpoint()
        centre, size, members = centres[cluster], sizes[cluster], labels == cluster
        grown = shifted(cluster, points, 1)
        costs = generator.between(points, grown) + size * generator.between(centre, grown)
        joining[cluster] = np.where(members, np.inf, costs)
        leaving[members] = 0
        if size > 1:
            centre, shrunk = generator.interior(centre), shifted(cluster, points[members], -1)
            leaving[members] = generator.between(points[members], centre)
            leaving[members] += (size - 1) * generator.between(shrunk, centre)

    for cluster in range(len(centres)):
        price(cluster)
    for _ in range(_MOVES):
        gains = leaving - joining
        target, point = divmod(int(gains.argmax()), len(points))
        if not gains[target, point] > 1e-12 * loss:
            break
        saved += gains[target, point]
        source, labels[point] = labels[point], target
        for cluster, sign in ((source, -1), (target, 1)):
            centres[cluster] = shifted(cluster, points[point], sign)
            sizes[cluster] += sign
            price(cluster)
    return centres, loss, saved
