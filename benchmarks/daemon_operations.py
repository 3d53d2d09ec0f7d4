"""Times each operation through the daemon, beside the same call in process."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from daemon_harness import serving

import cbic
import cbic_analysis
from cbic_protocol import Client
from cbic_protocol.messages import Array

Pair = tuple[Callable[[], Any], Callable[[], Any]]


def _images(random: np.random.Generator) -> Iterator[tuple[str, Array]]:
    for shape in (16, 16), (512, 512), (1600, 1600), (1, 10**6), (10**6, 1), (200, 64, 64):
        yield "x".join(map(str, shape)), random.poisson(300, shape).astype("u2")
    yield "512x512, constant", np.full((512, 512), 7, "u2")
    yield "512x512, noise", random.integers(0, 1 << 16, (512, 512), "u2")


def _rows_out(make: Callable[[], Any], image: Array) -> bytes:
    encoder = make()
    return b"".join([*map(encoder.push, np.array_split(image, 4)), encoder.finish()])


def _pushed(make: Callable[[], Any], *items: object) -> list[Any]:
    coder = make()
    results = list(map(coder.push, items))
    if hasattr(coder, "close"):
        coder.close()
    return results


def _codings(client: Client, image: Array) -> dict[str, Pair]:
    data, rows = cbic.encode(image), _rows_out(cbic.RowEncoder, image)
    assert client.encode(image) == data

    def streamed(run: Callable[..., Any], local: type, remote: Any, item: object) -> Pair:
        return partial(run, partial(local, threads=1), item), partial(run, remote, item)

    return {
        "encode": (partial(cbic.encode, image, threads=1), partial(client.encode, image)),
        "decode": (partial(cbic.decode, data, threads=1), partial(client.decode, data)),
        "info": (partial(cbic.info, data), partial(client.info, data)),
        "encode_rows": streamed(_rows_out, cbic.RowEncoder, client.row_encoder, image),
        "decode_rows": streamed(_pushed, cbic.RowDecoder, client.row_decoder, rows),
        "encode_frames": streamed(_pushed, cbic.FrameEncoder, client.frame_encoder, image),
        "decode_frames": streamed(_pushed, cbic.FrameDecoder, client.frame_decoder, data),
    }


def _cell(pair: Pair, rounds: int) -> str:
    """The least of several times, which other work on the machine disturbs least."""
    least = [np.inf, np.inf]
    for _ in range(rounds):
        for side, call in enumerate(pair):
            began = time.perf_counter()
            call()
            least[side] = min(least[side], 1000 * (time.perf_counter() - began))
    return f"{least[0]:.2f} / {least[1]:.2f}"


def _print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds, random = parser.parse_args().rounds, np.random.default_rng(0)
    with serving(1) as served:
        for number, (name, image) in enumerate(_images(random)):
            codings = _codings(served.client, image)
            if not number:
                _print_row("uint16", *codings)
            _print_row(name, *(_cell(pair, rounds) for pair in codings.values()))
        _print_row("Points", "cluster")
        for count in (100, 10_000, 100_000):
            points = random.uniform(size=(count, 2))
            points[::2, 1] = points[::2, 0] + random.normal(0, 0.005, count // 2)
            local, remote = cbic_analysis.cluster, served.client.cluster
            _print_row(count, _cell((partial(local, points), partial(remote, points)), rounds))


if __name__ == "__main__":
    main()
