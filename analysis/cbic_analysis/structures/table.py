"""The table that the published algorithm works on: each point's error under each candidate."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from cbic_analysis.limits import check_memory, checkpoint, current_cancel
from cbic_analysis.sampling import batches
from cbic_analysis.structures.native import (
    Array,
    checked,
    cloud,
    ffi,
    lib,
    pointer,
    seed_from,
)
from cbic_analysis.structures.shapes import name_of, parameter_count, squared_distances

_ON_THE_SHAPE = 1e-24
"""Squared distances below this are rounding, which a small power would magnify."""
_MOST_EXACT_STEPS = 2e12
_MEASURED_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Candidates:
    form: Any
    shapes: Array

    @classmethod
    def through(
        cls, columns: Array, form: Any, most: int, random: np.random.RandomState
    ) -> "Candidates":
        """Through every choice of points, or `most` random choices if there are more."""
        count = columns.shape[1]
        choices = math.comb(count, form.points)
        kept = min(choices, most)
        check_memory(f"{kept:,} candidates", kept * (8 * parameter_count(form) + 4 * count))
        if choices <= most:
            every = itertools.chain.from_iterable(
                itertools.combinations(range(count), form.points)
            )
            defining = np.fromiter(every, np.uint32).reshape(-1, form.points)
        else:
            defining = np.empty((most, form.points), np.uint32)
            lib.cbic_draw_uniformly(
                seed_from(random), count, form.points, most, pointer(defining)
            )
        shapes = np.empty((kept, parameter_count(form)))
        kept = lib.cbic_shapes_through(
            form, cloud(columns), pointer(defining), kept, pointer(shapes)
        )
        if not kept:
            raise ValueError(
                f"no {form.points} of the points define a {name_of(form)}: they are the same "
                f"or in line, or too few (n_samples={count})"
            )
        return cls(form, shapes[:kept])

    def fill(self, errors: Array, columns: Array, beta: float, weight: float) -> None:
        """With distances to the power `beta`, scaled to a mean of `weight`."""
        total = 0.0
        for block in batches(len(self.shapes), columns.size, _MEASURED_AT_ONCE):
            part = squared_distances(self.form, self.shapes[block], columns)
            part[part < _ON_THE_SHAPE] = 0
            errors[:, block] = np.power(part, np.float32(beta / 2), out=part).T
            total += float(part.sum(dtype=np.float64))
        errors *= np.float32(weight * errors.size / total if total else 1)


class ErrorTable:
    """A member of a solution is the number of a candidate, counting through `groups`."""

    def __init__(
        self,
        columns: Array,
        groups: Sequence[Candidates],
        beta: float,
        weights: Sequence[float],
    ) -> None:
        self._columns = columns
        self._groups = groups
        self._starts = np.cumsum([0, *(len(group.shapes) for group in groups)])
        self._errors = np.empty((columns.shape[1], self._starts[-1]), np.float32)
        for group, weight, start in zip(groups, weights, self._starts, strict=False):
            group.fill(
                self._errors[:, start : start + len(group.shapes)], columns, beta, weight
            )
        self._cancel = current_cancel()
        fields = (pointer(self._errors), *self._errors.shape, self._cancel.flag)
        self._c = ffi.new("cbic_error_table *", fields)

    def candidate(self, member: int) -> tuple[Candidates, int]:
        number = int(np.searchsorted(self._starts, member, side="right")) - 1
        return self._groups[number], member - self._starts[number]

    def summed_error(self, members: Array) -> float:
        return float(self._errors[:, members].min(axis=1).sum(dtype=np.float64))

    def every_candidate(self) -> Array:
        return np.arange(self._starts[-1], dtype=np.uint32)

    def locally_best(self) -> Array:
        """For each point, the candidate that best fits the fifth of the points nearest it."""
        points = self._columns.T
        each = max(len(points) // 5, 1)
        nearest = np.argpartition(cdist(points, points, "sqeuclidean"), each - 1)[:, :each]
        neighbours = np.sort(nearest).astype(np.uint32)
        best, least = np.zeros(len(points), np.uint32), np.empty(len(points), np.float32)
        outputs = pointer(best), pointer(least)
        self._cancel.run(lib.cbic_locally_best, self._c, pointer(neighbours), each, *outputs)
        return best[np.sort(np.unique(best, return_index=True)[1])]

    def random_cover(self, random: np.random.RandomState) -> Array:
        """Random candidates that pass through every point that any does."""
        uncovered, members = np.ones(len(self._errors), bool), []
        for point in random.permutation(len(uncovered)):
            checkpoint()
            through = np.flatnonzero((self._errors[point] == 0) & uncovered[point])
            if len(through):
                covered = np.count_nonzero(self._errors[:, through][uncovered] == 0, axis=0)
                members.append(random.choice(through[covered == covered.max()]))
                uncovered &= self._errors[:, members[-1]] > 0
        return np.array(members, np.uint32)

    def remove_or_replace(self, start: Array, lam: float) -> Array:
        members, weight = start.copy(), lam / len(self._errors)
        arguments = self._c, weight, pointer(members), len(members)
        count = self._cancel.run(lib.cbic_remove_or_replace, *arguments)
        return members[: checked(count)]

    def best_subset(self, size: int) -> Array:
        points, count = self._errors.shape
        if size > count:
            raise ValueError(f"n_shapes is {size}, but there are only {count} candidates")
        steps = math.comb(count, size) * points
        if steps > _MOST_EXACT_STEPS or size > points:
            raise ValueError(
                f"an exact search for {size} of {count:,} candidates on {points:,} points "
                "is too long; lower max_candidates, or leave n_shapes out and set lam"
            )
        members = np.empty(size, np.uint32)
        checked(self._cancel.run(lib.cbic_search_exactly, self._c, pointer(members), size))
        return members
