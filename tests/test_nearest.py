import numpy as np
import pytest
from frames import assert_identical, camera_frames

import cbic
from cbic._explain import PatchIndex


def frames(count, seed, bits=8):
    return [(f // 16).astype("u1") if bits == 8 else f for f in camera_frames(count, seed)]


def recall(library, queries=30):
    index, plane = PatchIndex(library), frames(1, seed=5)[0]
    patches = index[np.arange(len(index))][:, :-1]
    weights = (index.tiers + 1.0) ** -1.5
    found = []
    for y, x in np.random.default_rng(0).integers(5, 150, (queries, 2)):
        query = index.centred(plane, y, x)
        numbers, distances = index.search(query, 1.5)
        exact = np.abs(patches - query[:-1]) @ weights / weights.sum()
        assert len(set(numbers)) == 200
        np.testing.assert_allclose(distances, exact[numbers], rtol=1e-4)
        found.append(np.mean(distances <= np.partition(exact, 199)[199] * 1.0001))
    return np.mean(found)


@pytest.mark.parametrize("context", ["3x5", "4x7", "5x9"])
def test_within_the_budget_search_is_exhaustive(context, tmp_path):
    library = cbic.build_library(
        frames(1, 1), tmp_path / "a.cbl", "thesis", context=context, patches=5000
    )
    assert library.notes["patches"] == 5000
    assert recall(library) == 1


def test_past_the_budget_most_neighbours_are_found(tmp_path):
    library = cbic.build_library(frames(10, 1), tmp_path / "a.cbl", "thesis")
    assert library.notes["patches"] == 320_000
    assert 0.7 < recall(library) < 1


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("context", ["3x5", "5x9"])
def test_the_thesis_codec_is_close_to_the_mixer(context, bits, tmp_path):
    library = cbic.build_library(
        frames(3, 1, bits), tmp_path / "a.cbl", "thesis", context=context
    )
    image = frames(1, 2, bits)[0][:80, :100]
    data = cbic.encode(image, library, "thesis")
    assert_identical(cbic.decode(data, library), image)
    assert len(data) < 1.06 * len(cbic.encode(image))


def test_a_training_pixel_finds_its_own_patch(tmp_path):
    (plane,) = frames(1, 1)
    library = cbic.build_library([plane], tmp_path / "a.cbl", "thesis")
    found = cbic.nearest_patches(plane, 50, 60, library)
    assert found.distances[0] == 0
    np.testing.assert_array_equal(found.patches[0], found.query)


def test_a_library_without_patches_says_so(camera_library):
    with pytest.raises(cbic.EffortError, match="thesis"):
        cbic.nearest_patches(np.zeros((9, 9)), 4, 4, camera_library)
