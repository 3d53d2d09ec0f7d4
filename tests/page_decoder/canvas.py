"""The canvas, its diagonals, and where taps land."""

import math

import numpy as np

from .bits import require


class Canvas:
    """A *place* is a pixel's number in raster order, or `before`: before diagonal 0."""

    def __init__(self, plane_shape, lag):
        self.plane_shape = plane_shape
        self.samples = math.prod(plane_shape)
        self.rows, self.columns = plane_shape if plane_shape[1] >= 8 else (1, self.samples)
        self.strips = 1
        if self.rows < 32:
            self.strips = max(math.isqrt(self.columns // (2 * self.rows)), 1)
        self.width = math.ceil(self.columns / self.strips)
        self.height = self.rows * self.strips
        require(self.width >= 8, "the canvas is too narrow to model")

        self.lag = lag
        self.before = self.width * self.height
        self.diagonal_count = self.width + lag * (self.height - 1)
        diagonals = np.arange(self.diagonal_count)
        self.top_rows = np.maximum((diagonals - self.width) // lag + 1, 0)
        self.bottom_rows = np.minimum(diagonals // lag, self.height - 1)

    def from_plane(self, plane):
        padding = self.strips * self.width - self.columns
        padded = np.pad(plane.reshape(self.rows, self.columns), [(0, 0), (0, padding)], "edge")
        return np.vstack(np.hsplit(padded, self.strips)).ravel()

    def to_plane(self, pixels):
        padded = np.hstack(pixels.reshape(self.strips, self.rows, self.width))
        return padded[:, : self.columns].reshape(self.plane_shape)

    def diagonals(self):
        """The x and y of each diagonal's pixels, in coding order."""
        for diagonal in range(self.diagonal_count):
            y = np.arange(self.top_rows[diagonal], self.bottom_rows[diagonal] + 1)
            yield diagonal - self.lag * y, y

    def places(self, x, y):
        """What is read at (x, y), which may be outside."""
        diagonal = x + self.lag * y
        # The last diagonal holds only the last pixel, which is what places after it read.
        nearest = np.minimum(np.maximum(diagonal, 0), self.diagonal_count - 1)
        row = np.minimum(np.maximum(y, self.top_rows[nearest]), self.bottom_rows[nearest])
        return np.where(diagonal < 0, self.before, row * self.width + nearest - self.lag * row)

    def neighbours(self, x, y):
        """The places of W, N, NW and NE."""
        dx, dy = np.array([(-1, 0), (0, -1), (-1, -1), (1, -1)]).T[:, :, None]
        return self.places(x + dx, y + dy)
