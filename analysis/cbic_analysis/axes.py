"""The directions along which points spread."""

import numpy as np

from cbic_analysis.limits import check_step, checkpoint
from cbic_analysis.validation import Floats


def principal_axes(points: Floats) -> tuple[Floats, Floats]:
    """The singular values of uncentred points, falling, and their directions in columns."""
    checkpoint()
    check_step("finding the axes", *points.shape)
    _, lengths, axes = np.linalg.svd(points, full_matrices=False)
    return lengths, axes.T
