"""The rANS decoder."""

import numpy as np

from .bits import require

SLOTS = 65536


class Coder:
    def __init__(self, reader):
        state_count = 16 << reader.bits(2)
        require(state_count <= 64, "the coder has too many states")
        word_count = reader.number()
        self.states = reader.integers(state_count, 4).astype(int)
        self.words = reader.integers(word_count, 2)
        self.steps = 0

    def take_pass(self, taking_part, find):
        """A value for each pixel, or 0 if it sits the pass out.

        `find(pixels, slots)` gives those pixels' values, and the starts and ends of their
        intervals.
        """
        values = np.zeros(len(taking_part), int)
        # As many steps as there are states can go at once, since no two share a state.
        state_count = len(self.states)
        for first in range(0, len(taking_part), state_count):
            pixels = first + np.flatnonzero(taking_part[first : first + state_count])
            if len(pixels):
                values[pixels] = self._step(pixels, find)
        self.steps += (len(taking_part) + 15) // 16 * 16
        return values

    def raw_bits(self, counts):
        values = np.zeros(len(counts), int)
        for done in range(0, counts.max(), 16):
            values |= self._raw_pass(np.clip(counts - done, 0, 16)) << done
        return values

    def finish(self):
        require(len(self.words) == 0, "words are left over")
        require((self.states == SLOTS).all(), "a state does not end where encoding began")

    def _raw_pass(self, counts):
        def find(pixels, slots):
            widths = SLOTS >> counts[pixels]
            values = slots // widths
            return values, values * widths, (values + 1) * widths

        return self.take_pass(counts > 0, find)

    def _step(self, pixels, find):
        numbers = (self.steps + pixels) % len(self.states)
        states = self.states[numbers]
        slots = states % SLOTS
        values, starts, ends = find(pixels, slots)
        states = (ends - starts) * (states >> 16) + slots - starts
        low = np.flatnonzero(states < SLOTS)
        require(len(low) <= len(self.words), "the words run out")
        states[low] = states[low] << 16 | self.words[: len(low)]
        self.words = self.words[len(low) :]
        self.states[numbers] = states
        return values
