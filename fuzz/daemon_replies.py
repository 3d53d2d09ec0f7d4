"""Fuzzes what a client does with a daemon's replies.

    pip install atheris
    python fuzz/daemon_replies.py -max_total_time=600 -timeout=10 -len_control=0 -max_len=128

A fault is any exception but `cbic_protocol.Error`, or a result of the wrong type.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from daemon_inputs import Choices, fuzz

from cbic_protocol import Client, Code, Error, Info, messages
from cbic_protocol.connection import Call

_ROWS = np.zeros((3, 2), "<u2")
_FACTS = {
    **{"shape": [3, 2], "dtype": "<u2", "effort": "fast", "library_id": "0" * 16},
    **{"tiles": 1, "needs_reference": False},
}
_RESULTS: dict[str, messages.Values] = {
    "encode": {"data": b"stream"},
    "decode": {"image": _ROWS},
    "info": _FACTS,
    "cluster": {"labels": np.zeros(3, "<i8"), "shapes": [{"kind": "line"}]},
    "libraries": {"libraries": [{"name": "builtin"}]},
    "status": {"workers": 1},
    "encode_rows": {"data": b"stream", "gathered": 2},
    "decode_rows": {"rows": _ROWS},
    "encode_frames": {"data": b"stream"},
    "decode_frames": {"frame": _ROWS},
}


def _scan(client: Client) -> bytes:
    encoder = client.row_encoder()
    return encoder.push(_ROWS) + encoder.push(_ROWS) + encoder.finish()


_CALLS: list[tuple[Callable[[Client], object], type]] = [
    (lambda client: client.encode(_ROWS), bytes),
    (lambda client: client.decode(b""), np.ndarray),
    (lambda client: client.info(b""), Info),
    (lambda client: client.cluster(_ROWS), SimpleNamespace),
    (lambda client: client.libraries(), list),
    (lambda client: next(client.map("encode", [_ROWS])), bytes),
    (_scan, bytes),
    (lambda client: client.row_decoder().push(b""), list),
    (lambda client: client.frame_encoder().push(_ROWS), bytes),
    (lambda client: client.frame_decoder().push(b""), np.ndarray),
]


class Target(Client):
    """A client whose replies come from the fuzzer, in place of its socket."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(endpoint)
        self._choose = Choices(b"")

    def __call__(self, data: bytes) -> list[int]:
        """The call's error code, or 0."""
        self._choose = Choices(data)
        call, kind = self._choose.pick(_CALLS)
        try:
            result = call(self)
        except Error as error:
            return [error.code]
        assert type(result) is kind, result
        return [0]

    def _wait(self, call: Call[Any]) -> Any:
        choose, connection = self._choose, self._connection
        header, payload = messages.pack_values(_RESULTS[call.request.operation])
        if choose.one_in(4):
            header, payload = (
                {"error": {"code": int(choose.pick(list(Code))), "message": ""}},
                [],
            )
        header = messages.unpack_header(memoryview(messages.pack_header(header)))
        frames = choose.message(header | {"id": call.id}, list(map(bytes, payload)), odds=2)
        connection._unsent.clear()
        connection._accept(list(map(memoryview, frames)))
        if call.answer is None:
            connection.withdraw(call)
            raise connection.overdue(call)
        return call.result()


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        fuzz(Target(f"ipc://{folder}/absent"))
