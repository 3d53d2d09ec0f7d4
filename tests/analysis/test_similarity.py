import bz2
import zlib

import numpy as np
import pytest
from frames import camera_frames, text_pages, textures
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import cbic
from cbic_analysis import distance_matrix, group_images, rank_similar
from cbic_analysis.limits import cancellable
from cbic_analysis.similarity.distances import MEASURES
from cbic_analysis.similarity.lzw import Dictionary

TILES, KINDS = textures(5)
EVERY_MEASURE = [
    *((measure, None) for measure in MEASURES),
    *(("ncd", compressor) for compressor in ("zstd", "lzma", "cbic", bz2.compress)),
    ("relative-entropy", "cbic"),
]


def as_bytes(text):
    return np.frombuffer(text, np.uint8)


def between(first, second, *options, **named):
    return distance_matrix([first, second], *options, **named)[0, 1]


def test_lzw_parses_the_textbook_example():
    text = b"TOBEORNOTTOBEORTOBEORNOT"
    dictionary = Dictionary(text)
    assert dictionary.codes(text, in_step=True) == 16
    # TOBE OR NO TT OB EOR TOBE OR NO T
    assert dictionary.codes(text) == 10
    assert dictionary.codes(b"xyz") == 3


@given(st.lists(st.integers(0, 3), min_size=1, max_size=300).map(bytes))
def test_lzw_in_step_with_itself_is_plain_lzw(text):
    phrases, phrase = set(), text[:1]
    for place in range(1, len(text)):
        phrase += text[place : place + 1]
        if phrase not in phrases:
            phrases.add(phrase)
            phrase = phrase[-1:]
    assert Dictionary(text).codes(text, in_step=True) == len(phrases) + 1


def test_the_published_measures_follow_their_formulas():
    # a aa aaa aaaa: four codes and three entries. Neither helps to code the other.
    a, b = as_bytes(b"a" * 10), as_bytes(b"b" * 10)
    assert between(a, b, "prdc") == 1
    assert between(a, b, "relative-complexity") == pytest.approx((10 - 4) / (10 - 4))
    # Alone: aaaa aaaa aa. Twice over, the phrases grow to six bytes, and four codes do.
    assert between(a, a, "prdc") == pytest.approx(3 / 10)
    assert between(a, a, "nprdc") == pytest.approx((4 - 3) / 3)

    def size(*parts):
        return len(zlib.compress(b"".join(part.tobytes() for part in parts)))

    x, y = TILES[0], TILES[-1]
    less, more = sorted([size(x), size(y)])
    assert between(x, y, "ncd") == pytest.approx((size(x, y) - less) / more)
    extra = [
        size(p[:42], q[42:]) - size(p[:42]) - size(q) + size(q[:42])
        for p, q in [(x, y), (y, x)]
    ]
    assert between(x, y, "relative-entropy") == pytest.approx(8 * np.mean(extra) / x[42:].size)


@pytest.mark.parametrize(("measure", "compressor"), EVERY_MEASURE)
def test_each_measure_finds_a_look_alike(measure, compressor):
    images = [*text_pages(2, shape=(64, 96)), *camera_frames(2, shape=(48, 56)), TILES[0]]
    distances = distance_matrix(iter(images), measure, compressor=compressor)
    assert np.array_equal(distances, distances.T)
    assert distances.min() == 0 and not distances.diagonal().any()
    ranking = rank_similar(images[0], images[:0:-1], measure, compressor=compressor)
    assert ranking.order[0] == 3
    assert ranking.distances == pytest.approx(np.sort(distances[0, 1:]), abs=1e-4)


def test_ncd_sees_a_copy_past_the_window_of_zlib():
    frame, other = camera_frames(2, shape=(300, 300))
    assert between(frame, frame, "ncd") < 0.1 < 0.8 < between(frame, other, "ncd")
    with pytest.raises(ValueError, match="zlib looks back"):
        between(frame, frame, "ncd", compressor="zlib")


@pytest.mark.parametrize(
    "stored",
    [
        lambda tile: np.rot90(tile)[::-1],
        lambda tile: np.rot90(tile),
        lambda tile: tile.astype(">u2") * 257,
        lambda tile: tile.astype("i4") << 4,
        lambda tile: tile / np.float32(255),
        lambda tile: np.dstack([tile, np.full(tile.shape[:2], 255, "u1")]),
        lambda tile: np.stack([tile, tile]),
        lambda tile: np.tile(tile, (14, 15, 1)),
        lambda tile: np.where(np.arange(48)[:, None, None] < 4, np.nan, tile),
    ],
)
def test_how_an_image_is_stored_or_turned_hardly_matters(stored):
    for number in range(0, len(TILES), 5):
        ranking = rank_similar(stored(TILES[number]), TILES)
        assert KINDS[ranking.order[0]] == KINDS[number]
        assert ranking.distances[0] < ranking.distances[5] / 2


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(
    st.lists(
        arrays.arrays(
            st.sampled_from(["?", "i1", "u1", ">i2", "u2", "i8", "u8", "f2", "f4", "f8", "c8"]),
            arrays.array_shapes(max_dims=4, max_side=7),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_any_arrays_can_be_compared(images):
    distances = distance_matrix([*images, images[0]])
    assert np.isfinite(distances).all() and distances.min() == 0
    assert distances[0, -1] < 1e-4


@pytest.mark.parametrize("groups", [4, None])
def test_textures_fall_into_their_kinds(groups):
    grouping = group_images(iter(TILES), groups)
    assert grouping.labels.tolist() == KINDS.tolist()
    assert grouping.linkage.shape == (len(TILES) - 1, 4)


def test_groups_of_few_or_equal_images():
    assert group_images(TILES[:1]).labels.tolist() == [0]
    assert group_images([TILES[0]] * 5).labels.tolist() == [0] * 5
    assert sorted(group_images([TILES[0]] * 3, 3).labels) == [0, 1, 2]
    assert (
        group_images([TILES[0]] * 12 + [TILES[9]] * 30).labels.tolist() == [1] * 12 + [0] * 30
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: distance_matrix([]), "no images"),
        (lambda: distance_matrix([TILES[0], np.zeros((0, 4))]), r"image 1: .*\(0, 4\)"),
        (lambda: distance_matrix([["text"]]), "holds numbers"),
        (lambda: distance_matrix(TILES, "nearest"), "not one of codec"),
        (lambda: distance_matrix(TILES, compressor="zlib"), "take a compressor"),
        (lambda: distance_matrix(TILES, "ncd", compressor="rar"), "not one of zlib"),
        (lambda: distance_matrix([as_bytes(b"abc")], "relative-complexity"), "undefined"),
        (lambda: distance_matrix([TILES[0]] * 100_000), "100,000 images would need"),
        (lambda: distance_matrix([np.broadcast_to(0, (10**5, 10**5))], "ncd"), "GiB"),
        (lambda: group_images(TILES, 0), "above 0"),
        (lambda: group_images(iter(TILES), 21), "20 images cannot make 21"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_job_can_be_cancelled():
    cancel = cbic.Cancel()
    cancel.set()
    with cancellable(cancel), pytest.raises(cbic.CancelledError):
        distance_matrix(TILES)
