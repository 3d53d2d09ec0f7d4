"""The pictures that `similar`, `changes` and `cluster` on a folder draw."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cbic_analysis.similarity import ChangeMap, Grouping
from cbic_analysis.similarity.changes import CHANGED_BITS
from cbic_analysis.similarity.pixels import as_image, as_real
from cbic_tools.comparing import read_picture
from cbic_tools.plots import display_range
from cbic_tools.raster import Array
from cbic_tools.terminal import printable

_MOST_LEAVES, _PER_LEAF, _LEAF_INCHES = 60, 6, 0.5
_MOST_RANKED, _COLUMNS = 47, 6
_LONGEST_NAME = 40


def _name(path: Path, longest: int = _LONGEST_NAME) -> str:
    text = printable(str(path))
    return text if len(text) <= longest else "…" + text[1 - longest :]


def _shrunk(values: Array, side: int) -> Array:
    """Means of blocks, which leave the longer side at `side` to twice that."""
    step = max(1, max(values.shape[:2]) // side)
    for axis in (0, 1):
        starts = np.arange(0, values.shape[axis], step)
        counts = np.diff(starts, append=values.shape[axis]).reshape(-1, *[1] * (2 - axis))
        values = np.add.reduceat(values, starts, axis) / counts
    return values


def _thumbnail(picture: Array, side: int) -> Array:
    """Red, green and blue from 0 to 1, of the middle slice."""
    image = as_image(picture)
    plane = image[tuple(length // 2 for length in image.shape[:-3])]
    step = max(1, max(plane.shape[:2]) // (4 * side))
    values = as_real(plane[::step, ::step])
    bands = values.shape[-1]
    if bands > 4:
        values = np.stack([part.mean(-1) for part in np.array_split(values, 3, -1)[::-1]], -1)
    values = _shrunk(values[..., : 1 if bands < 3 else 3], side)
    low, high = (0, 255) if image.dtype == np.uint8 and bands > 2 else display_range(values)
    shown = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
    return np.broadcast_to(shown, (*shown.shape[:2], 3))


def _draw_leaf(axes: Axes, row: float, paths: list[Path]) -> None:
    """Thumbnails side by side, each within a unit square."""
    for column, path in enumerate(paths):
        shown = _thumbnail(read_picture(path), 64)
        down, across = 0.46 * np.maximum(np.divide(shown.shape[:2], max(shown.shape[:2])), 0.1)
        middle = column + 0.6
        axes.imshow(shown, extent=(middle - across, middle + across, row + down, row - down))


def tree_figure(title: str, folder: Path, paths: list[Path], grouping: Grouping) -> Figure:
    """A leaf for each image, or for each branch if they are many."""
    from scipy.cluster import hierarchy

    branches, lines = [np.arange(1)], []
    if len(paths) > 1:
        tree = hierarchy.dendrogram(grouping.linkage, _MOST_LEAVES, "lastp", no_plot=True)
        nodes = hierarchy.to_tree(grouping.linkage, rd=True)[1]
        branches = [np.array(nodes[leaf].pre_order()) for leaf in tree["leaves"]]
        # SciPy puts the leaves at 5, 15, 25 and so on.
        lines = list(zip(tree["dcoord"], np.divide(tree["icoord"], 10) - 0.5, strict=True))
    rows, columns = len(branches), min(_PER_LEAF, max(map(len, branches)))
    width, height = 9.5 + columns * _LEAF_INCHES, rows * _LEAF_INCHES + 1.2
    figure = Figure(figsize=(width, height))
    figure.suptitle(printable(title), y=1 - 0.2 / height)
    bottom, tall = 0.6 / height, rows * _LEAF_INCHES / height
    joins = figure.add_axes((0.3 / width, bottom, 4.5 / width, tall))
    leaves = figure.add_axes((4.8 / width, bottom, (width - 4.8) / width, tall))

    colours = []
    for row, branch in enumerate(branches):
        members = grouping.most_typical(branch)
        _draw_leaf(leaves, row, [paths[member] for member in members[:columns]])
        labels = np.unique(grouping.labels[branch])
        colours.append(f"C{labels[0]}" if len(labels) == 1 else "black")
        text = f"group {labels[0]}" if len(labels) == 1 else f"{len(labels)} groups"
        text += f": {_name(paths[members[0]].relative_to(folder))}"
        text += f" and {len(branch) - 1:,} more" if len(branch) > 1 else ""
        leaves.text(columns + 0.3, row, text, color=colours[-1], va="center", fontsize=9)
    # Joins made after this height are between groups.
    cut = np.append(-1, grouping.linkage[:, 2])[len(paths) - 1 - grouping.labels.max()]
    for heights, places in lines:
        colour = colours[round(places[0])] if heights[1] <= cut else "black"
        joins.plot(heights, places, color=colour)
    top = grouping.linkage[:, 2].max(initial=0) or 1
    joins.set(xlim=(1.03 * top, 0), ylim=(rows - 0.5, -0.5), yticks=[], xlabel="Ward distance")
    joins.spines[["left", "right", "top"]].set_visible(False)
    leaves.set(xlim=(0, (width - 4.8) / _LEAF_INCHES), ylim=joins.get_ylim())
    leaves.set_axis_off()
    return figure


def ranking_figure(query: Path, ranked: list[tuple[Path, float]]) -> Figure:
    cells = [
        (query, "the image"),
        *((p, f"distance {d:.3f}") for p, d in ranked[:_MOST_RANKED]),
    ]
    rows, columns = math.ceil(len(cells) / _COLUMNS), min(len(cells), _COLUMNS)
    figure = Figure(figsize=(2.2 * columns, 2.7 * rows + 0.2), layout="constrained")
    for number, (path, caption) in enumerate(cells, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(_thumbnail(read_picture(path), 200))
        axes.set_title(f"{caption}\n{_name(path, 26)}", fontsize=9)
        axes.set_axis_off()
    return figure


def change_figure(title: str, images: Sequence[tuple[Path, Array]], found: ChangeMap) -> Figure:
    figure = Figure(figsize=(15, 5.4), layout="constrained")
    figure.suptitle(title)
    *panels, cost = figure.subplots(1, 3)
    for axes, (path, picture) in zip(panels, images, strict=True):
        height, width = picture.shape[-3:-1]
        axes.imshow(_thumbnail(picture, 512), extent=(0, width, height, 0))
        axes.set_title(_name(path))
    # Each block shows its greatest, so that a small change survives in a large image.
    bits, step = found.bits, math.ceil(max(found.bits.shape) / 480)
    for axis in (0, 1):
        bits = np.fmax.reduceat(bits, np.arange(0, bits.shape[axis], step), axis)
    shown = cost.imshow(
        bits, cmap="magma", vmin=0, vmax=3 * CHANGED_BITS, extent=(0, width, height, 0)
    )
    cost.set(title="what changed; gray was not compared", facecolor="0.6")
    label = f"extra bits; above {CHANGED_BITS:g} counts as changed"
    figure.colorbar(shown, ax=cost, label=label, shrink=0.8, extend="max")
    return figure
