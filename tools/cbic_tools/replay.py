"""Sends images through codecs, checking every round trip and timing it."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cbic_tools.errors import UsageError
from cbic_tools.images import Image
from cbic_tools.interrupting import interruptibly
from cbic_tools.peers import Peer, pictures_for
from cbic_tools.raster import Array

Result = TypeVar("Result")

# A call this slow is timed well enough once.
_LONG_CALL_SECONDS = 0.1


@dataclass
class Tally:
    """One codec's totals."""

    codec: str
    samples: int = 0
    bytes: int = 0
    encode_seconds: float = 0
    decode_seconds: float = 0
    failure: str | None = None

    def figures(self) -> dict[str, Any]:
        if self.failure:
            return {"codec": self.codec, "failure": self.failure}
        return {
            "codec": self.codec,
            "bytes": self.bytes,
            "bits_per_sample": 8 * self.bytes / self.samples,
            "encode_megasamples_per_second": self.samples / self.encode_seconds / 1e6,
            "decode_megasamples_per_second": self.samples / self.decode_seconds / 1e6,
        }


@dataclass(frozen=True)
class Contender:
    """cbic with some library and effort, in this process or through a daemon."""

    name: str
    encode: Callable[[Image], bytes]
    decode: Callable[[bytes], Array]


def _fastest(call: Callable[[], Result], repeats: int) -> tuple[Result, float]:
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
        if best > _LONG_CALL_SECONDS:
            break
    return result, best


def _round_trip(
    tally: Tally,
    pixels: Array,
    encode: Callable[[], Any],
    decode: Callable[[Any], Array],
    repeats: int,
) -> Array:
    stream, encode_seconds = _fastest(encode, repeats)
    restored, decode_seconds = _fastest(lambda: decode(stream), repeats)
    tally.samples += pixels.size
    tally.bytes += len(stream)
    tally.encode_seconds += encode_seconds
    tally.decode_seconds += decode_seconds
    return restored


def _run_contender(contender: Contender, image: Image, tally: Tally, repeats: int) -> None:
    pixels = image.pixels
    back = _round_trip(
        tally, pixels, lambda: contender.encode(image), contender.decode, repeats
    )
    if (back.shape, back.dtype, back.tobytes()) != (
        pixels.shape,
        pixels.dtype,
        pixels.tobytes(),
    ):
        raise UsageError(f"{image.name}: {contender.name} did not restore it exactly")


def _run_peer(peer: Peer, image: Image, tally: Tally, repeats: int) -> None:
    pictures = pictures_for(peer, image.pixels)
    if pictures is None:
        tally.failure = f"cannot store {image.pixels.dtype} {image.pixels.shape}"
        return
    for picture in pictures:
        try:
            back = _round_trip(
                tally, picture, partial(peer.encode, picture), peer.decode, repeats
            )
        except (RuntimeError, ValueError) as error:
            tally.failure = f"failed on {image.name}: {error}"
            return
        if back.tobytes() != picture.tobytes():
            tally.failure = f"did not restore {image.name} exactly"
            return


def replay(
    images: Iterable[Image],
    contenders: Sequence[Contender],
    peers: Sequence[Peer],
    repeats: int,
) -> dict[str, Any]:
    """Each image meets every codec in turn, so that all see the same machine load."""
    ours = [Tally(contender.name) for contender in contenders]
    theirs = [Tally(peer.name) for peer in peers]
    frames = raw_bytes = 0
    for image in images:
        frames += 1
        raw_bytes += image.pixels.nbytes
        for contender, tally in zip(contenders, ours, strict=True):
            _run_contender(contender, image, tally, repeats)
        for peer, tally in zip(peers, theirs, strict=True):
            if not tally.failure:
                measure = partial(_run_peer, peer, image, tally, repeats)
                interruptibly(measure, image.pixels.nbytes)
    if not raw_bytes:
        raise UsageError("the images hold no samples")

    rows = [tally.figures() for tally in ours + theirs]
    best = min((r["bytes"] for r in rows if "XL" in r["codec"] and "bytes" in r), default=0)
    for row in rows:
        if best and "bytes" in row:
            row["size_over_best_jpeg_xl"] = row["bytes"] / best
    return {
        "frames": frames,
        "samples": ours[0].samples,
        "raw_bytes": raw_bytes,
        "codecs": rows,
    }
