"""The library file."""

import struct
from enum import IntEnum

import numpy as np

from .bits import hash_of, require

MAGIC = b"\x89CBL\r\n\x1a\n"
HEADER_SIZE = 64
MODEL_SIZE = 2048


class Kind(IntEnum):
    LINEAR = 0
    SPREAD = 1
    LEVELS = 2
    ERRORS = 3
    MAGNITUDE = 4
    EQUAL = 5
    CANDIDATES = 6
    CONTEXT = 7


class Library:
    def __init__(self, data):
        magic, library_id, version, self.model_count, size = struct.unpack_from("<8sQIIQ", data)
        require(magic == MAGIC, "not a library")
        require(library_id == hash_of(data[16:], 0), "the library does not match its id")
        require(version == 1 and size == len(data), "the library is newer")
        self.data = data

    @classmethod
    def find(cls, files, library_id):
        for data in files:
            if data[8:16] == library_id:
                return cls(data)
        require(False, "the stream's library is missing")

    def model(self, number):
        require(number < self.model_count, "the library has no such model")
        return Model(self.data, HEADER_SIZE + number * MODEL_SIZE)


class Model:
    def __init__(self, data, start):
        record = data[start : start + MODEL_SIZE]
        weights_offset, index_offset, index_slots = struct.unpack_from("<QQI", record)
        self.index = np.frombuffer(data, "<u4", index_slots, index_offset)
        self.earlier_planes, self.lag = record[21:23]
        self.spread_range, self.brightness_range = np.frombuffer(record[24:40], "<f4").reshape(
            2, 2
        )
        self._read_groups(record)
        learning_rate, components = struct.unpack_from("<f16xB", record, 44)
        require(components == 1 and learning_rate == 0, "the model is beyond `fast`")

        self.searches = bool(self.groups[Kind.CONTEXT])
        inputs, candidates = self._count_inputs_and_candidates()
        hidden_units = [units for units in record[40:43] if units]
        self.layers = read_layers(data, weights_offset, inputs, [*hidden_units, 3 + candidates])

    def _read_groups(self, record):
        """`groups[kind]` lists that kind's groups, each as a slice of `taps`."""
        self.groups = {kind: [] for kind in Kind}
        tap_count = 0
        for kind, count in struct.iter_unpack("BB", record[384 : 384 + 2 * record[43]]):
            require(kind in self.groups, "the model is beyond `fast`")
            self.groups[kind].append(slice(tap_count, tap_count + count))
            tap_count += count
        self.taps = (
            np.frombuffer(record, np.int8, 3 * tap_count, 512).reshape(-1, 3).astype(int)
        )

    def taps_of(self, kind):
        """The taps of all groups of a kind, which sorting puts side by side."""
        groups = self.groups[kind]
        return slice(groups[0].start, groups[-1].stop) if groups else slice(0, 0)

    def tap_count(self, kind):
        return len(self.taps[self.taps_of(kind)])

    def term_count(self):
        return self.tap_count(Kind.LINEAR) - len(self.groups[Kind.LINEAR])

    def _count_inputs_and_candidates(self):
        inputs = 2 + self.tap_count(Kind.LEVELS) + self.tap_count(Kind.ERRORS)
        inputs += len(self.groups[Kind.MAGNITUDE]) + self.tap_count(Kind.EQUAL) // 2
        if not self.searches:
            return inputs, 0
        entries = len(self.groups[Kind.CONTEXT]) * (2 if len(self.index) else 1)
        candidates = self.tap_count(Kind.CANDIDATES) + entries
        return inputs + 1 + 3 * entries + candidates, candidates


def read_layers(data, offset, inputs, layer_outputs):
    """The weights and biases of each layer, without their padding."""
    layers = []
    for outputs in layer_outputs:
        padded = (outputs + 15) // 16 * 16
        rows = np.frombuffer(data, "<f4", (inputs + 1) * padded, offset).reshape(-1, padded)
        layers.append((rows[:-1, :outputs], rows[-1, :outputs]))
        offset += rows.nbytes
        inputs = outputs
    return layers
