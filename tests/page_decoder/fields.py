"""The fields that taps read."""

import numpy as np

from .arithmetic import fma, real

LEVELS, EARLIER_LEVELS, SECOND_EARLIER_LEVELS, ERRORS, EARLIER_ERRORS, TREND, NOISE = range(7)
WEST, NORTH, NORTH_WEST, NORTH_EAST = range(4)


class Fields:
    def __init__(self, canvas, first_level, first_error, earlier):
        self.canvas = canvas
        self.values = np.zeros((7, canvas.before + 1), np.float32)
        self.values[[LEVELS, TREND], canvas.before] = first_level
        self.values[[ERRORS, NOISE], canvas.before] = first_error
        if earlier:
            self.values[[EARLIER_LEVELS, EARLIER_ERRORS]] = earlier[0].values[[LEVELS, ERRORS]]
        if len(earlier) > 1:
            self.values[SECOND_EARLIER_LEVELS] = earlier[1].values[LEVELS]

    def levels(self):
        return self.values[LEVELS, : self.canvas.before].astype(int)

    def read(self, taps, x, y):
        """A row for each tap, and a column for each pixel."""
        field, dx, dy = taps.T[:, :, None]
        return self.values[field, self.canvas.places(x + dx, y + dy)]

    def fill(self, here, neighbours, levels, predictions):
        levels = real(levels)
        errors = levels - predictions
        self.values[LEVELS, here] = levels
        self.values[ERRORS, here] = errors
        for field, news in (TREND, levels), (NOISE, abs(errors)):
            around = self.values[field, neighbours]
            blend = fma(around[WEST] + around[NORTH_EAST], 7 / 16, (news + 2.0**-20) / 8)
            self.values[field, here] = blend


def fields_of_reference(canvas, levels):
    pixels = real(canvas.from_plane(levels))
    fields = Fields(canvas, pixels[0], 0, [])
    fields.values[LEVELS, : canvas.before] = pixels
    y, x = np.divmod(np.arange(canvas.before), canvas.width)
    around = fields.values[LEVELS, canvas.neighbours(x, y)]
    fields.values[ERRORS, : canvas.before] = pixels - 0.5 * (around[WEST] + around[NORTH])
    return fields
