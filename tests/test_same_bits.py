import ctypes
import subprocess

import numpy as np
import pytest
from frames import assert_identical, camera_frames, text_pages

import cbic

FRAME, PAGE = camera_frames(1, shape=(70, 90))[0], text_pages(1, shape=(70, 90))[0]
IMAGES = {
    "camera": FRAME,
    "text": PAGE,
    "colour": np.stack([FRAME // 16, FRAME // 64 * 3, FRAME // 40], -1).astype("u1")[:40],
    "screen": np.stack([PAGE, PAGE, PAGE // 2], -1),
    "float": np.where(PAGE > 30, np.sqrt(FRAME) - 30, np.nan),
    "thin": FRAME.reshape(2, -1),
}


@pytest.mark.parametrize("effort", cbic.EFFORTS)
@pytest.mark.parametrize("name", IMAGES)
def test_every_instruction_set_gives_the_same_stream(name, effort, monkeypatch):
    image = IMAGES[name][:24, :300] if effort == "thesis" else IMAGES[name]
    expected = cbic.encode(image, effort=effort)
    assert len(cbic.available_kernels()) > 1
    for kernels in cbic.available_kernels():
        monkeypatch.setenv("CBIC_KERNELS", kernels)
        assert cbic.encode(image, effort=effort) == expected, kernels
        assert_identical(cbic.decode(expected), image)


@pytest.mark.parametrize("effort", ["fast", "high", "max"])
def test_library_search_and_references_agree_too(effort, text_library, monkeypatch):
    streams = set()
    for kernels in cbic.available_kernels():
        monkeypatch.setenv("CBIC_KERNELS", kernels)
        searched = cbic.encode(PAGE, text_library, effort)
        streams.add(searched + cbic.encode(FRAME, effort=effort, reference=FRAME | 3))
    assert len(streams) == 1


@pytest.mark.parametrize("effort", ["fast", "high"])
def test_every_thread_count_gives_the_same_stream(effort):
    image = camera_frames(1, shape=(790, 1300))[0]
    (data,) = {cbic.encode(image, effort=effort, threads=n) for n in (1, 2, 5, None)}
    assert cbic.info(data).tiles == 6
    assert_identical(cbic.decode(data, threads=3), image)


HOSTILE_ARITHMETIC = """
#include <fenv.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#define FLUSH_TO_ZERO _mm_setcsr(_mm_getcsr() | 0x8040)
#else
#define FLUSH_TO_ZERO __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24)
#endif
void spoil(void) { fesetround(FE_UPWARD); FLUSH_TO_ZERO; }
int is_spoilt(void) { return fegetround() == FE_UPWARD; }
void mend(void) { fesetenv(FE_DFL_ENV); }
"""


@pytest.mark.parametrize("effort", cbic.EFFORTS)
def test_another_librarys_arithmetic_changes_nothing(effort, tool, tmp_path):
    path = tmp_path / "hostile.so"
    command = [tool("cc"), "-shared", "-fPIC", "-xc", "-", "-lm", "-o", path]
    subprocess.run(command, input=HOSTILE_ARITHMETIC, text=True, check=True)
    hostile = ctypes.CDLL(path)
    expected = cbic.encode(FRAME, effort=effort)
    hostile.spoil()
    try:
        data, restored = cbic.encode(FRAME, effort=effort), cbic.decode(expected)
        assert hostile.is_spoilt()
    finally:
        hostile.mend()
    assert data == expected
    assert_identical(restored, FRAME)
