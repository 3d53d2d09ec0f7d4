"""Level maps and low bits, which turn levels into keys."""

from typing import NamedTuple

import numpy as np

from .bits import Reader, require


class Run(NamedTuple):
    first_key: int
    first_level: int
    count: int
    shift: int
    zeros: int


class LevelMap:
    def __init__(self, reader, sample_type):
        self.type = sample_type
        self.runs = read_runs(reader, sample_type.key_size)
        self.top = sum(run.count for run in self.runs) - 1
        require(self.top < 2**22, "a map has too many levels")
        self.low_bits = None
        if any(run.shift > run.zeros for run in self.runs):
            self.low_bits = Reader(reader.take(reader.integer(4)))

    def brightness_offset(self):
        run = max(self.runs, key=lambda run: run.count)
        if self.type.is_float or len(self.runs) > 3 or run.shift:
            return 0
        offset = run.first_key - self.type.key_of_zero - run.first_level
        return (offset + 2**63) % 2**64 - 2**63

    def levels_of(self, reference):
        first_keys = np.array([run.first_key for run in self.runs], np.uint64)
        keys = reference.ravel()
        numbers = np.maximum(np.searchsorted(first_keys, keys, "right") - 1, 0)
        levels = []
        for key, number in zip(keys.tolist(), numbers.tolist(), strict=True):
            run = self.runs[number]
            within = max(key - run.first_key, 0) >> run.shift
            levels.append(run.first_level + min(within, run.count - 1))
        return np.reshape(levels, reference.shape)

    def keys_of(self, levels, reference):
        """Flat, in raster order. It uses up the low bits."""
        levels = levels.ravel()
        columns = Run(*np.array(self.runs, np.uint64).T)
        numbers = np.searchsorted(columns.first_level.astype(int), levels, "right") - 1
        within = levels.astype(np.uint64) - columns.first_level[numbers]
        keys = columns.first_key[numbers] + (within << columns.shift[numbers])
        if self.low_bits is not None:
            self._add_low_bits(
                keys, [self.runs[number] for number in numbers], levels, reference
            )
        return keys

    def _add_low_bits(self, keys, runs, levels, reference):
        in_spell = np.zeros(len(keys), bool)
        if reference is not None:
            in_spell = levels == self.levels_of(reference).ravel()
        unchanged_left = None
        for sample, run in enumerate(runs):
            if in_spell[sample]:
                if unchanged_left is None:
                    unchanged_left = self.low_bits.number()
                if unchanged_left:
                    unchanged_left -= 1
                    keys[sample] = reference.flat[sample]
                    continue
                unchanged_left = None
            keys[sample] += self.low_bits.bits(run.shift - run.zeros) << run.zeros
        require(self.low_bits.at_end(), "low bits are left over")


def read_runs(reader, key_size):
    run_count = reader.number() + 1
    has_shifts = key_size >= 4 and reader.bits(1)
    runs = []
    gap = end = level = 0
    for number in range(run_count):
        gap = reader.signed_number() + (gap if number >= 2 else 0)
        count = reader.number() + 1
        shift, zeros = (reader.bits(6), reader.bits(6)) if has_shifts else (0, 0)
        first_key = (end + gap) % 2**64
        runs.append(Run(first_key, level, count, shift, zeros))
        end = first_key + (count << shift)
        level += count
    return runs
