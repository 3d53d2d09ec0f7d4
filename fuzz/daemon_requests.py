"""Fuzzes the daemon's request parser and every operation behind it.

    pip install atheris
    python fuzz/daemon_requests.py -max_total_time=600 -timeout=10 -len_control=0 -max_len=256

A fault is an INTERNAL or MEMORY error, a job that outlives its cancellation, or a request
that is not answered exactly once.
"""

import logging
import math
import resource
import threading
import warnings
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq
from daemon_inputs import EXTREMES, Choices, fuzz

import cbic
import cbic_analysis
from cbic_daemon import Settings
from cbic_daemon.dispatcher import Dispatcher
from cbic_daemon.libraries import Libraries
from cbic_daemon.replies import carry_out
from cbic_protocol import Code, Error

_JOB_SECONDS = 0.05
_ADDRESS_SPACE = 6 << 30
_DTYPES = ("<u2", "<f8", "|u1", "|b1", ">i4", "<i8", "<f2", ">f4", "<c8", ">u8")
_EXTENTS = (4, 2, 3, 1, 0, 9, 40)
_FRAME = np.arange(36, dtype="<u2").reshape(9, 4)
_CHANNELS = ("a", "b")
_CLOSE = {"version": 1, "id": 1, "op": "close"}

_CODING = ("library", "effort", "axes")
_ARGUMENTS = {
    "encode": (("image",), (*_CODING, "reference")),
    "decode": (("data",), ("region", "reference")),
    "info": (("data",), ()),
    "cluster": (("points",), ()),
    "libraries": ((), ()),
    "status": ((), ()),
    "withdraw": (("request",), ()),
    "close": (("channel",), ()),
    "encode_rows": (("channel", "sequence", "rows"), (*_CODING, "flush", "last", "block_rows")),
    "decode_rows": (("channel", "sequence", "data"), ("last",)),
    "encode_frames": (("channel", "sequence", "frame"), (*_CODING, "key", "key_interval")),
    "decode_frames": (("channel", "data"), ()),
}
_USUAL: dict[str, tuple[Any, ...]] = {
    "library": ("auto", "builtin", "0123456789abcdef", "absent"),
    "effort": cbic.EFFORTS,
    "axes": ("YX", "XY", "YXC", "ZYX", "CYX", "X", "YY"),
    "region": ([1], ["...", -1], [[None, None, -2], [1, 3, None]], [[0, 1 << 62, 1 << 62]]),
    "channel": _CHANNELS,
    "sequence": (0, 0, 1, 1, 2),
    **dict.fromkeys(("flush", "last", "key"), (True, False)),
    **dict.fromkeys(("request", "block_rows", "key_interval"), EXTREMES),
    **dict.fromkeys(("shape", "shapes"), ("point", "plane", "circle", ["point", "line"], 1)),
    "divergence": ("kl", "itakura-saito", "alpha", "beta"),
    "family": ("poisson", "exponential", "laplacian"),
    "dimensions": ([1], [1, 1], [2, 1], [1] * 30),
    "init": ([[0, 1], [2, 3]], [[1e300, 0], [0, 1]]),
    "support": ([0, 300], [-1e300, 1e300]),
    "omega": ([1], [1, 4]),
    "start": ("random",),
    "robust": ("trimming", "ransac"),
}
_NUMBERS = (1, 2, 3, 0.5, 1.5, 1e-9, 1e-300, 1e300, 2**31 - 1)
_PARAMETERS = {
    name: list(method.build().get_params()) for name, method in cbic_analysis.METHODS.items()
}


def _streams() -> list[bytes]:
    rows = cbic.RowEncoder(block_rows=4)
    head = rows.push(_FRAME)
    tail = rows.finish()
    wholes = (_FRAME, np.float32(1), np.empty((1 << 40, 0)), np.zeros((1100, 1000), bool))
    return [*map(cbic.encode, wholes), cbic.encode(_FRAME, reference=_FRAME), head, tail, b""]


_STREAMS = _streams()


def _array(choose: Choices, name: str) -> tuple[dict[str, Any], bytes]:
    shape = [choose.pick((40, 9, 200)), choose.pick(_EXTENTS)]
    if choose.one_in(4):
        shape = [choose.pick(_EXTENTS) for _ in range(choose.below(4))]
    if choose.one_in(8):
        shape.insert(choose.below(3), 0)
        shape.insert(choose.below(3), choose.pick(EXTREMES))
    if choose.one_in(16):
        shape += [1] * choose.pick((30, 62))
    dtype, count = np.dtype(choose.pick(_DTYPES)), max(math.prod(shape), 0)
    random = np.random.default_rng(choose.below(256))
    if choose.one_in(8):
        samples = random.bytes(count * dtype.itemsize)
    else:
        levels = random.integers(choose.pick((250, 2, 1)), size=count) + choose.pick((0, 1, -9))
        with np.errstate(all="ignore"):
            scaled = levels * choose.pick((1, 1, 1, 1 / 256, 1e45, 1e-45))
            samples = scaled.astype(dtype).tobytes()
    return {"name": name, "dtype": dtype.str, "shape": shape}, samples


def _value(choose: Choices, name: str) -> Any:
    usual = choose.pick(_USUAL.get(name, _NUMBERS))
    return choose.spoiled_tree(usual) if choose.one_in(6) else usual


def _request(choose: Choices, operation: str) -> list[bytes]:
    needed, optional = _ARGUMENTS[operation]
    values: dict[str, Any] = {}
    parts: list[tuple[dict[str, Any], bytes]] = []
    for name in (*needed, *(name for name in optional if choose.one_in(3))):
        if name == "data":
            parts.append(({"name": name}, choose.pick(_STREAMS)))
        elif name in ("image", "points", "rows", "frame", "reference"):
            parts.append(_array(choose, name))
        else:
            values[name] = _value(choose, name)
    if operation == "cluster":
        method = choose.pick(list(_PARAMETERS))
        names = (name for name in _PARAMETERS[method] if choose.one_in(4))
        parameters = {name: _value(choose, name) for name in names}
        if "random_state" in _PARAMETERS[method]:
            parameters.setdefault("random_state", 0)
        values = {"method": method, "parameters": parameters}
    header = {"version": 1, "id": 1, "op": operation, "timeout": 30, "values": values}
    header["parts"] = [part for part, _ in parts]
    return choose.message(header, [frame for _, frame in parts], odds=8)


class Target:
    """A dispatcher without its threads, and one client."""

    def __init__(self) -> None:
        self._context = zmq.Context()
        self._router = self._context.socket(zmq.ROUTER)
        self._router.bind("inproc://daemon")
        self._client = self._context.socket(zmq.DEALER)
        self._client.connect("inproc://daemon")

    def __call__(self, data: bytes) -> list[int]:
        """The error code of each reply, or 0."""
        choose, settings = Choices(data), Settings(workers=1, max_message=1 << 20)
        dispatcher = Dispatcher(self._router, settings, Libraries(None, Path("absent")))
        operation, codes = choose.pick([*_ARGUMENTS, *["cluster"] * 4]), []
        while not codes or (len(codes) < 6 and not choose.one_in(2)):
            codes.append(self._ask(dispatcher, _request(choose, operation)))
            if operation == "cluster":
                break
            if choose.one_in(4):
                operation = choose.pick(list(_ARGUMENTS))
        for name in _CHANNELS:  # or their coders would wait for the garbage collector
            self._ask(dispatcher, [msgpack.packb({**_CLOSE, "values": {"channel": name}})])
        return codes

    def close(self) -> None:
        self._context.destroy(0)

    def _ask(self, dispatcher: Dispatcher, frames: list[bytes]) -> int:
        self._client.send_multipart(frames)
        self._router.poll()
        dispatcher.exchange()
        if job := dispatcher.start_next():
            timer = threading.Timer(_JOB_SECONDS, job.stop, [Error(Code.DEADLINE, "late")])
            timer.start()
            reply = carry_out(job, 1 << 20)
            timer.cancel()
            dispatcher.finish(job, reply)
        assert self._client.poll(1000), f"no reply to {frames[0]!r}"
        error = msgpack.unpackb(self._client.recv_multipart()[0]).get("error", {"code": 0})
        assert not self._client.poll(0), f"two replies to {frames[0]!r}"
        assert error["code"] not in (Code.INTERNAL, Code.MEMORY), (error, frames[0])
        return int(error["code"])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    fuzz(Target())
