import threading

import numpy as np
import pytest
from frames import assert_identical, camera_frames
from hypothesis import given
from hypothesis import strategies as st

import cbic

SCAN = camera_frames(1, shape=(300, 120))[0]


def blocks_of(array, rows):
    encoder = cbic.RowEncoder(block_rows=rows)
    return [*filter(None, (encoder.push(row[None]) for row in array)), encoder.finish()]


@given(st.lists(st.integers(0, 300), max_size=6), st.integers(1, 400), st.integers(1, 9000))
def test_rows_cut_anywhere_come_back(cuts, block_rows, chunk):
    encoder = cbic.RowEncoder(block_rows=block_rows)
    data = b"".join(encoder.push(part) for part in np.split(SCAN, sorted(cuts)))
    data += encoder.flush() + encoder.finish()
    assert_identical(cbic.decode(data), SCAN)
    assert_identical(cbic.decode(data, region=np.s_[290:7:-13, 5:]), SCAN[290:7:-13, 5:])

    decoder, chunk = cbic.RowDecoder(), chunk + 50
    blocks = [
        b for at in range(0, len(data), chunk) for b in decoder.push(data[at : at + chunk])
    ]
    decoder.finish()
    assert_identical(np.concatenate(blocks), SCAN)


def test_rows_cost_about_what_a_whole_frame_does():
    scan = camera_frames(1, shape=(1200, 1024))[0]
    assert len(b"".join(blocks_of(scan, None))) < 1.005 * len(cbic.encode(scan))


def test_what_was_written_before_a_crash_is_read():
    parts = blocks_of(SCAN, 100)
    data = parts[0] + parts[1] + parts[2][:-500]
    decoder = cbic.RowDecoder()
    assert_identical(np.concatenate(decoder.push(data)), SCAN[:200])
    for whole in (decoder.finish, lambda: cbic.decode(parts[0] + parts[1])):
        with pytest.raises(cbic.DamagedStreamError, match="cut short"):
            whole()


def test_a_missing_or_foreign_block_is_noticed():
    parts = blocks_of(SCAN, 100)
    for middle in (b"", blocks_of(SCAN + 1, 100)[1]):
        with pytest.raises(cbic.DamagedStreamError):
            cbic.decode(b"".join([parts[0], middle, *parts[2:]]))

    restored, lost = cbic.salvage(b"".join([parts[0], *parts[2:]]))
    assert lost == [np.s_[100:200, 0:120]]
    assert_identical(restored[200:], SCAN[200:])


def test_rows_must_be_alike_and_come_before_the_end():
    encoder = cbic.RowEncoder()
    encoder.push(SCAN[:2])
    with pytest.raises(cbic.ArgumentError, match="the first was"):
        encoder.push(SCAN[:2, :5])
    assert_identical(cbic.decode(encoder.finish()), SCAN[:2])
    with pytest.raises(cbic.ArgumentError, match="finished"):
        encoder.push(SCAN[:2])


def test_a_decoder_keeps_to_its_limit():
    data = b"".join(blocks_of(SCAN, 100))
    decoder = cbic.RowDecoder(max_bytes=SCAN[:150].nbytes)
    assert [len(decoder.push(data)), len(decoder.push())] == [1, 1]
    with pytest.raises(cbic.ArgumentError, match="limit"):
        cbic.RowDecoder(max_bytes=100).push(data)


def test_a_lost_frame_costs_only_those_before_the_next_key():
    frames = camera_frames(7)
    encoder, decoder = cbic.FrameEncoder(key_interval=4), cbic.FrameDecoder()
    streams = [encoder.push(frame) for frame in frames]
    assert [not cbic.info(s).needs_reference for s in streams] == [1, 0, 0, 0, 1, 0, 0]
    assert_identical(decoder.push(streams[0]), frames[0])
    for data in streams[2:4]:
        with pytest.raises(cbic.WrongReferenceError):
            decoder.push(data)
    for data, frame in zip(streams[4:], frames[4:], strict=True):
        assert_identical(decoder.push(data), frame)


def test_a_call_can_be_cancelled():
    endless, cancel = np.broadcast_to(SCAN, (20_000, *SCAN.shape)), cbic.Cancel()
    threading.Timer(0.05, cancel.set).start()
    with pytest.raises(cbic.CancelledError):
        cbic.encode(endless, cancel=cancel)
    with pytest.raises(cbic.CancelledError):
        cbic.decode(cbic.encode(SCAN), cancel=cancel)


def test_any_number_of_empty_rows_is_taken_at_once():
    encoder = cbic.RowEncoder(block_rows=1)
    data = encoder.push(np.zeros((1 << 43, 0), "u1")) + encoder.finish()
    assert cbic.decode(data).shape == (1 << 43, 0)


def test_strided_rows_give_the_same_stream():
    scan = camera_frames(1, shape=(700, 900))[0][::-1, ::2]
    streams = []
    for rows in (scan, scan.copy()):
        encoder = cbic.RowEncoder()
        streams.append(encoder.push(rows) + encoder.finish())
    assert streams[0] == streams[1]


def test_a_frame_decoder_follows_a_change_of_library(camera_library, monkeypatch):
    monkeypatch.setenv("CBIC_LIBRARY_PATH", str(camera_library.path.parent))
    frame, screen = camera_frames(1)[0], cbic.FrameDecoder()
    for library in (None, camera_library, None):
        assert_identical(screen.push(cbic.FrameEncoder(library).push(frame)), frame)
