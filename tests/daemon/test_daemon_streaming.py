import numpy as np
import pytest
from daemons import wait_until
from frames import assert_identical, camera_frames

import cbic
from cbic_protocol import BusyError, Code, Error

SCAN = camera_frames(1, shape=(700, 90))[0]
FILM = [SCAN[:64] + np.uint16(i) for i in range(7)]


def pieces(whole, size):
    return [whole[i : i + size] for i in range(0, len(whole), size)]


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
@pytest.mark.parametrize("rows_at_once", [1, 37, 300])
def test_rows_go_out_and_come_back_piece_by_piece(client, dtype, rows_at_once):
    scan = SCAN.astype(dtype)
    encoder = client.row_encoder("camera", block_rows=100)
    parts = [encoder.push(rows) for rows in pieces(scan, rows_at_once)]
    assert any(parts[:-1])
    data = b"".join(parts) + encoder.finish()
    assert_identical(client.decode(data), scan)

    decoder = client.row_decoder()
    blocks = [rows for part in pieces(data, 80 * rows_at_once) for rows in decoder.push(part)]
    decoder.finish()
    assert len(blocks) > 1
    assert {block.dtype for block in blocks} == {scan.dtype}
    assert_identical(np.concatenate(blocks, dtype=dtype), scan)
    assert client.status()["streams"] == {"open": 0, "bytes": 0}


def test_a_crash_of_the_daemon_loses_no_row(start_daemon):
    daemon = start_daemon()
    with daemon.client() as client:
        encoder = client.row_encoder(block_rows=100)
        buffer, written = np.empty_like(SCAN[:70]), b""
        for buffer[:] in pieces(SCAN[:490], 70):
            written += encoder.push(buffer)
        daemon.restart()
        with pytest.raises(Error, match="not open") as raised:
            encoder.push(SCAN[490:])
        assert raised.value.code == Code.UNKNOWN_CHANNEL

        decoder = client.row_decoder()
        blocks = decoder.push(written)
        with pytest.raises(Error, match="cut"):
            decoder.finish()
        assert_identical(np.concatenate(blocks + encoder.unwritten()), SCAN[:490])
        assert sum(map(len, blocks)) == 400


def test_flush_and_a_refused_push_leave_the_stream_usable(client):
    encoder = client.row_encoder()
    data = encoder.push(SCAN[:5]) + encoder.flush()
    assert data and not encoder.unwritten()
    with pytest.raises(Error, match="but the first was"):
        encoder.push(SCAN[:5, :7])
    data += encoder.push(SCAN[5:]) + encoder.finish()
    assert_identical(cbic.decode(data), SCAN)


def test_a_lost_frame_costs_only_those_before_the_next_key(client):
    with client.frame_encoder(key_interval=3) as encoder:
        streams = [encoder.push(frame) for frame in FILM]
    assert [client.info(s).needs_reference for s in streams] == [i % 3 > 0 for i in range(7)]
    assert_identical(client.decode(streams[1], reference=FILM[0]), FILM[1])
    assert streams[1] == client.encode(FILM[1], reference=FILM[0])
    with client.frame_decoder() as decoder:
        assert_identical(decoder.push(streams[0]), FILM[0])
        with pytest.raises(Error) as raised:
            decoder.push(streams[2])
        assert raised.value.code == Code.WRONG_REFERENCE
        for data, frame in zip(streams[3:], FILM[3:], strict=True):
            assert_identical(decoder.push(data), frame)


def test_a_camera_carries_on_with_a_key_frame_after_a_restart(start_daemon):
    daemon = start_daemon()
    with daemon.client() as client:
        encoder = client.frame_encoder()
        streams = [encoder.push(frame) for frame in FILM[:2]]
        daemon.restart()
        streams += [encoder.push(frame) for frame in FILM[2:4]]
    assert [cbic.info(data).needs_reference for data in streams] == [False, True] * 2
    assert_identical(np.array(list(map(cbic.FrameDecoder().push, streams))), np.array(FILM[:4]))


def test_idle_streams_expire(start_daemon):
    with start_daemon("--idle-seconds", 0.2).client() as client:
        encoder = client.row_encoder()
        encoder.push(SCAN[:3])
        wait_until(lambda: not client.status()["streams"]["open"])
        with pytest.raises(Error, match="expired"):
            encoder.finish()
        assert_identical(np.concatenate(encoder.unwritten()), SCAN[:3])


@pytest.mark.parametrize(
    ("limit", "cause"),
    [(("--max-streams", 1), "1 streams are open"), (("--max-queue", "300KB"), "memory")],
)
def test_open_streams_are_bounded(start_daemon, limit, cause):
    daemon = start_daemon(*limit)
    with daemon.client() as client, daemon.client(timeout=1) as other:
        with client.frame_encoder() as first:
            first.push(SCAN)
            with pytest.raises(BusyError, match=cause):
                other.frame_encoder().push(SCAN)
        assert_identical(cbic.decode(client.frame_encoder().push(SCAN)), SCAN)


def test_a_stream_cannot_hoard_rows(start_daemon):
    with start_daemon("--max-message", "200KB").client() as client:
        with pytest.raises(Error, match="must keep has 1,800,000 bytes"):
            client.row_encoder(block_rows=10_000).push(SCAN)
        encoder = client.row_encoder(block_rows=1000)
        encoder.push(SCAN)
        with pytest.raises(Error, match="must keep has 252,000 bytes"):
            encoder.push(SCAN)
        assert_identical(cbic.decode(encoder.finish()), SCAN)


def test_forgetting_to_finish_is_an_error(client):
    with pytest.raises(Error, match="5 rows were never coded"), client.row_encoder() as encoder:
        encoder.push(SCAN[:5])
    assert_identical(np.concatenate(encoder.unwritten()), SCAN[:5])
    with client.row_encoder() as encoder:
        encoder.push(SCAN[:5])
        encoder.flush()
