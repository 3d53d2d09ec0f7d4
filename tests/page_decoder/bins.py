"""Each pixel's distribution over levels, and the passes for its bin and raw bits."""

import numpy as np

from .arithmetic import clamp, exp2, fma, real
from .bits import require

ALL_MASS = 2**30
ESCAPE = -1
FIRST_ESCAPE_SLOT = 65532
PROBES = 64


class Bins:
    def __init__(self, outputs, prediction, spread, top):
        a, b, c = outputs
        self.top = top
        self.mean = clamp(fma(a, spread, prediction), -(2**23), 2**23)
        self.scale = clamp(spread * exp2(clamp(b, -16, 16)), 1 / 64, 2**21)
        self.tail = exp2(clamp(c, -4, 3.5))
        _, exponent = np.frexp(self.scale * (1 / 3))
        self.shift = np.maximum(exponent.astype(int) - 1, 0)
        self.cut_levels = self.cut_masses = np.zeros((0, len(spread)), int)

    def cut(self, levels, distinct):
        """Takes out the candidates, which a pixel that chose none cannot be."""
        below, through = self._mass_below(slice(None), np.stack([levels, levels + 1]))
        self.cut_levels = levels
        self.cut_masses = np.where(distinct & (self.shift == 0), through - below, 0)

    def read_levels(self, coder, taking_part):
        bins = coder.take_pass(taking_part, self._find)
        escaped = bins == ESCAPE
        raw_counts = np.where(escaped, self.top.bit_length(), self.shift) * taking_part
        levels = np.where(escaped, 0, bins << self.shift) + coder.raw_bits(raw_counts)
        require(levels.max() <= self.top, "a level is above the top")
        return levels

    def _mass_below(self, pixels, levels):
        t = (real(levels) - 0.5 - self.mean[pixels]) * (1 / self.scale[pixels])
        distance = abs(t)
        exponent = distance * fma(self.tail[pixels], distance, 16) / (distance + 16)
        outer = (ALL_MASS / (1 + exp2(np.minimum(exponent, 31)))).astype(int)
        mass = np.where(t < 0, outer, ALL_MASS - outer)
        return np.where(levels <= 0, 0, np.where(levels > self.top, ALL_MASS, mass))

    def _first_slots(self, pixels, bins):
        levels = bins << self.shift[pixels]
        cut_masses = self.cut_masses[:, pixels]
        cut_below = (cut_masses * (self.cut_levels[:, pixels] < levels[:, None])).sum(axis=1)
        whole = ALL_MASS - cut_masses.sum(axis=0)
        slots_per_mass = FIRST_ESCAPE_SLOT / real(np.maximum(whole, 1))
        return fma(self._mass_below(pixels, levels) - cut_below, slots_per_mass, 0.5).astype(
            int
        )

    def _find(self, pixels, slots):
        """Narrows down on the last bin that starts at or below each slot."""
        each = np.arange(len(pixels))
        bins = np.zeros(len(pixels), int)
        span = (self.top >> self.shift[pixels].min()) + 1
        while True:
            span = (span + PROBES - 1) // PROBES
            starts = self._first_slots(pixels, bins + span * np.arange(PROBES + 1)[:, None])
            passed = (starts[1:-1] <= slots).sum(axis=0)
            bins += span * passed
            if span == 1:
                break
        escaped = slots >= FIRST_ESCAPE_SLOT
        return (
            np.where(escaped, ESCAPE, bins),
            np.where(escaped, FIRST_ESCAPE_SLOT, starts[passed, each]),
            np.where(escaped, 65536, starts[passed + 1, each]),
        )
