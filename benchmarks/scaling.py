"""Threads, memory orders, instruction sets and memory, at effort `fast`.

    python benchmarks/scaling.py FOLDER

The frames of FOLDER, which must be one plane of integers each, are laid side by
side to make the inputs.
"""

import multiprocessing
import os
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import cbic
from cbic_tools.images import images_under


def mosaic(folder, side):
    frames = [image.pixels for image in images_under([Path(folder)])]
    frames = [frame for frame in frames if frame.shape == frames[0].shape]
    down, across = (-(-side // extent) for extent in frames[0].shape)
    grid = [
        [frames[(y * across + x) % len(frames)] for x in range(across)] for y in range(down)
    ]
    return np.block(grid)[:side, :side].copy()


def report(name, array, effort="fast", threads=1):
    data = cbic.encode(array, effort=effort)
    assert cbic.decode(data).tobytes() == array.tobytes()
    calls = partial(cbic.encode, array, None, effort), partial(cbic.decode, data)
    number = max(200_000 // array.size, 1)
    seconds = [
        min(timeit.repeat(partial(call, threads=threads), number=number, repeat=7)) / number
        for call in calls
    ]
    rates = " | ".join(f"{array.size / s / 1e6:.1f}" for s in seconds)
    print(f"| {name} | {8 * len(data) / array.size:.2f} | {rates} |", flush=True)


def peak_since_reset():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def working_memory(array, effort):
    """In MB, beyond the input and the output. It needs a fresh process, and Linux."""
    Path("/proc/self/clear_refs").write_text("5")
    before = psutil.Process().memory_info().rss
    data = cbic.encode(array, effort=effort, threads=1)
    return (peak_since_reset() - before - len(data)) / 1e6


def main(folder):
    large = mosaic(folder, 4096)
    frame, random = large[:1024, :1024].copy(), np.random.default_rng(0)
    floats = frame + random.random(frame.shape)
    bands = np.stack([frame, frame // 2, frame // 3], -1)
    print("| input | bits | encode | decode |\n|---|---|---|---|")
    report("4096x4096", large)
    report("4096x4096, two threads", large, threads=2)
    for side in (512, 64):
        report(f"{side}x{side}", frame[200 : 200 + side, 200 : 200 + side].copy())
    report("Fortran order", np.asfortranarray(frame))
    report("big-endian", frame.astype(frame.dtype.newbyteorder(">")))
    for kernels in cbic.available_kernels():
        os.environ["CBIC_KERNELS"] = kernels
        report(f"512x512, {kernels}", frame[:512, :512].copy())
        if kernels != "portable":
            report(f"512x512, {kernels}, `high`", frame[:512, :512].copy(), "high")
    del os.environ["CBIC_KERNELS"]

    print("\n| input | `fast` | `high` | `max` |\n|---|---|---|---|")
    inputs = {"760x760": frame[:760, :760], "1024x1024x3": bands, "1024x1024 float64": floats}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, array in inputs.items():
            peaks = [pool.apply(working_memory, (array, e)) for e in ("fast", "high", "max")]
            print(f"| {name} |", " | ".join(f"{peak:.0f} MB" for peak in peaks), "|")


if __name__ == "__main__":
    main(sys.argv[1])
