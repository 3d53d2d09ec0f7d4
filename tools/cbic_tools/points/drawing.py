"""Draws labelled points with their shapes."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from cbic_analysis import Shape
from cbic_tools.points.reading import Points
from cbic_tools.points.writing import label_image
from cbic_tools.raster import Array

_MOST_DRAWN = 30_000
_OUTLIER = (0.75, 0.75, 0.75, 1)
# The strong colours of tab20 first, and without its greys, which are the outliers'.
_COLOURS = mpl.colormaps["tab20"](
    [k for k in (*range(0, 20, 2), *range(1, 20, 2)) if k // 2 != 7]
)


def _colours(labels: Array) -> Array:
    return np.where(labels[..., None] < 0, _OUTLIER, _COLOURS[labels % len(_COLOURS)])


def _outline(shape: Shape) -> Array:
    low, high = shape.extent.T
    if len(low) == 2:
        return shape.at([low, (high[0], low[1]), high, (low[0], high[1]), low])
    return shape.at(np.linspace(low, high, 100 if len(low) else 1))


def draw_points(axes: Any, points: Array, labels: Array, shapes: Sequence[Shape]) -> None:
    """On axes of two or three dimensions, which show the first coordinates."""
    shown = 3 if axes.name == "3d" else 2
    drawn = np.random.default_rng(0).permutation(len(points))[:_MOST_DRAWN]
    if points.shape[1] == 1:
        points = np.c_[points, np.arange(len(points))]
        axes.set_ylabel("point number")
    else:
        for shape in shapes:
            style = "k-" if len(shape.extent) else "k+"
            axes.plot(*_outline(shape).T[:shown], style, linewidth=0.8, markersize=12, zorder=3)
    axes.scatter(
        *points[drawn].T[:shown],
        c=_colours(labels[drawn]),
        s=np.clip(8000 / len(drawn), 1, 14),
        linewidths=0,
        rasterized=len(drawn) > 2000,
    )
    if shapes and len(shapes[0].center) > 1:
        axes.set_aspect("equal")


def _draw_frame(figure: Figure, points: Points, measured: Array, labels: Array) -> None:
    depth, planes = figure.subplots(1, 2, sharex=True, sharey=True)
    frame = np.full(measured.shape, np.nan)
    frame[measured] = points.values[:, 2]
    figure.colorbar(depth.imshow(frame), ax=depth, label="depth", shrink=0.7)
    image = label_image(labels, measured)
    planes.imshow(np.where(measured[..., None], _colours(image), 1), interpolation="nearest")
    rows, columns = np.nonzero(measured)
    for label in range(labels.max() + 1):
        own = np.c_[columns, rows][labels == label]
        if len(own):
            middle = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
            planes.text(*middle, str(label), ha="center", va="center")


def figure_of(title: str, points: Points, labels: Array, shapes: Sequence[Shape]) -> Figure:
    figure = Figure((8, 7) if points.measured is None else (13, 5.5), layout="constrained")
    figure.suptitle(title)
    if points.measured is not None:
        _draw_frame(figure, points, points.measured, labels)
    else:
        values = points.values.reshape(len(labels), -1)
        axes = figure.add_subplot(projection="3d" if values.shape[1] == 3 else None)
        draw_points(axes, values, labels, shapes)
    return figure
