"""The remove-or-replace algorithm, as published."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from cbic_analysis.sampling import at_most
from cbic_analysis.structures.native import Array, draw_distinct
from cbic_analysis.structures.nearest import NearestShapeClusterer
from cbic_analysis.structures.shapes import KINDS, Frame, Kind, Shape, forms_of
from cbic_analysis.structures.table import Candidates, ErrorTable
from cbic_analysis.validation import (
    COUNT,
    POSITIVE,
    Constraints,
    Seed,
    check_points,
    finite,
    one_of,
    up_to,
)

POWER = up_to(2)
_MOST_POINTS = 1000


def _standard_frame(points: Array) -> Frame:
    centre = points.mean(axis=0)
    return Frame(centre, math.sqrt(points.var(axis=0).sum()) or 1)


class RRA(NearestShapeClusterer):
    """Robust clustering by the remove-or-replace algorithm of Wang's thesis.

    It minimises the count of shapes squared, plus `lam` times the mean error.
    Outliers are tolerated, but not labelled.

    Args:
        shape: "point", "line", "plane", "circle" or the dimension of a flat; or a list of them.
        lam: Larger values keep more shapes.
        beta: A point's error is its distance to this power. Smaller values resist outliers.
        start: "local" starts from the best candidate near each point, and "random" from
            random ones that pass through every point.
        n_shapes: Search exactly, for this many shapes. `lam` and `start` then play no part.
        omega: For a list of shapes, what each one's errors are multiplied by. By default
            that is 1 for a point, 3 for a line and 9 for a plane.
        max_candidates: If a shape has more candidates than this, they are sampled.
        random_state: Seeds the samples and the random start.

    Attributes:
        labels_: Each point's index in `shapes_`.
        shapes_: The `Shape`s, largest first.
        error_: The summed error of the points searched, which the thesis calls h.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "shape": KINDS,
        "lam": [POSITIVE],
        "beta": [POWER],
        "start": [one_of(["local", "random"])],
        "n_shapes": [COUNT, None],
        "omega": ["array-like", None],
        "max_candidates": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        shape: Kind | Sequence[Kind] = "line",
        lam: float = 30,
        beta: float = 0.8,
        *,
        start: str = "local",
        n_shapes: int | None = None,
        omega: Sequence[float] | None = None,
        max_candidates: int = 12_000,
        random_state: Seed = 0,
    ) -> None:
        self.shape = shape
        self.lam = lam
        self.beta = beta
        self.start = start
        self.n_shapes = n_shapes
        self.omega = omega
        self.max_candidates = max_candidates
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        points = check_points(self, X, order="C")
        forms = forms_of("shape", self.shape, points.shape[1])
        weights = self._weights(forms)
        random = check_random_state(self.random_state)
        only_points = all(form.rank == 0 for form in forms)
        # Repeats are a location's evidence, but would pull every line through themselves.
        sample = points[
            at_most(_MOST_POINTS, len(points), random)
            if only_points
            else np.sort(draw_distinct(points, _MOST_POINTS, random))
        ]
        frame = _standard_frame(sample)
        columns = frame.columns(sample)
        groups = [Candidates.through(columns, f, self.max_candidates, random) for f in forms]
        table = ErrorTable(columns, groups, self.beta, weights)
        if self.n_shapes is not None:
            members = table.best_subset(self.n_shapes)
        elif only_points:
            members = table.remove_or_replace(table.every_candidate(), self.lam)
        else:
            start = (
                table.locally_best() if self.start == "local" else table.random_cover(random)
            )
            members = table.remove_or_replace(start, self.lam)
        self.error_ = table.summed_error(members)
        chosen = map(table.candidate, members)
        self._keep([Shape.from_native(g.form, g.shapes[k], frame) for g, k in chosen], points)
        return self

    def _weights(self, forms: Sequence[Any]) -> Sequence[float]:
        if self.omega is None:
            return [3.0**form.rank for form in forms] if len(forms) > 1 else [1]
        weights = finite("omega", self.omega)
        if weights.shape != (len(forms),) or not ((weights > 0) & (weights < 1e6)).all():
            raise ValueError(
                f"omega must be {len(forms)} weights, each between 0 and a million"
            )
        return list(weights)
