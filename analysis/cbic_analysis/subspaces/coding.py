"""The lossy coding length of groups of vectors, and the greedy merging that lowers it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cbic_analysis.limits import checkpoint
from cbic_analysis.sampling import batches
from cbic_analysis.validation import Floats, Labels

# Past this ratio of the data's spread to the distortion, determinants are rounding noise.
MAX_RANGE = 1e6


@dataclass
class Groups:
    """Each group's size, mean and scatter about it, in units of the distortion."""

    sizes: Floats
    means: Floats
    scatters: Floats

    @property
    def features(self) -> int:
        return int(self.means.shape[1])

    @classmethod
    def of(cls, points: Floats, labels: Labels, weight: float = 1) -> Self:
        """`labels` leaves no number out, and each point counts as `weight` of one."""
        sizes = np.bincount(labels)
        means = np.empty((len(sizes), points.shape[1]))
        scatters = np.empty((*means.shape, points.shape[1]))
        for group, rows in enumerate(np.split(np.argsort(labels), np.cumsum(sizes)[:-1])):
            means[group] = points[rows].mean(axis=0)
            centred = points[rows] - means[group]
            scatters[group] = weight * centred.T @ centred
        return cls(weight * sizes.astype(float), means, scatters)

    def _bits(self, sizes: Floats, squared_means: Floats, log_volumes: Floats) -> Floats:
        spread = (sizes + self.features) / 2 * log_volumes
        place = self.features / 2 * np.log1p(squared_means)
        membership = -sizes * np.log(sizes / self.sizes.sum())
        return np.asarray((spread + place + membership) / np.log(2))

    def _bits_of(self, sizes: Floats, means: Floats, scatters: Floats) -> Floats:
        matrices = scatters * (self.features / sizes)[:, None, None] + np.eye(means.shape[1])
        return self._bits(sizes, np.vecdot(means, means), np.linalg.slogdet(matrices).logabsdet)

    def bits(self) -> Floats:
        """Each group's coding length."""
        parts = batches(len(self.sizes), self.scatters[0].size)
        return np.concatenate(
            [self._bits_of(self.sizes[p], self.means[p], self.scatters[p]) for p in parts]
        )

    def unions(self, group: int, others: Labels) -> tuple[Floats, Floats, Floats]:
        """The sizes, means and scatters of `group` joined with each of the others."""
        sizes = self.sizes[others] + self.sizes[group]
        shares, gaps = self.sizes[others] / sizes, self.means[others] - self.means[group]
        scatters = np.einsum("ni,nj->nij", gaps * (shares * self.sizes[group])[:, None], gaps)
        scatters += self.scatters[others]
        scatters += self.scatters[group]
        return sizes, self.means[group] + shares[:, None] * gaps, scatters

    def bits_with_point(self, group: int, points: Floats) -> Floats:
        """The length of `group` with each point added alone, by the determinant lemma."""
        size, gaps = self.sizes[group], points - self.means[group]
        gain = self.features / (size + 1)
        log_volume, white = 0.0, gaps
        if size != 1:
            factor = np.linalg.cholesky(np.eye(points.shape[1]) + gain * self.scatters[group])
            log_volume, white = (
                2 * np.log(factor.diagonal()).sum(),
                gaps @ np.linalg.inv(factor).T,
            )
        log_volumes = log_volume + np.log1p(gain * size / (size + 1) * np.vecdot(white, white))
        means = self.means[group] + gaps / (size + 1)
        return self._bits(np.array(size + 1), np.vecdot(means, means), log_volumes)

    def bits_with(
        self, group: int, others: Labels, lone: np.typing.NDArray[np.bool_]
    ) -> Floats:
        """The length of `group` joined with each other. `lone` marks the single points."""
        bits = np.empty(len(others))
        if lone.any():
            bits[lone] = self.bits_with_point(group, self.means[others[lone]])
        rest = np.flatnonzero(~lone)
        for batch in batches(len(rest), self.scatters[0].size):
            bits[rest[batch]] = self._bits_of(*self.unions(group, others[rest[batch]]))
        return bits


def agglomerate(
    groups: Groups, fewest: int = 1, most: int | None = None
) -> tuple[Labels, float]:
    """Merge the pair that saves most, again and again. This uses up `groups`.

    Returns each starting group's label, and the total bits, for the shortest partition on
    the way down to `fewest` groups that has at most `most`. Going on past a merge that loses
    often leads to a shorter one, since the first few points of a subspace save nothing.
    """
    total = len(groups.sizes)
    bits, labels = groups.bits(), np.arange(total)
    lone = (groups.sizes == 1) & ~groups.scatters.any(axis=(1, 2))
    alive = np.ones(total, bool)
    changes = np.full((total, total), np.inf)

    def price(group: int, others: Labels) -> None:
        checkpoint()
        joined = groups.bits_with(group, others, lone[others])
        changes[group, others] = changes[others, group] = joined - bits[others] - bits[group]

    for group in range(1, total):
        price(group, np.arange(group))
    # Lower bounds on each row's least change, made exact only when a row comes first.
    bounds = changes.min(axis=1)
    best = labels.copy(), bits.sum()
    for left in range(total - 1, fewest - 1, -1):
        while changes[kept := int(bounds.argmin())].min() > bounds[kept]:
            bounds[kept] = changes[kept].min()
        gone = int(changes[kept].argmin())
        bits[kept] += bits[gone] + changes[kept, gone]
        sizes, means, scatters = groups.unions(kept, np.array([gone]))
        groups.sizes[kept], groups.means[kept], groups.scatters[kept] = (
            sizes[0],
            means[0],
            scatters[0],
        )
        groups.sizes[gone] = bits[gone] = 0
        alive[gone] = lone[kept] = False
        changes[gone] = changes[:, gone] = bounds[gone] = np.inf
        labels[labels == gone] = kept
        others = np.flatnonzero(alive)
        price(kept, others[others != kept])
        bounds[kept] = changes[kept].min()
        np.minimum(bounds, changes[kept], out=bounds)
        if left == most or bits.sum() < best[1]:
            best = labels.copy(), bits.sum()
    return np.unique(best[0], return_inverse=True)[1], float(best[1])
