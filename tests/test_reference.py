import numpy as np
import pytest
from frames import assert_identical, camera_frames, text_pages

import cbic

FRAME, UNRELATED = camera_frames(2, shape=(400, 500))
KINDS = {
    "gray": lambda frame: frame,
    "float": lambda frame: (frame + np.random.default_rng(0).random(frame.shape)).astype("f4"),
    "bands": lambda frame: np.stack([frame, frame // 2, frame // 3 + frame[::-1] % 5], -1),
}


@pytest.fixture(params=["builtin", "camera"])
def library(request, camera_library):
    return camera_library if request.param == "camera" else None


@pytest.mark.parametrize("kind", KINDS)
def test_a_near_repeat_costs_nearly_nothing(kind, library):
    reference = KINDS[kind](FRAME)
    frame = reference.copy()
    frame[100:120, 200:220] += 9
    data = cbic.encode(frame, library, reference=reference)
    assert len(data) < 0.02 * len(cbic.encode(frame, library))
    assert_identical(cbic.decode(data, library, reference), frame)
    assert len(cbic.encode(reference, library, reference=reference)) < 64


@pytest.mark.parametrize("kind", ["gray", "bands"])
def test_a_useless_reference_costs_nearly_nothing(kind, library):
    frame, reference = KINDS[kind](FRAME), KINDS[kind](UNRELATED)
    assert len(cbic.encode(frame, library, reference=reference)) < 1.002 * len(
        cbic.encode(frame, library)
    )


def test_a_sparse_page_that_nearly_repeats_costs_little(library):
    before = np.full((700, 700), 255, "u1")
    before[:60, :160] = text_pages(1)[0][:60, :160]
    after = before.copy()
    after[400:404, 300:304] = 0
    assert len(cbic.encode(after, library, reference=before)) < 0.2 * len(
        cbic.encode(after, library)
    )


def test_a_noisy_repeat_gains(library, random):
    frame = FRAME + random.integers(4, size=FRAME.shape, dtype="u2")
    assert len(cbic.encode(frame, library, reference=FRAME)) < 0.5 * len(
        cbic.encode(frame, library)
    )


def test_slices_use_the_slice_before():
    assert len(cbic.encode(np.stack([FRAME] * 4))) < 1.02 * len(cbic.encode(FRAME))


def test_the_wrong_reference_is_named():
    data = cbic.encode(FRAME + 1, reference=FRAME)
    nearly = FRAME.copy()
    nearly[-1, -1] += 1
    for wrong in (None, nearly, FRAME[1:], FRAME.astype("i4")):
        with pytest.raises(cbic.WrongReferenceError, match="reference"):
            cbic.decode(data, reference=wrong)
    region = cbic.decode(data, reference=FRAME.astype(">u2"), region=np.s_[5:9])
    assert_identical(region, FRAME[5:9] + 1)
