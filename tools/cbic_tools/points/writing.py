"""Writes labels and shapes."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cbic.files import new_file
from cbic_analysis import Shape
from cbic_tools.errors import UsageError
from cbic_tools.points.reading import Points
from cbic_tools.raster import Array

_ROWS_AT_ONCE = 1 << 14


def files_of(output: Path, *, with_shapes: bool) -> list[Path]:
    """CSV holds one table, so the shapes go in a second file."""
    suffix = output.suffix.lower()
    if suffix not in (".csv", ".json", ".npy"):
        raise UsageError(f"{output}: the name must end in .csv, .json or .npy")
    beside = with_shapes and suffix == ".csv"
    return [output, output.with_suffix(f".shapes{output.suffix}")] if beside else [output]


def label_image(labels: Array, measured: Array) -> Array:
    image = np.full(measured.shape, -1, labels.dtype)
    image[measured] = labels
    return image


def _coordinate_names(count: int) -> list[str]:
    return list("xyz"[:count]) if count <= 3 else [f"x{k + 1}" for k in range(count)]


def _point_rows(points: Points, labels: Array) -> Iterable[Sequence[object]]:
    values = points.values.reshape(len(labels), -1)
    pixels = () if points.measured is None else np.nonzero(points.measured)
    yield [*("row", "column")[: len(pixels)], *_coordinate_names(values.shape[1]), "label"]
    for first in range(0, len(labels), _ROWS_AT_ONCE):
        columns = (
            column[first : first + _ROWS_AT_ONCE] for column in (*pixels, *values.T, labels)
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)


def _shape_cells(label: int, shape: Shape) -> dict[str, object]:
    cells = {"label": label, "kind": shape.kind, "size": shape.size, "noise": shape.noise}
    vectors = {"center": shape.center} | {f"axis{k + 1}": a for k, a in enumerate(shape.axes)}
    if len(shape.axes) == len(shape.center) - 1:
        vectors["normal"] = shape.normal
    for name, vector in vectors.items():
        names = (f"{name}_{coordinate}" for coordinate in _coordinate_names(len(vector)))
        cells.update(zip(names, vector.tolist(), strict=True))
    for k, (low, high) in enumerate(shape.extent.tolist()):
        cells |= {f"from{k + 1}": low, f"to{k + 1}": high}
    return cells | ({"radius": shape.radius} if shape.radius else {})


def _shape_rows(shapes: Sequence[Shape]) -> Iterable[Sequence[object]]:
    rows = [_shape_cells(label, shape) for label, shape in enumerate(shapes)]
    names = list(dict.fromkeys(["label", "kind", *(name for row in rows for name in row)]))
    return [names, *([row.get(name) for name in names] for row in rows)]


def _write_csv(path: Path, rows: Iterable[Sequence[object]], overwrite: bool) -> None:
    with new_file(path, overwrite=overwrite) as file:
        text = io.TextIOWrapper(file, "ascii", newline="")
        csv.writer(text).writerows(rows)
        text.detach()


def write(
    output: Path,
    points: Points,
    results: Mapping[str, Any],
    shapes: Sequence[Shape] | None,
    *,
    overwrite: bool,
) -> None:
    labels = results["labels"]
    if output.suffix.lower() == ".csv":
        tables = _point_rows(points, labels), _shape_rows(shapes or [])
        for path, rows in zip(
            files_of(output, with_shapes=shapes is not None), tables, strict=False
        ):
            _write_csv(path, rows, overwrite)
        return
    if points.measured is not None:
        labels = label_image(labels, points.measured)
    with new_file(output, overwrite=overwrite) as file:
        if output.suffix.lower() == ".npy":
            np.save(file, labels)
        else:
            plain = {**results, "labels": labels}
            file.write(json.dumps(plain, default=lambda array: array.tolist()).encode() + b"\n")
