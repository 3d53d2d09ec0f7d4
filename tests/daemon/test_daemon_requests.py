import subprocess
import sys

import numpy as np
import pytest
from frames import assert_identical, camera_frames

import cbic
from cbic._native import ffi
from cbic_protocol import Code, Error

FRAME = camera_frames(1)[0]


@pytest.mark.parametrize("effort", cbic.EFFORTS)
def test_streams_match_those_made_in_process(client, effort):
    image = FRAME[:24, :24]
    data = client.encode(image, effort=effort)
    assert data == cbic.encode(image, effort=effort)
    assert_identical(client.decode(data), image)


def test_a_library_is_chosen_by_name_or_id(client, camera_library):
    data = client.encode(FRAME, library="camera")
    assert data == cbic.encode(FRAME, camera_library)
    assert data == client.encode(FRAME, library=camera_library.id)
    assert_identical(client.decode(data), FRAME)
    assert vars(client.info(data)).items() <= vars(cbic.info(data)).items()
    listed = {entry["name"]: (entry["id"], entry["size"]) for entry in client.libraries()}
    assert listed == {
        library.name: (library.id, library.size)
        for library in (cbic.Library.builtin(), camera_library)
    }


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<i4", ">i8", "f2", ">f4", "f8", "c16"])
@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (33, 20), (5, 6, 3)])
def test_any_array_comes_back_exactly(client, random, dtype, shape):
    most = 2 if dtype == "?" else 256
    noise = random.integers(most, size=(*shape, np.dtype(dtype).itemsize), dtype=np.uint8)
    image = noise.view(dtype).reshape(shape)
    for view in (image, image.T, np.flip(image) if shape else image):
        restored = client.decode(client.encode(view))
        assert_identical(restored, view)
        assert restored.flags.writeable and restored.flags.aligned


def test_axes_reach_the_codec(client):
    stack = np.stack(camera_frames(3), axis=-1)
    data = client.encode(stack, axes="ZYX")
    assert data == cbic.encode(stack, axes="ZYX") != cbic.encode(stack)


@pytest.mark.parametrize(
    "region", [np.s_[10:50, 20:], np.s_[..., ::-3], np.s_[np.int64(5)], np.s_[3, -1], np.s_[:0]]
)
def test_regions(client, region):
    assert_identical(client.decode(cbic.encode(FRAME), region=region), FRAME[region])


@pytest.mark.parametrize(
    ("call", "code", "cause"),
    [
        (lambda c: c.encode(np.array([None])), Code.ARGUMENT, "dtype"),
        (lambda c: c.encode(np.ma.masked_equal(FRAME, 0)), Code.ARGUMENT, "mask"),
        (lambda c: c.encode(FRAME, effort="best"), Code.ARGUMENT, "effort is 'best'"),
        (lambda c: c.encode(FRAME, axes="Y"), Code.AXES, "axes"),
        (lambda c: c.encode(FRAME, "absent"), Code.MISSING_LIBRARY, "it has builtin, camera"),
        (lambda c: c.encode(FRAME, "../libraries/camera"), Code.ARGUMENT, "is a path"),
        (lambda c: c.encode(FRAME, "a" * 70000), Code.OVERSIZED, "the header"),
        (lambda c: c.encode(np.broadcast_to(0, (1 << 28,))), Code.OVERSIZED, "the limit"),
        (lambda c: c.decode(b"not a stream at all"), Code.NOT_STREAM, "not a cbic stream"),
        (lambda c: c.decode(cbic.encode(FRAME)[:-9]), Code.TRUNCATED, "cut"),
        (lambda c: c.decode(cbic.encode(FRAME), region=(1, 2, 3)), Code.ARGUMENT, "region"),
        (lambda c: c.decode(cbic.encode(FRAME), region=0.5), Code.ARGUMENT, "region"),
        (lambda c: c.cluster(np.eye(3), method="absent"), Code.UNKNOWN_METHOD, "'absent'"),
    ],
)
def test_a_bad_call_names_its_cause(client, call, code, cause):
    with pytest.raises(Error, match=cause) as raised:
        call(client)
    assert raised.value.code == code
    assert_identical(client.decode(client.encode(FRAME)), FRAME)


def test_a_small_stream_cannot_ask_for_a_large_result(client):
    data = cbic.encode(np.zeros((2100, 2048), np.uint64))
    with pytest.raises(Error, match="the decoded image has 34,406,400 bytes"):
        client.decode(data)
    assert client.decode(data, region=np.s_[:2]).shape == (2, 2048)


def test_codes_below_100_are_those_of_the_c_header():
    statuses = ffi.typeof("cbic_status").elements
    for code in Code:
        assert statuses.get(code) == (f"CBIC_ERR_{code.name}" if code < 100 else None)


def test_the_client_needs_no_codec():
    script = "import sys, cbic_protocol; print('cbic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
