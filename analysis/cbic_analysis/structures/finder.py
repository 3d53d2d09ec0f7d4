"""The search with nothing to tune."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.limits import current_cancel
from cbic_analysis.sampling import batches
from cbic_analysis.structures.native import (
    Array,
    checked,
    cloud,
    draw_distinct,
    ffi,
    lib,
    pointer,
    seed_from,
)
from cbic_analysis.structures.shapes import KINDS, Frame, Kind, Shape, by_size, forms_of
from cbic_analysis.validation import Constraints, Seed, check_points

_SAMPLE_SIZES = 1 << 11, 1 << 15
_SURVEYED_POINTS = 1 << 10
_FEWEST_LEVELS = 12
_STRAY = 10
"""Points this many times the bulk's size away from it take no part in the search."""


def _frame_of_bulk(points: Array) -> Frame:
    values = np.sort(points[:_SURVEYED_POINTS].T)
    trimmed = -(-values.shape[1] // 50) if len(points) > 4 else 0
    low, high = values[:, trimmed], values[:, -1 - trimmed]
    return Frame((low + high) / 2, float((high - low).max() or np.ptp(values, axis=1).max()))


def _dither(values: Array, random: np.random.RandomState) -> None:
    """Spreads a rounded coordinate over its steps, each of which would be a perfect structure.

    A depth camera's steps widen with distance, so each value has its own.
    """
    levels, counts = np.unique(values, return_counts=True)
    if np.count_nonzero(counts > 1) >= _FEWEST_LEVELS:
        gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
        steps = np.minimum(gaps[:-1], gaps[1:])[np.searchsorted(levels, values)]
        values += steps * random.uniform(-0.5, 0.5, len(values))


class StructureFinder(ClusterMixin, BaseEstimator):
    """Finds how many structures there are, with their extent and noise.

    It picks the structures that describe the points most briefly, so it needs no
    count or threshold. Outliers have the label -1.

    Args:
        shapes: "point", "line", "plane" or "circle", or a list of them.
        random_state: Seeds the sampling of points and candidates.

    Attributes:
        labels_: Each point's index in `shapes_`, or -1.
        shapes_: A `Shape` for each structure, largest first.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "shapes": KINDS,
        "random_state": ["random_state"],
    }

    def __init__(self, shapes: Kind | Sequence[Kind] = "line", random_state: Seed = 0) -> None:
        self.shapes = shapes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        points = check_points(self, X, order="C")
        self._search(points)
        labels = self._label(points)
        order, self._ranks = by_size(labels, len(self._models))
        self.labels_ = self._ranks[labels]
        found = self._findings()
        self.shapes_ = [
            self._describe(found.structures[k], int(np.count_nonzero(labels == k)))
            for k in order
        ]
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        points = check_points(self, X, order="C", reset=False)
        labels: Array = self._ranks[self._label(points)]
        return labels

    def _search(self, points: Array) -> None:
        dimensions = points.shape[1]
        forms = forms_of("shapes", self.shapes, dimensions)
        if (
            dimensions > lib.CBIC_MOST_DIMENSIONS
            or max(f.rank for f in forms) > lib.CBIC_MOST_RANK
        ):
            raise ValueError(
                f"StructureFinder takes up to {lib.CBIC_MOST_DIMENSIONS} dimensions "
                f"and flats of up to {lib.CBIC_MOST_RANK}; RRA takes any"
            )
        random = check_random_state(self.random_state)
        for size in _SAMPLE_SIZES:
            sample = points.take(draw_distinct(points, size, random), axis=0)
            found = self._search_sample(sample, len(points), forms, random)
            if not found.wants_more or len(sample) < size or size == len(points):
                break
        # As bytes, so that the estimator can be pickled.
        self._background = found.background
        self._models = [bytes(ffi.buffer(found.structures + k)) for k in range(found.count)]

    def _search_sample(
        self, sample: Array, total: int, forms: list[Any], random: np.random.RandomState
    ) -> Any:
        if len(sample) < 2:
            raise ValueError(f"all the points are the same (n_samples={total})")
        self._frame = _frame_of_bulk(sample)
        columns = self._frame.columns(sample)
        kept = np.abs(columns).max(axis=0) < _STRAY
        columns = columns if kept.all() else columns.compress(kept, axis=1)
        for coordinate in columns:
            _dither(coordinate, random)
        listed = ffi.new("cbic_form[]", [form[0] for form in forms])
        points_in_c = cloud(columns)
        cancel, found = current_cancel(), ffi.new("cbic_findings *")
        fields = points_in_c[0], total, listed, len(forms), seed_from(random), cancel.flag
        is_brief = len(sample) <= _SAMPLE_SIZES[0] and len(columns) <= 3
        run = operator.call if is_brief else cancel.run
        checked(run(lib.cbic_find_structures, ffi.new("cbic_search *", fields), found))
        return found

    def _findings(self) -> Any:
        found = ffi.new("cbic_findings *", (self._background, len(self._models)))
        models = b"".join(self._models)
        ffi.memmove(found.structures, models, len(models))
        return found

    def _label(self, points: Array) -> Array:
        found, labels = self._findings(), np.empty(len(points), np.int32)
        for block in batches(*points.shape):
            columns = self._frame.columns(points[block])
            checked(lib.cbic_label(found, cloud(columns), pointer(labels[block])))
        return labels

    def _describe(self, model: Any, size: int) -> Shape:
        extent = np.array([list(model.low), list(model.high)]).T[: model.form.rank]
        shape = np.frombuffer(ffi.buffer(model.shape))
        scale = self._frame.scale
        return replace(
            Shape.from_native(model.form, shape, self._frame),
            extent=scale * extent,
            noise=scale * model.noise,
            size=size,
        )
