"""The format pages say enough to decode `fast`. If one of these fails, mend the pages too."""

from pathlib import Path

import numpy as np
import page_decoder
import pytest
from golden_streams import FOLDER, LIBRARIES, SUMS, decoded, facts_of
from page_decoder.arithmetic import fma, fma_chain, real

BUILTIN = Path(__file__).parents[1] / "csrc" / "builtin" / "1.cbl"
LIBRARY_FILES = [path.read_bytes() for path in [BUILTIN, *LIBRARIES]]


def decode(data, reference=None):
    return page_decoder.decode(data, LIBRARY_FILES, reference)


@pytest.mark.parametrize("name", [name for name in SUMS if name.startswith("fast-")])
def test_a_golden_stream_decodes_from_the_pages(name):
    assert facts_of(decoded(name, decode)) == SUMS[name]


def test_a_checksum_covers_every_byte():
    data = (FOLDER / "fast-narrow.cbic").read_bytes()
    for position in range(len(data)):
        damaged = bytearray(data)
        damaged[position] ^= 1
        with pytest.raises(page_decoder.FormatError):
            decode(bytes(damaged))


def test_a_wrong_reference_is_refused():
    with pytest.raises(page_decoder.FormatError, match="the reference is wrong"):
        decode((FOLDER / "fast-unchanged.cbic").read_bytes(), np.zeros((18, 26), np.uint16))


@pytest.mark.parametrize("sign", [1, -1])
def test_fma_rounds_once(sign):
    # The product is 1 - 2^-46. Double precision loses the 2^-46, and makes a tie of the sum.
    a, b, c = real([1 + 2**-23]), real([sign * (1 - 2**-23)]), real([2**24 + 2])
    assert real(a.astype(np.float64) * b + c) != c
    assert fma(a, b, c) == c
    assert fma_chain(c, a[None], b[None]) == c
