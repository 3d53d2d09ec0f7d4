import numpy as np
import pytest
from frames import camera_frames, text_pages

import cbic

FRAME = camera_frames(1, shape=(50, 70))[0] // 16
IMAGES = {
    "camera": FRAME,
    "signed bands": np.stack([FRAME, FRAME // 2, FRAME[::-1]], -1).astype(">i2") - 100,
    "text": text_pages(1, shape=(60, 80))[0],
    "thin": FRAME.reshape(2, -1),
    "float": (FRAME / 3 - 20).astype("f4"),
}


@pytest.mark.parametrize("effort", cbic.EFFORTS)
@pytest.mark.parametrize("name", IMAGES)
def test_costs_add_up_to_the_stream(name, effort):
    image = IMAGES[name]
    framing = (
        len(cbic.encode(image, effort=effort))
        - cbic.explain(image, effort=effort).bits.sum() / 8
    )
    assert 30 < framing < 50


@pytest.mark.parametrize("effort", cbic.EFFORTS)
@pytest.mark.parametrize("name", ["camera", "signed bands", "thin", "float"])
def test_a_distribution_agrees_with_the_maps(name, effort):
    image = IMAGES[name]
    sample = (1, 40, 0)[: image.ndim]
    found = cbic.explain(image, effort=effort, sample=sample)
    assert found.probabilities.sum() == pytest.approx(1, abs=0.02)
    (actual,) = found.probabilities[found.values == image[sample]]
    assert -np.log2(actual) == pytest.approx(found.bits[sample] - found.bits.min(), abs=1.5)
    (modal,) = found.probabilities[found.values == found.most_probable[sample]]
    assert modal == pytest.approx(found.probabilities.max(), rel=0.05)


def test_with_a_reference_the_cost_map_is_a_change_map(random):
    before = camera_frames(1)[0]
    after = before.copy()
    after[60:80, 100:130] += random.integers(1, 99, (20, 30), "u2")
    bits = cbic.explain(after, reference=before).bits
    assert bits[58:82, 98:132].sum() > 0.8 * bits.sum()
