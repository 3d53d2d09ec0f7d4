import numpy as np
import pytest
import xxhash
from frames import assert_identical, camera_frames, text_pages

import cbic


def subjects():
    frame = camera_frames(1, shape=(60, 80))[0]
    page = text_pages(1, shape=(60, 80))[0]
    return [frame, np.stack([page, page, page // 2], -1), np.sqrt(frame, dtype="f4")]


@pytest.mark.parametrize("effort", cbic.EFFORTS)
@pytest.mark.parametrize("array", subjects(), ids=["camera", "text", "float"])
def test_a_flipped_bit_is_always_an_error(array, effort, random):
    array = array[:16, :40] if effort == "thesis" else array
    data = cbic.encode(array, effort=effort)
    for place in [*range(min(len(data), 120)), *random.integers(len(data), size=80)]:
        damaged = bytearray(data)
        damaged[place] ^= 1 << random.integers(8)
        with pytest.raises((cbic.StreamError, cbic.VersionError)):
            cbic.decode(damaged)


def harmed(data, other, random):
    start, end = sorted(random.integers(len(data) + 1, size=2))
    match random.integers(6):
        case 0:
            flips = np.zeros(len(data), np.uint8)
            flips[random.integers(len(data), size=3)] = 1 << random.integers(8, size=3)
            return (np.frombuffer(data, np.uint8) ^ flips).tobytes()
        case 1:
            return data[:end]
        case 2:
            return data[:start] + data[end:]
        case 3:
            return data[:end] + data[start:]
        case 4:
            return data[:start] + other[start:]
        case _:
            return data[:start] + other[start:end] + data[end:]


def test_ten_thousand_damaged_streams_never_yield_wrong_pixels(random):
    def in_rows(array):
        encoder = cbic.RowEncoder(block_rows=7)
        return encoder.push(array) + encoder.finish()

    # Noise makes streams of one length, whose splices keep their framing.
    noise = random.integers(256, size=(9, 64, 64), dtype="u1")
    pairs = [
        [(encode(each), each) for each in (array, array[::-1])]
        for array in [*(array[:20, :40] for array in subjects()), noise]
        for encode in (cbic.encode, in_rows)
    ]
    refused = 0
    for trial in range(10_000):
        (data, array), (other, _) = pair = pairs[trial % len(pairs)]
        damaged = harmed(data, other, random)
        try:
            restored = cbic.decode(damaged)
        except (cbic.StreamError, cbic.VersionError):
            refused += 1
        else:
            assert_identical(restored, dict(pair)[damaged])
        if trial % 9 == 0 and damaged[:40] == data[:40] and len(damaged) != len(data):
            restored, lost = cbic.salvage(damaged)
            wrong = (restored != array[: len(restored)]) & (
                restored != array[::-1][: len(restored)]
            )
            for box in lost:
                wrong[box] = False
            assert not wrong.any()
    assert refused > 9500


def test_every_cut_is_named():
    data = cbic.encode(subjects()[1])
    for size in range(1, len(data)):
        with pytest.raises(cbic.DamagedStreamError, match="cut short"):
            cbic.info(data[:size])


@pytest.mark.parametrize("data", [b"", b"\x89PNG\r\n\x1a\n", bytes(100)])
def test_other_data_is_not_a_stream(data):
    with pytest.raises(cbic.NotAStreamError):
        cbic.decode(data)


def test_bytes_after_the_end_are_refused():
    with pytest.raises(cbic.DamagedStreamError):
        cbic.decode(cbic.encode([1, 2]) + b"\0")


def test_tiles_of_another_stream_are_refused(random):
    first, second = (
        cbic.encode(random.integers(256, size=(512, 1024), dtype="u1")) for _ in "ab"
    )
    assert len(first) == len(second)
    for cut in range(len(first) // 2 - 30, len(first) // 2 + 30):
        with pytest.raises(cbic.DamagedStreamError):
            cbic.decode(first[:cut] + second[cut:])


def sealed(header):
    return header + xxhash.xxh64_intdigest(header).to_bytes(8, "little")[:4]


def test_a_header_alone_cannot_ask_for_memory():
    start = cbic.encode(np.zeros((1, 1), "u1"))[:17]
    rows, columns = b"\x81\x80\x80\x04", b"\x82\x80\x80\x04"  # 2**21 each
    header = sealed(start + b"\2" + rows + columns + b"\1\x80\4\x80\4")
    with pytest.raises(cbic.DamagedStreamError, match="cut short"):
        cbic.decode(header)


@pytest.mark.parametrize(
    ("place", "name"), [*enumerate(["version", "flags", "type", "effort"], 4)]
)
def test_features_of_later_releases_are_refused_by_name(place, name):
    data = cbic.encode(np.uint8(1))
    header = bytearray(data[:21])
    assert sealed(header) == data[:25]
    header[place] |= 0x40
    with pytest.raises(cbic.VersionError, match=f"{name} {header[place]}"):
        cbic.decode(sealed(header) + data[25:])


@pytest.mark.parametrize("harm", ["flip", "zero", "cut", "drop"])
def test_salvage_keeps_every_sound_tile(harm):
    array = camera_frames(1, shape=(1024, 1536))[0].astype("i2")
    data = bytearray(cbic.encode(array))
    third = len(data) // 3
    if harm == "flip":
        data[third + 30_000] ^= 4
    elif harm == "zero":
        data[third - 30_000 : third + 30_000] = bytes(60_000)
    else:
        del data[third + 30_000 : None if harm == "cut" else third + 31_000]

    restored, lost = cbic.salvage(data)
    assert len(lost) == {"flip": 1, "zero": 2, "cut": 4, "drop": 1}[harm]
    for box in lost:
        array[box] = 0
    assert_identical(restored, array)
