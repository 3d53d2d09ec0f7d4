"""Reading bits, numbers and bytes, and the hash that checks them."""

import numpy as np
import xxhash


class FormatError(ValueError):
    """The data breaks a rule of the pages, or needs more than `fast` uses."""


def require(condition, complaint):
    if not condition:
        raise FormatError(complaint)


def hash_of(data, seed):
    return xxhash.xxh64_intdigest(data, seed)


def checksum(full_hash, size):
    return full_hash % 256**size


class Reader:
    def __init__(self, data):
        self.data = data
        self.bit_position = 0

    @property
    def position(self):
        """The next whole byte."""
        return (self.bit_position + 7) // 8

    def at_end(self):
        return self.position == len(self.data)

    def bytes_since(self, position):
        return self.data[position : self.position]

    def take(self, size):
        """Whole bytes, which always start on a byte."""
        start = self.position
        require(start + size <= len(self.data), "the data ends early")
        self.bit_position = 8 * (start + size)
        return self.bytes_since(start)

    def integer(self, size):
        return int.from_bytes(self.take(size), "little")

    def integers(self, count, size):
        return np.frombuffer(self.take(count * size), f"<u{size}")

    def varint(self):
        value = shift = 0
        while (byte := self.integer(1)) >= 128:
            value |= (byte - 128) << shift
            shift += 7
        return value | byte << shift

    def bits(self, count):
        start, skipped = divmod(self.bit_position, 8)
        self.bit_position += count
        require(self.position <= len(self.data), "the data ends early")
        return (int.from_bytes(self.bytes_since(start), "little") >> skipped) % (1 << count)

    def number(self):
        zeros = 0
        while not self.bits(1):
            zeros += 1
        length = self._below_leading_one(zeros) - 1
        return self._below_leading_one(length - 1) if length else 0

    def signed_number(self):
        half, negative = divmod(self.number(), 2)
        return -half - 1 if negative else half

    def _below_leading_one(self, count):
        return self.bits(count) | 1 << count
