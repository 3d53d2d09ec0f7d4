"""The LZW dictionary of a text, and what other texts cost with it."""

from cbic_analysis._cffi import ffi, lib
from cbic_analysis.limits import check_memory


class Dictionary:
    def __init__(self, text: bytes) -> None:
        self._slots = 1 << (len(text) * 3 // 2).bit_length()
        check_memory("an LZW dictionary", self._slots * ffi.sizeof("cbic_lzw_entry"))
        self._table = ffi.new("cbic_lzw_entry[]", self._slots)
        lib.cbic_lzw_learn(self._table, self._slots, text, len(text))

    def codes(self, text: bytes, *, in_step: bool = False) -> int:
        """With `in_step`, each position has only the entries learnt by that position."""
        return int(lib.cbic_lzw_count(self._table, self._slots, text, len(text), in_step))
