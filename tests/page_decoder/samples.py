"""Types of sample, and their keys."""

import numpy as np

TYPES = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


class SampleType:
    def __init__(self, number):
        self.dtype = np.dtype("<" + TYPES[number])
        self.parts = 2 if self.dtype.kind == "c" else 1
        self.key_size = self.dtype.itemsize // self.parts
        self.key_dtype = np.dtype(f"<u{self.key_size}")
        self.is_float = self.dtype.kind in "fc"
        self.top_bit = 1 << (8 * self.key_size - 1)
        self.key_of_zero = 0 if self.dtype.kind in "bu" else self.top_bit

    def keys_of(self, samples):
        """Flat, in C order."""
        bits = samples.astype(self.dtype).ravel().view(self.key_dtype)
        if self.is_float:
            return np.where(bits & self.top_bit, ~bits, bits ^ self.top_bit)
        return bits ^ self.key_of_zero

    def samples_of(self, keys):
        """Flat, in C order."""
        if self.is_float:
            bits = np.where(keys & self.top_bit, keys ^ self.top_bit, ~keys)
        else:
            bits = keys ^ self.key_of_zero
        return bits.astype(self.key_dtype).ravel().view(self.dtype)
