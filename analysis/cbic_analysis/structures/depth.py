"""Turns a depth frame into points."""

import numpy as np
from numpy.typing import ArrayLike

from cbic_analysis.structures.native import Array


def depth_to_points(
    depth: ArrayLike, fx: float, fy: float, cx: float, cy: float
) -> tuple[Array, Array]:
    """The points that a pinhole camera saw, in the frame's unit: x right, y down, z ahead.

    The focal lengths and the principal point are in pixels. A pixel has no point if its depth
    is 0 or less, is not finite, or is the most that its integer type holds.

    Returns:
        The points in the order of the pixels, and a mask of the pixels that have one.
    """
    frame = np.asarray(depth)
    if frame.ndim != 2 or frame.dtype.kind not in "uif":
        raise ValueError(
            f"a depth frame has one number for each pixel, but this is {frame.dtype} "
            f"with the shape {frame.shape}"
        )
    if not (np.isfinite([fx, fy, cx, cy]).all() and fx and fy):
        raise ValueError("the intrinsics must be finite, with focal lengths other than 0")
    farthest = np.inf if frame.dtype.kind == "f" else np.iinfo(frame.dtype).max
    measured = (frame > 0) & (frame < farthest)
    rows, columns = np.nonzero(measured)
    ahead = frame[measured].astype(np.float64)
    return np.c_[(columns - cx) / fx * ahead, (rows - cy) / fy * ahead, ahead], measured
