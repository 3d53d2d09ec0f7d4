"""Times the daemon against calls in process, and two workers against one."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from daemon_harness import serving, square_frames

import cbic
from cbic_protocol import Client
from cbic_protocol.messages import Array


def _milliseconds(call: Callable[[Any], Any], items: Sequence[Any]) -> list[float]:
    times = []
    for item in items:
        began = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - began))
    return times


def _latency(client: Client, frames: list[Array], rounds: int) -> dict[str, Any]:
    streams = [cbic.encode(frame) for frame in frames]
    assert [client.encode(frame) for frame in frames] == streams
    assert np.array_equal([client.decode(data) for data in streams], frames)
    report = {}
    for name, items in (("encode", frames), ("decode", streams)):
        direct, through = [], []
        for _ in range(rounds):  # in turns, so that both see the same machine
            direct += _milliseconds(partial(getattr(cbic, name), threads=1), items * 4)
            through += _milliseconds(getattr(client, name), items * 4)
        report[name] = {
            "in_process_ms": round(median(direct), 3),
            "daemon_ms": round(median(through), 3),
            "extra_ms": round(median(through) - median(direct), 3),
            "ratio": round(median(through) / median(direct), 3),
        }
    return report


def _throughput(frames: list[Array], rounds: int) -> dict[str, float]:
    batch = frames * 4 * rounds
    rates: tuple[list[float], list[float]] = [], []
    with serving(1) as one, serving(2) as two:
        for _ in range(5):
            for served, found in zip((one, two), rates, strict=True):
                began = time.perf_counter()
                count = sum(1 for _ in served.client.map("encode", batch))
                found.append(count / (time.perf_counter() - began))
    single, double = map(median, rates)
    return {
        "one_worker": round(single),
        "two_workers": round(double),
        "ratio": round(double / single, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of 16-bit images")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    frames = {side: square_frames(arguments.folder, side) for side in (512, 64)}
    with serving(2) as served:
        report: dict[str, Any] = {
            f"{side}x{side}": _latency(served.client, frames[side], arguments.rounds)
            for side in frames
        }
    report["frames_per_second"] = _throughput(frames[512], arguments.rounds)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
