"""The pictures that `explain` and `replay` draw."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import EngFormatter

import cbic
from cbic.files import check_writable, new_file
from cbic_tools.errors import UsageError
from cbic_tools.raster import Array

# File names are titles, and a dollar sign in one is not mathematics.
mpl.rcParams["text.parse_math"] = False

_SHOWN_PATCHES = 15
_OURS, _THEIRS = "tab:red", "tab:blue"


def check_picture(path: Path, *, overwrite: bool) -> None:
    """Raise now what `save` would raise only after the work is done."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    check_writable(path, overwrite=overwrite)


def save(figure: Figure, path: Path, *, overwrite: bool) -> None:
    with new_file(path, overwrite=overwrite) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)


def display_range(plane: Array) -> tuple[float, float]:
    finite = plane[np.isfinite(plane)].astype(np.float64)
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0, 1)
    return (low, high) if high > low else (finite.min(initial=low), finite.max(initial=low + 1))


def _draw_maps(
    part: SubFigure,
    plane: Array,
    found: cbic.Explanation,
    pixel: tuple[int, int],
    is_change: bool,
) -> None:
    own, cost, expected = part.subplots(1, 3, sharex=True, sharey=True)
    low, high = display_range(plane)
    own.imshow(plane.astype(np.float64), cmap="gray", vmin=low, vmax=high)
    own.plot(pixel[1], pixel[0], "o", markersize=11, color=_OURS, fillstyle="none")
    own.set_title("image, and the chosen pixel")
    costly = found.bits[found.bits >= min(1, found.bits.max())]
    shown = cost.imshow(
        found.bits,
        cmap="magma",
        interpolation_stage="rgba",
        vmin=0,
        vmax=np.percentile(costly, 90),
    )
    cost.set_title(
        "what changed: bits given the reference" if is_change else "where the bits go"
    )
    part.colorbar(shown, ax=cost, label="bits", shrink=0.8)
    expected.imshow(found.most_probable.astype(np.float64), cmap="gray", vmin=low, vmax=high)
    expected.set_title("most probable values")


def _draw_distribution(
    part: SubFigure, found: cbic.Explanation, actual: Any, title: str
) -> None:
    axes = part.subplots()
    chances = found.probabilities
    shown = (chances >= chances.max(initial=0) / 300) | (found.values == actual)
    values = found.values[shown].astype(np.float64)
    axes.vlines(values, 0, chances[shown], linewidth=2)
    axes.axvline(float(actual), color=_OURS, linestyle=":", label=f"actual value, {actual}")
    axes.set(title=title, xlabel="value", ylabel="probability", ylim=(0, None))
    axes.legend()


def _draw_patches(part: SubFigure, neighbours: cbic.Neighbours, source: str) -> None:
    part.suptitle(f"its context, and the nearest patches in {source}; the target is last")
    pictures = [neighbours.query, *neighbours.patches[:_SHOWN_PATCHES]]
    titles = ["this pixel", *(f"distance {d:.2f}" for d in neighbours.distances)]
    limit = max(float(np.nanmax(np.abs(pictures))), 1)
    cells = list(part.subplots(4, 4).flat)
    for axes in cells:
        axes.set_axis_off()
    for axes, picture, title in zip(cells, pictures, titles, strict=False):
        axes.imshow(picture, cmap="gray", vmin=-1.2 * limit, vmax=1.2 * limit)
        axes.set_title(title, fontsize=9)


def explanation_figure(
    title: str,
    plane: Array,
    found: cbic.Explanation,
    pixel: tuple[int, int],
    neighbours: cbic.Neighbours,
    patch_source: str,
    *,
    is_change: bool,
) -> Figure:
    """All the arrays are one plane."""
    figure = Figure(figsize=(15, 9), layout="constrained")
    figure.suptitle(title)
    grid = figure.add_gridspec(2, 2, height_ratios=[5, 4])
    upper, left, right = map(figure.add_subfigure, (grid[0, :], grid[1, 0], grid[1, 1]))
    _draw_maps(upper, plane, found, pixel, is_change)
    where = f"row {pixel[0]}, column {pixel[1]}: {found.bits[pixel]:.2f} bits"
    _draw_distribution(left, found, plane[pixel], where)
    _draw_patches(right, neighbours, patch_source)
    return figure


def speed_figure(
    title: str, rows: Sequence[Mapping[str, Any]], size_key: str, size_label: str
) -> Figure:
    """Size against speed, with each family's efforts joined by a line."""
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle(title)
    rows = [row for row in rows if size_key in row]
    sizes = [row[size_key] for row in rows]
    panels = figure.subplots(1, 2, sharey=True)
    for axes, way in zip(panels, ("encode", "decode"), strict=True):
        speed = f"{way}_megasamples_per_second"
        for family, colour in (("cbic", _OURS), ("JPEG XL", _THEIRS)):
            line = [r for r in rows if r["codec"].startswith(family) and "," not in r["codec"]]
            axes.plot(
                [r[speed] for r in line], [r[size_key] for r in line], color=colour, alpha=0.4
            )
        for row in rows:
            colour = _OURS if row["codec"].startswith("cbic") else _THEIRS
            place = row[speed], row[size_key]
            axes.plot(*place, "o", color=colour)
            crowded = any(0 < size - row[size_key] < 0.06 * np.ptp(sizes) for size in sizes)
            offset = 0, -14 if crowded and colour == _THEIRS else 7
            axes.annotate(
                row["codec"], place, offset, textcoords="offset points", ha="center", fontsize=9
            )
        axes.set(xscale="log", xlabel=f"{way}: million samples a second")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.12)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel(size_label)
    return figure


def sweep_figure(title: str, rows: Sequence[Mapping[str, Any]]) -> Figure:
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    axes = figure.subplots()
    for context in dict.fromkeys(row["context"] for row in rows):
        line = [(r["patches"], r["bits_per_sample"]) for r in rows if r["context"] == context]
        axes.plot(*zip(*line, strict=True), "o-", label=f"context {context}")
    axes.set(
        title=title, xscale="log", xlabel="patches in the library", ylabel="bits per sample"
    )
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.xaxis.set_minor_formatter("")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
