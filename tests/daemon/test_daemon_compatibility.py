"""Today's clients work with later daemons, and whatever else a daemon may send."""

import json
import threading
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq
from raw_client import RawClient, array_part

from cbic_protocol import Client, Code, Error

# Never change a line of it. A frame "DATA" is the last `data` that the daemon returned.
GOLDEN = Path(__file__).with_name("golden_requests_v1.jsonl")


def holds(found, expected):
    """A later daemon may add keys, and entries at the end of a list."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return len(found) >= len(expected) and all(map(holds, found, expected))
    return found == expected


def test_the_golden_requests_are_answered(start_server):
    data, asked = b"", set()
    with RawClient(start_server().endpoint) as raw:
        for case in map(json.loads, GOLDEN.read_text().splitlines()):
            frames = [data if f == "DATA" else bytes.fromhex(f) for f in case["frames"]]
            asked.add(msgpack.unpackb(frames[0])["op"])
            raw.socket.send_multipart(frames)
            header, payload = raw.receive()
            assert holds(header, case["reply"]), (case["about"], header)
            assert ("error" in header) == ("error" in case["reply"]), (case["about"], header)
            assert holds([f.hex() for f in payload], case.get("payload", [])), case["about"]
            if header.get("parts") == [{"name": "data"}]:
                (data,) = payload
        assert asked >= raw.call("status")[0]["values"]["operations"].keys()


@pytest.fixture
def encode_given(folder):
    """What `encode` makes of one reply. Unless the header is bytes, it gets the right id."""

    def answer(socket, header, frames):
        client, request, _ = socket.recv_multipart()
        if isinstance(header, dict):
            known = {"version": 1, "id": msgpack.unpackb(request)["id"]}
            header = msgpack.packb(known | header)
        socket.send_multipart([client, header, *frames])

    def encode(header, *frames):
        with zmq.Context() as context, context.socket(zmq.ROUTER) as socket:
            socket.bind(f"ipc://{folder}/socket")
            daemon = threading.Thread(target=answer, args=(socket, header, frames))
            daemon.start()
            try:
                with Client(f"ipc://{folder}/socket") as client:
                    return client.encode(np.zeros(3))
            finally:
                daemon.join()

    return encode


def test_a_client_ignores_what_a_later_daemon_adds(encode_given):
    parts = [array_part("costs", "<f4", 1) | {"unit": "bit"}, {"name": "data", "digest": 5}]
    header = {"trace": 1, "error": None, "values": {"seconds": 0.1}, "parts": parts}
    assert encode_given(header, bytes(4), b"stream") == b"stream"


@pytest.mark.parametrize(
    ("header", "code", "cause"),
    [
        ({"error": {"code": 150, "message": "new", "retry": 1}}, 150, "new"),
        ({"version": 2}, Code.PROTOCOL_VERSION, "version 2"),
        ({"error": "text"}, Code.MALFORMED, "`error` must be a map"),
        ({"values": {"data": 5}}, Code.MALFORMED, "`data` must be a bytes part"),
        ({"parts": [{"name": "data"}]}, Code.MALFORMED, "missing frames"),
        (b"\xc1", Code.MALFORMED, "not valid msgpack"),
    ],
)
def test_a_reply_that_cannot_be_used_is_an_error(encode_given, header, code, cause):
    with pytest.raises(Error, match=cause) as raised:
        encode_given(header)
    assert raised.value.code == code
