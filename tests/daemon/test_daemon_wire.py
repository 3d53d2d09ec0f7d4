"""The specification, as a client with only pyzmq and msgpack sees it."""

import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest
from raw_client import RawClient, array_part

from cbic_protocol import Code

SPECIFICATION = (Path(__file__).parents[2] / "protocol" / "SPECIFICATION.md").read_text()
PIXELS = struct.pack("<600H", *range(600))
IMAGE = array_part("image", "<u2", 20, 30)
DATA = {"name": "data"}


@pytest.fixture
def raw(daemon):
    with RawClient(daemon.endpoint) as raw:
        yield raw


def assert_still_serves(raw):
    _, stream = raw.call("encode", parts=[IMAGE], frames=[PIXELS])
    assert raw.call("decode", parts=[DATA], frames=stream)[1] == [PIXELS]


def test_the_example_in_the_specification_runs(daemon):
    (example,) = re.findall(r"```python\n(.*?)```", SPECIFICATION, re.DOTALL)
    command = [sys.executable, "-c", example, daemon.endpoint]
    assert subprocess.check_output(command, text=True, timeout=30) == "exact\n"


def test_the_specification_lists_every_code_and_operation(raw):
    listed = re.findall(r"^\| (\d+) \| `(\w+)` \|", SPECIFICATION, re.MULTILINE)
    assert [(int(number), name) for number, name in listed] == [(c, c.name) for c in Code]
    status = raw.call("status")[0]["values"]
    table = SPECIFICATION.partition("| `op` | Arguments")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| `(\w+)` \|([^|]*)\|", table, re.MULTILINE)
    assert {name: set(re.findall(r"\w+", arguments)) for name, arguments in rows} == {
        name: set(arguments) for name, arguments in status["operations"].items()
    }
    described = SPECIFICATION.partition("### Status")[2].partition("## Reliability")[0]
    assert {*status, *status["limits"]} <= set(re.findall(r"\w+", described))


def test_encode_info_and_decode_a_region(raw):
    header, stream = raw.call("encode", {"library": "camera"}, [IMAGE], [PIXELS], timeout=30)
    assert header == {"version": 1, "id": 1, "values": {}, "parts": [DATA]}
    facts = raw.call("info", parts=[DATA], frames=stream)[0]["values"]
    assert (facts["shape"], facts["dtype"], facts["effort"]) == ([20, 30], "<u2", "fast")
    listed = raw.call("libraries")[0]["values"]["libraries"]
    assert [entry["name"] for entry in listed if entry["id"] == facts["library_id"]] == [
        "camera"
    ]
    header, pixels = raw.call("decode", {"region": [1, [2, 4, None]]}, [DATA], stream)
    assert header["parts"] == [{"name": "image", "dtype": "<u2", "shape": [2]}]
    assert pixels == [struct.pack("<2H", 32, 33)]


def test_rows_through_a_channel(raw):
    stream, rows = b"", array_part("rows", "<u2", 10, 30)
    for sequence in (0, 1):
        values = {"channel": "scan", "sequence": sequence, "last": sequence == 1}
        half = PIXELS[600 * sequence :][:600]
        stream += raw.call("encode_rows", values, [rows], [half])[1][0]
    values = {"channel": "replay", "sequence": 0}
    assert raw.call("decode_rows", values, [DATA], [stream])[1] == [PIXELS]
    assert "error" not in raw.call("decode_rows", values | {"sequence": 1, "last": True})[0]


def test_a_repeated_push_is_refused_not_coded_twice(raw):
    push = (
        "encode_rows",
        {"channel": "twice", "sequence": 0},
        [IMAGE | {"name": "rows"}],
        [PIXELS],
    )
    assert raw.call(*push)[0]["values"] == {"gathered": 20}
    assert raw.call(*push)[0]["error"]["code"] == Code.OUT_OF_SEQUENCE
    _, stream = raw.call("encode_rows", {"channel": "twice", "sequence": 1, "last": True})
    assert raw.call("decode", parts=[DATA], frames=stream)[1] == [PIXELS]


def request(op="encode", parts=(IMAGE,), frames=(PIXELS,), **fields):
    return [msgpack.packb({"version": 1, "id": 7, "op": op, "parts": parts} | fields), *frames]


def image(**changes):
    return request(parts=[IMAGE | changes])


BAD_REQUESTS = {
    "not valid msgpack": ([b"\xc1"], Code.MALFORMED),
    "not valid msgpack: Unpack failed": ([b""], Code.MALFORMED),
    "not valid msgpack: StackError": ([b"\x91" * 5000], Code.MALFORMED),
    "not valid msgpack: int is not allowed": ([b"\x81\x01\x01"], Code.MALFORMED),
    "not a msgpack map": ([msgpack.packb([1])], Code.MALFORMED),
    "the header has 100,000 bytes": ([b"\x80" * 100_000], Code.OVERSIZED),
    "protocol version 2 is unknown": (request(version=2), Code.PROTOCOL_VERSION),
    "protocol version None": (request(version=None), Code.PROTOCOL_VERSION),
    "`id` is 'x'": (request(id="x"), Code.MALFORMED),
    "`timeout` is nan": (request(timeout=float("nan")), Code.MALFORMED),
    "operation 'erase'": (request("erase"), Code.UNKNOWN_OPERATION),
    "missing frames": (request(frames=[]), Code.MALFORMED),
    "extra frames": (request(frames=[PIXELS, b""]), Code.MALFORMED),
    "`values` must be a map": (request(values=[]), Code.MALFORMED),
    "a name of its own": (request(parts=[IMAGE] * 2, frames=[PIXELS] * 2), Code.MALFORMED),
    "needs 1,240 bytes, but its frame has 1,200": (image(shape=[20, 31]), Code.MALFORMED),
    "whole numbers": (image(shape=[-20, -30]), Code.MALFORMED),
    "impossible": (
        request(parts=[IMAGE | {"shape": [0, 2**63]}], frames=[b""]),
        Code.MALFORMED,
    ),
    "dtype '|O'": (image(dtype="|O", shape=[150]), Code.ARGUMENT),
    "`image` must be an array part": (request(parts=[{"name": "image"}]), Code.ARGUMENT),
    "encode needs `image`": (request(parts=[], frames=[]), Code.ARGUMENT),
    "encode has no field named 'efort'": (request(values={"efort": "max"}), Code.UNKNOWN_FIELD),
    "the header has no field named 'value'": (request(value={}), Code.UNKNOWN_FIELD),
    "a part has no field named 'order'": (image(order="F"), Code.UNKNOWN_FIELD),
    "`library` must be a string": (request(values={"library": 3}), Code.ARGUMENT),
    "no library named": (request(values={"library": "a\0b"}), Code.MISSING_LIBRARY),
    "the request has 40,000,000 bytes": (request(frames=[bytes(40_000_000)]), Code.OVERSIZED),
    "not a cbic stream": (request("decode", [DATA]), Code.NOT_STREAM),
}


@pytest.mark.parametrize("cause", BAD_REQUESTS)
def test_a_bad_request_names_its_cause_and_the_next_is_served(raw, cause):
    frames, code = BAD_REQUESTS[cause]
    raw.socket.send_multipart(frames)
    header, _ = raw.receive()
    assert header["error"]["code"] == code
    assert cause in header["error"]["message"]
    assert header["id"] == (7 if b"\xa2id\x07" in frames[0] else None)
    assert_still_serves(raw)


def test_a_damaged_stream_gives_an_error_or_the_right_pixels(raw):
    (stream,) = raw.call("encode", parts=[IMAGE], frames=[PIXELS])[1]
    chance = random.Random(0)
    for position in range(len(stream)):
        damaged = bytearray(stream)
        damaged[position] ^= 1 << chance.randrange(8)
        header, frames = raw.call("decode", parts=[DATA], frames=[damaged])
        assert frames == [PIXELS] or header["error"]["code"] < Code.MALFORMED
