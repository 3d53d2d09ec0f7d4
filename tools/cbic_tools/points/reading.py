"""Reads the points of a table, an array, a point cloud or a depth frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import cbic_analysis
from cbic_tools import formats
from cbic_tools.errors import UsageError, about, refusals
from cbic_tools.images import first_image
from cbic_tools.points.tables import column_number, read_table
from cbic_tools.raster import Array


@dataclass(frozen=True)
class Points:
    values: Array
    names: Sequence[str] = ()
    """Of the columns that were read, if the file is a table."""
    measured: Array | None = None
    """For a depth frame, the pixels that have a point."""


def _read_ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file, formats.reading("PLY"):
        cloud = load_ply(file, fix_texture=False, skip_materials=True)
        declared = cloud["metadata"]["_ply_raw"]["vertex"]["length"]
    vertices = np.asarray(cloud.get("vertices", np.empty((0, 3))))
    # The reader does not notice that a text file was cut short.
    if len(vertices) != declared or vertices.dtype == object:
        raise UsageError(f"does not hold the {declared:,} whole vertices that it declares")
    return vertices


def _read_array(path: Path) -> Array:
    with formats.reading("NPY"):
        values: Array = np.load(path, mmap_mode="r")
    if values.dtype.kind not in "biuf":
        raise UsageError(f"holds {values.dtype}, not real numbers")
    return values.reshape(-1, 1) if values.ndim < 2 else np.asarray(values)


def read_points(path: Path, columns: Sequence[str]) -> Points:
    with path.open("rb") as file:
        is_ply = file.read(4) in (b"ply\n", b"ply\r")
        file.seek(0)
        kind = formats.identify(file)
    with about(path):
        if kind and kind != "NPY":
            raise UsageError("is an image; for a depth frame, give --intrinsics FX,FY,CX,CY")
        if not is_ply and not kind:
            return Points(*read_table(path, columns))
        values = _read_ply(path) if is_ply else _read_array(path)
        chosen = [column_number(name, ["x", "y", "z"]) for name in columns]
        if max(chosen, default=-1) >= values.shape[1]:
            raise UsageError(
                f"has {values.shape[1]} columns, and so no column {max(chosen) + 1}"
            )
        return Points(values[:, chosen] if chosen else values)


def read_depth(path: Path, intrinsics: Sequence[float]) -> Points:
    frame = first_image(path).pixels
    with about(path), refusals():
        values, measured = cbic_analysis.depth_to_points(np.squeeze(frame), *intrinsics)
        if not len(values):
            raise UsageError("no pixel has a depth")
    return Points(values, measured=measured)
