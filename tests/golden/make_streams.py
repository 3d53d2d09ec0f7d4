"""Adds golden streams and libraries. What is already there is never written again.

    python tests/golden/make_streams.py

NAME.cbic is a stream, and NAME.reference.cbic its reference, if it has one. sums.json has
each stream's dtype and shape, and the SHA-256 of its samples.
"""

import json
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
from frames import camera_frames, landscape, text_pages
from golden_streams import FOLDER, SUMS, facts_of

import cbic

DTYPES = ["bool", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


def picture(dtype, shape=(18, 26), seed=0):
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    values = landscape(shape, random) + random.normal(0, 0.004, shape) - 0.4
    if dtype.kind == "b":
        return values > np.median(values)
    if dtype.kind in "iu":
        span = 2.0 ** min(8 * dtype.itemsize - 1, 40)
        return ((values + 0.5 * (dtype.kind == "u")) * span).astype(dtype)
    return (values + 1j * values[::-1] if dtype.kind == "c" else values).astype(dtype)


def changed(array):
    other = array.copy()
    other.reshape(-1)[::7] = array.reshape(-1)[::-7][: len(other.reshape(-1)[::7])]
    return other


def library(name, frames, efforts, **options):
    path = FOLDER / f"{name}.cbl"
    return (
        cbic.Library(path)
        if path.exists()
        else cbic.build_library(frames, path, efforts, **options)
    )


def for_every_effort():
    frame, page = camera_frames(1, shape=(24, 36))[0], text_pages(1, shape=(48, 64))[0]
    holes = picture("f4")
    holes[3:6, 4:15], holes[9, 9], holes[0, 0] = np.nan, -np.inf, -0.0
    spikes = picture("u4") >> 9
    spikes[5::6, 3::7] = 0
    stack = np.stack([frame, frame, 0 * frame, frame[::-1], frame + 1])
    yield from ((np.dtype(dtype).name, picture(dtype), {}) for dtype in DTYPES)
    yield "big-endian", picture(">i2"), {}
    yield "colour", np.dstack([picture("u1"), picture("u1") // 2, picture("u1", seed=1)]), {}
    yield "sparse", picture("u1").astype("u2") ** 2, {}
    yield "holes", holes, {}
    yield "spikes", spikes, {}
    yield "page", page, {}
    yield "colour-page", np.dstack([page, page, page // 2]), {}
    yield "bands", stack, {"axes": "CYX"}
    yield "thin", picture("u2", (3, 301)), {}
    yield "changed", frame, {"reference": changed(frame)}
    yield "changed-floats", picture("f4"), {"reference": changed(picture("f4"))}
    yield "changed-bands", stack[1:], {"axes": "CYX", "reference": np.stack([frame] * 4) + 2}


def for_framing():
    random = np.random.default_rng(0)
    yield "scalar", np.float64(0.1), {}
    yield "empty", np.zeros((0, 5), "i4"), {}
    yield "noise", random.integers(256, size=(9, 30), dtype="u1"), {}
    yield "narrow", picture("u1", (5, 6)), {}
    yield "one-column", picture("u2", (400, 1)), {}
    yield "unchanged", picture("u2"), {"reference": picture("u2")}
    yield "tiles", np.arange(9, dtype="u1")[:, None, None] + np.eye(64, dtype="u1"), {}
    yield (
        "wide-tiles",
        np.repeat(np.arange(4, dtype="u1"), 800 * 200).reshape(800, 800).T // 2,
        {},
    )
    yield "more-states", random.normal(30_000, 1000, (150, 190)).astype("u2"), {}
    yield "most-states", random.normal(30_000, 2000, (200, 240)).astype("u2"), {}
    yield "thin-page", text_pages(1, shape=(26, 900))[0][8:12], {}
    sparse, floats = picture("u1").astype("u2") ** 2, picture("f4")
    yield "changed-sparse", sparse, {"reference": changed(sparse) + (sparse % 5 == 0)}
    floats[2:5] = np.nan
    yield "changed-holes", floats, {"reference": changed(floats)}
    yield "many-axes", picture("i2", (2, 3, 4, 25, 2)), {}


def cases():
    for effort in cbic.EFFORTS:
        for name, array, options in for_every_effort():
            if effort != "thesis" or "page" not in name:
                yield f"{effort}-{name}", array, options | {"effort": effort}
    yield from ((f"fast-{name}", array, options) for name, array, options in for_framing())
    pages = text_pages(40, seed=100)
    text = library("text", pages, ["fast", "high", "max"], max_size=800_000)
    page = text_pages(1, shape=(48, 64))[0]
    for effort in text.efforts:
        yield f"{effort}-indexed", page, {"effort": effort, "library": text}
    camera = library("camera", camera_frames(4), ["fast", "thesis"], context="5x9", patches=500)
    for effort in camera.efforts:
        yield (
            f"{effort}-own",
            camera_frames(1, 9, (12, 30))[0],
            {"effort": effort, "library": camera},
        )


def rows(array):
    encoder = cbic.RowEncoder(block_rows=8)
    return encoder.push(array) + encoder.finish()


if __name__ == "__main__":
    sums = dict(SUMS)
    for name, array, options in [*cases(), ("fast-rows", picture("u2", (24, 40)), None)]:
        if name not in sums:
            data = rows(array) if options is None else cbic.encode(array, **options)
            (FOLDER / f"{name}.cbic").write_bytes(data)
            if options and "reference" in options:
                (FOLDER / f"{name}.reference.cbic").write_bytes(
                    cbic.encode(options["reference"])
                )
            sums[name] = facts_of(array)
    lines = (f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in sums.items())
    (FOLDER / "sums.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
