"""Segments, tile records and their checksums."""

import itertools
import math

import numpy as np

from .bits import Reader, checksum, hash_of, require
from .library import Library
from .planes import coding_order, decode_tile
from .samples import TYPES, SampleType

MAGIC = b"\x89CBI"
BIG_ENDIAN, HAS_REFERENCE, CONTINUES = 1, 2, 4
ROLES = PLANES, ROWS, COLUMNS = range(3)


def decode(data, libraries, reference=None):
    """The array in `data`. `libraries` holds the bytes of library files."""
    reader = Reader(data)
    segments = []
    chain = 0
    while not segments or segments[-1].flags & CONTINUES:
        segment = Segment(reader)
        require(segment.first_row == sum(s.shape[0] for s in segments), "a segment is missing")
        segment.read_tiles(reader, Library.find(libraries, segment.library_id), reference)
        for link in segment.links:
            chain = hash_of(link.to_bytes(8, "little"), chain)
        require(reader.integer(4) == checksum(chain, 4), "the trailer is wrong")
        segments.append(segment)
    require(reader.at_end(), "something follows the last segment")

    arrays = [segment.array() for segment in segments]
    array = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    return array.astype(array.dtype.newbyteorder(">")) if segment.flags & BIG_ENDIAN else array


class Segment:
    def __init__(self, reader):
        start = reader.position
        require(reader.take(4) == MAGIC, "not a stream")
        version, self.flags, type_number, effort = reader.take(4)
        require(version == 1, "the stream is newer")
        self.library_id = reader.take(8)
        self.first_row = reader.varint()
        axes = [divmod(reader.varint(), 4) for _ in range(reader.integer(1))]
        self.tile_size = [reader.varint() for _ in ROLES]
        self.header_hash = hash_of(reader.bytes_since(start), 0)
        require(reader.integer(4) == checksum(self.header_hash, 4), "the header check is wrong")
        known_roles = all(role in ROLES for _, role in axes)
        require(
            self.flags < 8 and type_number < len(TYPES) and known_roles, "the stream is newer"
        )
        require(effort == 0, "the effort is not `fast`")

        self.links = [self.header_hash]
        self.type = SampleType(type_number)
        self.shape = [extent for extent, _ in axes]
        axes.append((self.type.parts, PLANES))
        self.extents = [extent for extent, _ in axes]
        self.axes_by_role = np.argsort([role for _, role in axes], kind="stable")
        box = [math.prod(extent for extent, role in axes if role == side) for side in ROLES]
        self.keys = np.zeros(box, self.type.key_dtype)

    def array(self):
        keys = self.keys.reshape([self.extents[axis] for axis in self.axes_by_role])
        return self.type.samples_of(keys.transpose(np.argsort(self.axes_by_role))).reshape(
            self.shape
        )

    def read_tiles(self, reader, library, reference):
        reference_keys = self._box_of(reference) if self.flags & HAS_REFERENCE else None
        for number, tile in enumerate(self._tiles()):
            before = None if reference_keys is None else reference_keys[tile]
            self._read_tile(reader, library, number, self.keys[tile], before)

    def _box_of(self, reference):
        require(reference is not None, "the stream needs a reference")
        keys = self.type.keys_of(reference).reshape(self.extents)
        return keys.transpose(self.axes_by_role).reshape(self.keys.shape)

    def _tiles(self):
        sides = [
            [slice(start, start + step) for start in range(0, extent, step)]
            for extent, step in zip(self.keys.shape, self.tile_size, strict=True)
        ]
        return itertools.product(*sides)

    def _read_tile(self, reader, library, number, keys, reference_keys):
        start = reader.position
        require(reader.varint() == number, "a tile is missing")
        size = reader.varint()
        tile_checksum = reader.integer(4)
        reference_checksum = 0 if reference_keys is None else reader.integer(4)
        record_hash = hash_of(reader.bytes_since(start), self.header_hash)
        require(reader.integer(2) == checksum(record_hash, 2), "a record check is wrong")
        if reference_keys is not None:
            reference_hash = hash_planes(reference_keys, number)
            require(reference_checksum == checksum(reference_hash, 4), "the reference is wrong")

        payload = reader.take(size)
        decode_tile(Reader(payload), library, self.type, keys, reference_keys)
        tile_hash = hash_of(payload, hash_planes(keys, number))
        require(tile_checksum == checksum(tile_hash, 4), "a tile's checksum is wrong")
        self.links.append(tile_checksum + (reference_checksum << 32))


def hash_planes(keys, seed):
    for number in coding_order(len(keys)):
        seed = hash_of(keys[number].tobytes(), seed)
    return seed
