"""Sends mixed requests from many clients, kills some, and watches the daemon's memory.

Clients use a bare socket: `Client` would hide a lost or repeated reply.
"""

import argparse
import json
import multiprocessing
import random
import time
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import numpy as np
import zmq
from daemon_harness import megabytes, serving, square_frames

import cbic
from cbic_protocol import Code, messages, transport
from cbic_protocol.messages import Array, Values

WINDOW = 4
SAMPLES = 10


@dataclass(frozen=True)
class Case:
    operation: str
    values: Values
    expected: Values | Code


def _cases(frames: list[Array]) -> list[Case]:
    cases = [Case("status", {}, {"workers": 2}), Case("libraries", {}, {})]
    for frame in frames:
        for side in (16, 32, 64, 64, 128, 200, 512):
            image = frame[:side, :side].copy()
            data = cbic.encode(image)
            cases += [
                Case("encode", {"image": image}, {"data": data}),
                Case("decode", {"data": data}, {"image": image}),
            ]
        data = cbic.encode(image := frame[:64, :64].copy())
        rows = {"rows": image, "sequence": 0, "last": True}
        cases += [
            Case("decode", {"data": data, "region": [5]}, {"image": image[5]}),
            Case("info", {"data": data}, {"shape": [64, 64]}),
            Case("encode_rows", rows, {"gathered": 0}),
            Case("decode", {"data": data[:-9]}, Code.TRUNCATED),
            Case("encode", {"image": image, "library": "absent"}, Code.MISSING_LIBRARY),
            Case("erase", {}, Code.UNKNOWN_OPERATION),
        ]
    return cases


def _check(case: Case, header: Values, frames: list[memoryview]) -> None:
    if isinstance(case.expected, Code):
        assert header["error"]["code"] == case.expected, header
        return
    assert "error" not in header, header
    results = messages.unpack_values(header, frames)
    for name, value in case.expected.items():
        same = np.array_equal if isinstance(value, np.ndarray) else lambda a, b: a == b
        assert same(results[name], value), f"{case.operation} gave a wrong {name}"


def _client(endpoint: str, cases: list[Case], seed: int, count: int, answered: Any) -> None:
    chance, awaited, sent = random.Random(seed), {}, 0
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        socket.connect(endpoint)
        while sent < count or awaited:
            while sent < count and len(awaited) < WINDOW:
                case = awaited[sent] = chance.choice(cases)
                channel = {"channel": f"{seed}-{sent}"} if "sequence" in case.values else {}
                header, payload = messages.pack_values(case.values | channel)
                header |= {"id": sent, "op": case.operation}
                transport.send(socket, [messages.pack_header(header), *payload])
                sent += 1
            assert socket.poll(20_000), f"requests {list(awaited)} were never answered"
            first, *frames = transport.receive(socket)
            header = messages.unpack_header(first)
            assert header["id"] in awaited, f"request {header['id']} was answered twice"
            _check(awaited.pop(header["id"]), header, frames)
            if answered is not None:
                with answered.get_lock():
                    answered.value += 1
        assert not socket.poll(200), "a reply came after the last"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of 16-bit images")
    parser.add_argument("--requests", type=int, default=100_000, help="of surviving clients")
    parser.add_argument("--clients", type=int, default=32, help="that survive")
    arguments = parser.parse_args()
    cases = _cases(square_frames(arguments.folder, 512))
    each = -(-arguments.requests // arguments.clients)
    processes = multiprocessing.get_context("fork")
    answered = processes.Value("q")

    with serving(2) as served:

        def start(seed: int, count: int, counter: Any) -> BaseProcess:
            work = served.endpoint, cases, seed, count, counter
            process = processes.Process(target=_client, args=work, daemon=True)
            process.start()
            return process

        began, killed, resident = time.perf_counter(), 0, list[float]()
        survivors = [start(seed, each, answered) for seed in range(arguments.clients)]
        while any(process.is_alive() for process in survivors):
            victim = start(arguments.clients + killed, arguments.requests, None)
            time.sleep(0.2)
            victim.kill()
            victim.join()
            killed += 1
            while len(resident) < SAMPLES * answered.value // (each * arguments.clients):
                resident.append(megabytes(served.pid, "VmRSS"))
        assert not any(process.exitcode for process in survivors), "a client failed"
        status = served.client.status()
    report = {
        "answered_once": answered.value,
        "clients_killed": killed,
        "seconds": round(time.perf_counter() - began, 1),
        "resident_mb_after_each_tenth": resident,
        **{name: status[name] for name in ("received", "undelivered", "queue", "streams")},
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
