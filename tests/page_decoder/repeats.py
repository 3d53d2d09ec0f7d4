"""The repeat pass: a guess for pixels whose context is that of a neighbour."""

import numpy as np

from .coder import SLOTS
from .fields import EARLIER_LEVELS, LEVELS, NORTH, WEST

CASES = BOTH, ONLY_WEST, ONLY_NORTH, EARLIER = range(4)
NO_CASE = NO_LEVEL = -1


class Repeats:
    def __init__(self, model, fields, top):
        self.has_earlier = model.earlier_planes > 0
        self.fields = fields
        self.top = top
        self.marks = np.zeros(fields.canvas.before + 1, int)
        self.seen = np.zeros(len(CASES), int)
        self.broken = np.zeros(len(CASES), int)

    def take_pass(self, coder, here, neighbours, longest_sums):
        """Each pixel's guess, or NO_LEVEL, and whether it holds."""
        self.marks[here] = longest_sums >> 2
        cases, guesses = self._guess(here, neighbours)
        while (stale := (self.broken > 16) | (self.seen > 2**20)).any():
            self.seen[stale] //= 2
            self.broken[stale] //= 2
        broken_slots = np.clip((2 * self.broken + 1) * 32768 // (self.seen + 16), 1, 32768)

        def find(pixels, slots):
            border = SLOTS - broken_slots[cases[pixels]]
            holds = slots < border
            return holds, np.where(holds, 0, border), np.where(holds, border, SLOTS)

        guessed = cases != NO_CASE
        holds = coder.take_pass(guessed, find).astype(bool)
        self.seen += np.bincount(cases[guessed], minlength=len(CASES))
        self.broken += np.bincount(cases[guessed & ~holds], minlength=len(CASES))
        return guesses, holds

    def _guess(self, here, neighbours):
        levels, earlier = self.fields.values[LEVELS], self.fields.values[EARLIER_LEVELS]
        around = levels[neighbours]
        like = self.marks[neighbours] == self.marks[here]
        planes_agree = (around == earlier[neighbours]).all(axis=0)
        like_earlier = planes_agree & (earlier[here] <= self.top) & self.has_earlier
        when = [like[WEST] & like[NORTH], like[WEST], like[NORTH], like_earlier]
        guesses = np.select(
            when, [around[WEST], around[WEST], around[NORTH], earlier[here]], NO_LEVEL
        )
        return np.select(when, list(CASES), NO_CASE), guesses.astype(int)
