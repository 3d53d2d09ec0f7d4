import numpy as np
import pytest
from frames import text_pages
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.ndimage import binary_dilation, gaussian_filter

from cbic_analysis import change_map

RANDOM = np.random.default_rng(0)
SCENE = 1000 + 1500 * gaussian_filter(RANDOM.normal(size=(160, 200, 3)), (1.5, 1.5, 0.7))
PLACE = np.zeros(SCENE.shape[:2], bool)
PLACE[60:90, 110:150] = True
LATER = np.where(PLACE[..., None], 1800 - SCENE[::-1] / 2, SCENE)


def noisy(scene, deviation=5):
    return scene + np.random.default_rng(int(scene.sum())).normal(0, deviation, scene.shape)


def assert_finds_only(found, place):
    assert found.changed[place].mean() > 0.9
    assert found.changed[~binary_dilation(place, iterations=6)].mean() < 0.003


def test_a_copy_scores_nothing_and_noise_next_to_nothing():
    assert change_map(SCENE, SCENE).score == 0
    again = change_map(noisy(SCENE), noisy(SCENE + 1, 20))
    assert again.share < 0.001 and again.score < 0.2


def test_unrelated_images_are_not_shifted_and_score_high():
    found = change_map(SCENE[..., 0], SCENE[::-1, ::-1, 2] + 50 * np.sin(np.arange(200) / 9))
    assert found.placement.shift == (0, 0)
    assert found.score > 10 * change_map(noisy(SCENE[..., 0]), noisy(SCENE[..., 0] + 1)).score


@pytest.mark.parametrize(
    "acquired",
    [
        lambda scene: scene,
        lambda scene: (scene / 8).astype(np.uint8),
        lambda scene: 1e-9 * (scene + 600) ** 0.6,
        lambda scene: scene @ [0.3, 0.6, 0.1],
        lambda scene: scene.transpose(2, 0, 1).astype(">i2"),
        lambda scene: scene.reshape(80, 2, 100, 2, 3).mean(axis=(1, 3)),
    ],
)
def test_a_change_is_found_whatever_the_depth_bands_or_size(acquired):
    assert_finds_only(change_map(acquired(noisy(SCENE)), noisy(LATER)), PLACE)


def test_a_change_is_found_either_way_round():
    page = text_pages(1)[0]
    erased = page.copy()
    erased[26:35, 22:28] = 255
    found = change_map(page, erased)
    assert_finds_only(found, page != erased)
    assert np.array_equal(found.bits, change_map(erased, page).bits)


def test_a_speck_on_a_large_blank_is_found_in_any_units():
    blank = np.zeros((900, 900))
    marked = blank.copy()
    marked[400:404, 500:504] = 1e-9
    assert_finds_only(change_map(blank, marked), marked > 0)


def test_two_fifths_of_the_scene_may_change():
    place = np.broadcast_to(np.arange(200) < 80, PLACE.shape)
    after = np.where(place[..., None], SCENE[::-1] + 300, SCENE)
    assert_finds_only(change_map(noisy(SCENE), noisy(after)), place)


def test_a_shift_is_found_and_what_only_one_shows_is_not_compared():
    before, after = noisy(SCENE[9:, :170]), noisy(LATER[:, 20:])
    found = change_map(before, after)
    assert found.placement.shift == (9, -20)
    assert np.isnan(found.bits).sum() == 160 * 180 - 151 * 150
    assert_finds_only(found, PLACE[:, 20:])
    assert change_map(before, after, align=False).placement.shift == (0, 0)


@pytest.mark.parametrize("missing", [np.nan, np.inf, 1e20])
def test_missing_values_are_not_compared(missing):
    before = noisy(SCENE)
    before[:20] = missing
    found = change_map(before, noisy(LATER))
    assert np.isnan(found.bits[:20]).all() and np.isfinite(found.bits[20:]).all()
    assert_finds_only(found, PLACE)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    *[
        arrays.arrays(
            st.sampled_from(["?", "u1", ">i2", "i8", "f4", "f8"]),
            arrays.array_shapes(max_dims=3, max_side=6),
        )
    ]
    * 2
)
def test_any_two_arrays_get_a_score_or_a_cause(before, after):
    try:
        found = change_map(before, after)
    except ValueError as error:
        assert "no finite values" in str(error) or "no area" in str(error)
    else:
        assert 0 <= found.score < np.inf and 0 <= found.share <= 1


def test_bad_input_is_refused_with_its_cause():
    with pytest.raises(ValueError, match="no finite values"):
        change_map(SCENE, SCENE * np.nan)
    with pytest.raises(ValueError, match="no area"):
        change_map([[1, np.nan]], [[np.nan, 1]])
    with pytest.raises(ValueError, match="10,000,000,000 pixels would need"):
        change_map(np.zeros((1, 10**5)), np.zeros((10**5, 1)))
