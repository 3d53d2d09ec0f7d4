"""The shapes that are found, in the user's coordinates."""

import itertools
import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from cbic_analysis.structures.native import Array, cloud, ffi, lib, pointer

Kind = str | int
"""The name of a shape, or the dimension of a flat."""
KINDS = [str, Integral, list, tuple]


@lru_cache
def _named_forms(dimensions: int) -> dict[str, Any]:
    forms: dict[str, Any] = {}
    for number in itertools.count():
        form = ffi.new("cbic_form *")
        name = lib.cbic_named_form(number, dimensions, form)
        if not name:
            break
        forms[ffi.string(name).decode()] = form
    return forms


def as_list(kinds: Kind | Sequence[Kind]) -> list[Kind]:
    return list(kinds) if isinstance(kinds, list | tuple) else [cast(Kind, kinds)]


def _form_of(kind: object, dimensions: int) -> Any:
    if isinstance(kind, Integral) and not isinstance(kind, bool) and 0 <= int(kind) < 2**16:
        return ffi.new("cbic_form *", lib.cbic_flat_form(kind, dimensions))
    return _named_forms(dimensions).get(kind) if isinstance(kind, str) else None


def forms_of(parameter: str, kinds: Kind | Sequence[Kind], dimensions: int) -> list[Any]:
    forms = [_form_of(kind, dimensions) for kind in as_list(kinds)]
    if not forms or None in forms or len({(f.unit, f.rank) for f in forms}) < len(forms):
        names = ", ".join(_named_forms(dimensions))
        raise ValueError(
            f"{parameter} is {reprlib.repr(kinds)}, not one of {names}, "
            "the dimension of a flat, or a list of those without repeats"
        )
    for form in forms:
        if form.rank >= dimensions:
            raise ValueError(
                f"a {name_of(form)} needs points of at least {form.rank + 1} dimensions, "
                f"but these have n_features={dimensions}"
            )
    return forms


def name_of(form: Any) -> str:
    for name, named in _named_forms(form.dimensions).items():
        if (named.unit, named.rank) == (form.unit, form.rank):
            return name
    return "flat"


def parameter_count(form: Any) -> int:
    return int(1 + (1 + form.axes) * form.dimensions)


def squared_distances(form: Any, shapes: Array, columns: Array) -> Array:
    """A row for each of the shapes, which are as C has them."""
    squared = np.empty((len(shapes), columns.shape[1]), np.float32)
    lib.cbic_measure(form, pointer(shapes), len(shapes), cloud(columns), pointer(squared))
    return squared


@dataclass(frozen=True)
class Frame:
    """Where the data is, and how large: searches work without either."""

    centre: Array
    scale: float

    def columns(self, points: Array) -> Array:
        columns: Array = np.subtract(points.T, self.centre[:, None], order="C")
        columns /= self.scale
        return columns


@dataclass(frozen=True, eq=False)
class Shape:
    """A structure that was found."""

    kind: str
    """"point", "line", "plane", "circle", or "flat" for one of three or more dimensions."""
    center: Array
    axes: Array
    """Orthonormal rows: a line's direction, or the directions of a plane or a circle."""
    radius: float
    """A circle's, and otherwise 0."""
    extent: Array
    """Where it starts and ends: along each axis, or around a circle from its first axis."""
    noise: float
    """The standard deviation of its points across it."""
    size: int
    """How many points have its label."""

    def __post_init__(self) -> None:
        """The daemon and JSON give lists, and `Shape(**fields)` takes them."""
        width = np.size(self.center)
        for name, shape in (("center", -1), ("axes", (-1, width)), ("extent", (-1, 2))):
            object.__setattr__(self, name, np.array(getattr(self, name), float).reshape(shape))

    @classmethod
    def from_native(cls, form: Any, shape: Array, frame: Frame) -> "Shape":
        """With no extent, noise or size yet."""
        rows = shape[1 : parameter_count(form)].reshape(-1, form.dimensions)
        center, radius = frame.centre + frame.scale * rows[0], float(frame.scale * shape[0])
        return cls(name_of(form), center, rows[1:], radius, np.zeros((form.rank, 2)), 0, 0)

    def around(self, points: Array) -> "Shape":
        """With the extent, noise and size of these points. Outliers do not swell the noise."""
        positions = self.locate(points)
        usual = math.sqrt(chdtri(len(self.center) - positions.shape[1], 0.5))
        return replace(
            self,
            extent=np.c_[positions.min(axis=0), positions.max(axis=0)],
            noise=float(np.median(self.distance(points)) / usual),
            size=len(points),
        )

    @property
    def normal(self) -> Array:
        """The direction across a plane in space, or across a line in the plane."""
        if len(self.axes) != len(self.center) - 1:
            raise ValueError(
                f"a {self.kind} in {len(self.center)} dimensions has no one normal"
            )
        normal: Array = np.linalg.qr(self.axes.T, mode="complete").Q[:, -1]
        return normal

    def _native(self, unit: float = 1) -> tuple[Any, Array]:
        """With its centre at the origin."""
        kind = len(self.axes) if self.kind == "flat" else self.kind
        shape = np.r_[self.radius / unit, np.zeros_like(self.center), self.axes.ravel()]
        return _form_of(kind, len(self.center)), shape

    def _offsets(self, points: ArrayLike) -> tuple[Array, float]:
        """Columns of about unit size, whose squares cannot overflow, and that unit."""
        rows = np.atleast_2d(np.asarray(points, np.float64))
        if rows.shape[1:] != self.center.shape:
            raise ValueError(f"points must be rows of {len(self.center)} coordinates")
        columns = Frame(self.center, 1).columns(rows)
        unit = float(np.abs(columns).max(initial=self.radius)) or 1
        return columns / unit, unit

    def distance(self, points: ArrayLike) -> Array:
        """How far each point is from the shape, taken to go on beyond its extent."""
        columns, unit = self._offsets(points)
        form, shape = self._native(unit)
        distances: Array = np.sqrt(
            squared_distances(form, shape[None], columns)[0], dtype=float
        )
        return distances * unit

    def locate(self, points: ArrayLike) -> Array:
        """Each point's position on the shape, measured as `extent` is."""
        columns, unit = self._offsets(points)
        form, shape = self._native(unit)
        along = np.empty((form.rank, columns.shape[1]))
        lib.cbic_locate(form, pointer(shape), cloud(columns), pointer(along))
        return along.T * unit

    def at(self, positions: ArrayLike) -> Array:
        """The points at these positions on the shape. `at(extent.T)` are its ends."""
        form, shape = self._native()
        rows = np.ascontiguousarray(np.atleast_2d(positions), np.float64)
        if rows.shape[1:] != (form.rank,):
            raise ValueError(f"a position on a {self.kind} is a row of {form.rank} numbers")
        points = np.empty((len(rows), form.dimensions))
        for along, point in zip(rows, points, strict=True):
            lib.cbic_place(form, pointer(shape), pointer(along), pointer(point))
        return np.add(points, self.center)


def by_size(labels: Array, count: int) -> tuple[Array, Array]:
    """The labels in use, most used first, and each label's place among them, or -1."""
    sizes = np.bincount(labels + 1, minlength=count + 1)[1:]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ranks = np.full(count + 1, -1)
    ranks[order] = np.arange(len(order))
    return order, ranks
