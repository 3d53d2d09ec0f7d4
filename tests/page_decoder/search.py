"""Exact search: contexts, tables, candidates, and the pass that chooses among them.

Arrays have a column for each pixel.
"""

import numpy as np

from .arithmetic import clamp, exp2, fma, real, rough, sum_in_order
from .coder import SLOTS
from .library import Kind
from .repeats import NO_LEVEL

G = 0x9E3779B1


def scramble(values, last_shift):
    values = (values ^ values >> 15) * G
    return values ^ values >> last_shift


def context_sums(model, taps):
    """As uint32, which wraps as the page asks."""
    every = model.taps_of(Kind.CONTEXT)
    levels = taps[every].astype(np.uint32)
    multipliers = scramble(np.arange(1, len(levels) + 1, dtype=np.uint32) * G, 15) | 1
    running = np.cumsum((levels + 1) * multipliers[:, None], axis=0, dtype=np.uint32)
    last_taps = [group.stop - every.start - 1 for group in model.groups[Kind.CONTEXT]]
    return running[last_taps] + G * model.earlier_planes % 2**32


def new_table(samples):
    return np.zeros(1 << min(samples.bit_length(), 18), np.uint32)


class Entries:
    """What one table holds for each context."""

    def __init__(self, table, sums):
        keys = scramble(sums, 16).astype(int)
        self.table = table
        self.slots = keys * len(table) >> 32
        self.checks = keys & 0xFFF
        self.packed = table[self.slots].astype(int)
        self.levels = self.packed & 0xFFFF
        self.counts = self.packed >> 16 & 7
        self.contested = self.packed >> 19 & 1
        self.matches = (self.counts > 0) & (self.packed >> 20 == self.checks)

    def update(self, levels):
        levels = levels & 0xFFFF
        contest = self.matches.astype(int) << 19
        confirmed = self.packed + ((self.counts < 7) << 16)
        weakened = (self.packed - (2 << 16)) | contest
        replaced = self.checks << 20 | contest | 1 << 16 | levels
        written = np.where(self.counts > 2, weakened, replaced)
        written = np.where(self.matches & (self.levels == levels), confirmed, written)
        # One at a time, since NumPy does not promise which of two writes to a slot stands.
        for slot, entry in zip(self.slots.flat, written.flat, strict=True):
            self.table[slot] = entry


class Candidates:
    def __init__(self, model, table, taps, sums, refuted, top):
        self.own_entries = Entries(table, sums)
        self.entries = [self.own_entries]
        if len(model.index):
            self.entries.append(Entries(model.index, sums))
        self.refuted = refuted
        tapped = taps[model.taps_of(Kind.CANDIDATES)].astype(int)
        found = [np.where(each.matches, each.levels, NO_LEVEL) for each in self.entries]
        self.levels = np.vstack([tapped, *found])
        self.present = (
            (self.levels != NO_LEVEL) & (self.levels != refuted) & (self.levels <= top)
        )
        # same[i, j]: candidates i and j are both present, and of one level.
        self.same = (self.levels[:, None] == self.levels) & self.present
        self.distinct = self.present & (
            self.same.argmax(axis=1) == np.arange(len(self.levels))[:, None]
        )

    def evidence(self, prediction, spread):
        counts = np.vstack([each.counts for each in self.entries])
        contested = np.vstack([each.contested for each in self.entries])
        levels, present = self.levels[-len(counts) :], self.present[-len(counts) :]
        strength = rough(counts + 1)
        distance = rough(fma(abs(real(levels) - prediction), 1 / spread, 1))
        triples = [np.where(contested, 0, strength), np.where(contested, strength, 0), distance]
        triples = np.where(present[:, None], np.stack(triples, axis=1), 0)
        return np.vstack(
            [
                real(self.refuted != NO_LEVEL),
                triples.reshape(-1, len(spread)),
                real(self.same.sum(axis=1)),
            ]
        )

    def choose(self, coder, outputs):
        """Each pixel's level, or NO_LEVEL if it is none of the candidates."""
        count, pixel_count = self.levels.shape
        odds = np.where(self.present, exp2(clamp(outputs, -24, 24)), 0)
        total = sum_in_order(np.vstack([real(np.ones(pixel_count)), odds]))
        merged = sum_in_order(np.where(self.same, odds[:, None], 0))
        widths = (merged * ((SLOTS - 2 - count) / total)).astype(int) + 1
        borders = np.zeros((count + 2, pixel_count), int)
        borders[1:-1] = np.cumsum(widths * self.distinct, axis=0)
        borders[-1] = SLOTS
        outcomes = np.vstack([self.levels, np.full(pixel_count, NO_LEVEL)])

        def find(pixels, slots):
            choice = (borders[1:, pixels] <= slots).sum(axis=0)
            return (
                outcomes[choice, pixels],
                borders[choice, pixels],
                borders[choice + 1, pixels],
            )

        return coder.take_pass(np.ones(pixel_count, bool), find)
