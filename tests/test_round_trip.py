import numpy as np
import pytest
from frames import assert_identical, camera_frames, landscape, text_pages
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import cbic

DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
HEADER_ROOM = 64

dtypes = st.builds(
    lambda order, name: np.dtype(order + name), st.sampled_from("<>"), st.sampled_from(DTYPES)
)
shapes = (
    hnp.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=9)
    | hnp.array_shapes(min_dims=1, max_dims=2, min_side=20, max_side=130)
    | st.tuples(st.integers(30, 90), st.integers(60, 90), st.integers(1, 5))
)


def random_bits(shape, dtype, random):
    count = int(np.prod(shape)) * dtype.itemsize
    return np.frombuffer(random.bytes(count), dtype).reshape(shape).copy()


def picture(shape, dtype, random):
    """Smooth, noisy or stepped, with a few samples of arbitrary bits."""
    values = landscape(shape, random) + random.normal(0, random.choice([0, 1e-3, 0.05]), shape)
    if dtype.kind in "iu":
        bits = random.integers(1, min(8 * dtype.itemsize, 50))
        values = np.clip(values, 0, 0.99) * 2.0**bits - (
            2.0 ** (bits - 1) if dtype.kind == "i" else 0
        )
        values = values // (step := random.choice([1, 1, 7])) * step if bits > 4 else values
        values = np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max)
    elif dtype.kind == "b":
        values = values > 0.5
    else:
        values = (values - random.choice([0, 0.5])) * (1 + 2j if dtype.kind == "c" else 1)
    array = np.array(values, dtype)
    strays = random.random(shape) < random.choice([0, 0.002, 0.2])
    np.copyto(array, random_bits(shape, dtype, random), where=strays)
    return array


def affordable(shape, effort):
    return tuple(min(n, 26) for n in shape[:3]) if effort == "thesis" else shape


def check(array, library=None, **options):
    data = cbic.encode(array, library, **options)
    assert_identical(cbic.decode(data, library, options.get("reference")), array)
    return data


@pytest.mark.parametrize("effort", cbic.EFFORTS)
@settings(max_examples=200)
@given(shapes, dtypes, st.integers(0, 2**32))
def test_any_array_comes_back(effort, shape, dtype, seed):
    shape = affordable(shape, effort)
    array = picture(shape, dtype, np.random.default_rng(seed))
    facts = cbic.info(check(array, effort=effort))
    assert (facts.shape, facts.dtype, facts.effort) == (shape, dtype, effort)


@given(shapes, dtypes, st.integers(0, 2**32))
def test_any_array_works_with_any_library(camera_library, text_library, shape, dtype, seed):
    array = picture(shape, dtype, np.random.default_rng(seed))
    for library in (camera_library, text_library):
        for effort in library.efforts:
            check(array, library, effort=effort)


@given(
    shapes,
    dtypes,
    st.integers(0, 2**32),
    st.sampled_from([0, 0.01, 0.5, 1]),
    st.sampled_from(cbic.EFFORTS),
)
def test_any_reference_is_exact(shape, dtype, seed, changed, effort):
    random, shape = np.random.default_rng(seed), affordable(shape, effort)
    reference = picture(shape, dtype, random)
    array = reference.copy()
    np.copyto(array, picture(shape, dtype, random), where=random.random(shape) < changed)
    check(array, reference=reference, effort=effort)


@given(st.data(), dtypes)
def test_strides_and_axes_do_not_matter(data, dtype):
    base = picture((6, 70, 90), dtype, np.random.default_rng(0))
    steps = data.draw(st.tuples(*[st.sampled_from([1, -1, 2, -3])] * 3))
    view = base[tuple(slice(None, None, s) for s in steps)].transpose(
        data.draw(st.permutations(range(3)))
    )
    axes = data.draw(st.sampled_from([None, "YXC", "ZYX", "CYX", "XYZ", "TZC", "YCX", "zyx"]))
    assert check(view, axes=axes) == cbic.encode(np.ascontiguousarray(view), axes=axes)


def test_unaligned_and_broadcast_arrays():
    frame = camera_frames(1)[0].astype("u4")
    unaligned = np.frombuffer(b"\0" + frame.tobytes(), "u4", offset=1).reshape(frame.shape)
    assert check(unaligned) == cbic.encode(frame)
    check(np.broadcast_to(frame[0], (50, 200)))


@pytest.mark.parametrize(
    "shape",
    [
        (1, 700_000),
        (700_000, 1),
        (3, 90_001),
        (40_000, 3),
        (30, 40, 200),
        (3000, 9, 9),
        (1100, 1300),
        (2,) * 16,
    ],
)
def test_awkward_shapes_still_compress(shape, random):
    array = (landscape(shape, random) * 900 + random.normal(0, 2, shape) + 50).astype("u2")
    assert len(check(array)) < array.nbytes * 0.55


@pytest.mark.parametrize("name", DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (40, 40), (300, 300), (70, 70, 40)])
def test_noise_barely_grows(name, shape, random):
    noise = random_bits(shape, np.dtype(name), random)
    assert len(check(noise)) <= noise.nbytes * 1.01 + HEADER_ROOM


@pytest.mark.parametrize("name", DTYPES)
def test_a_constant_frame_is_a_header(name):
    assert len(check(np.ones((500, 500), name))) < HEADER_ROOM + 16


def test_unused_levels_cost_little():
    frame = camera_frames(1)[0] // 8
    plain = len(check(frame))
    for stretched in (frame * 37, frame.astype("u8") << 40, frame.astype("f4") / 3):
        assert len(check(stretched)) < plain * 1.08


def test_repeated_glyphs_are_found_in_the_image():
    glyphs = text_pages(1)[0][:26, :64]
    page = np.tile(glyphs, (16, 8))
    assert len(check(page)) < 128 * np.count_nonzero(glyphs != 255) / 8


@given(st.data())
def test_a_region_is_what_indexing_gives(tiled, data):
    array, stream = tiled
    region = data.draw(hnp.basic_indices(array.shape, allow_newaxis=False))
    assert_identical(cbic.decode(stream, region=region), np.array(array[region]))


@pytest.fixture(scope="module")
def tiled():
    array = (landscape((900, 1000, 2), np.random.default_rng(0)) * 200).astype("u1")
    return array, cbic.encode(array)


def test_a_region_reads_only_its_tiles(tiled):
    array, stream = tiled
    assert cbic.info(stream).tiles == 4
    damaged = bytearray(stream)
    damaged[-100] ^= 1
    assert_identical(cbic.decode(damaged, region=np.s_[:400, :]), array[:400])
    with pytest.raises(cbic.DamagedStreamError):
        cbic.decode(damaged, region=np.s_[-1:, -1:])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cbic.encode(np.array(["a"])), "dtype"),
        (lambda: cbic.encode(np.array([object()])), "dtype"),
        (lambda: cbic.encode(np.ma.masked_equal([1, 2], 1)), "mask"),
        (lambda: cbic.encode([[1]], axes="Y"), "axes"),
        (lambda: cbic.encode([[1]], axes="XX"), "axes"),
        (lambda: cbic.encode([[1]], effort="best"), "effort"),
        (lambda: cbic.encode([[1]], threads=0), "threads"),
        (lambda: cbic.encode([[1]], reference=[1]), "reference"),
        (lambda: cbic.encode(np.broadcast_to(1, (2**25, 2**25))), "limit"),
        (lambda: cbic.decode(cbic.encode([1]), region=(0, 0)), "region"),
        (lambda: cbic.decode(cbic.encode([1]), region=5), "region"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(cbic.ArgumentError, match=cause):
        call()
