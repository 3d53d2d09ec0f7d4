"""Measures the Zarr and HDF5 plug-ins against the direct call, a frame to a chunk.

taskset -c 0 python benchmarks/plugins.py FRAMES
"""

import argparse
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import zarr

import cbic
import cbic.hdf5
from cbic.numcodecs import Cbic
from cbic.zarr import CbicCodec
from cbic_tools.images import images_under

CHUNK = (1, 512, 512)


def direct():
    streams = []

    def write(stack, _):
        streams[:] = [cbic.encode(frame) for frame in stack]
        return sum(map(len, streams))

    return write, lambda _: [cbic.decode(stream) for stream in streams]


def with_zarr(**options):
    def write(stack, path):
        zarr.create_array(path, shape=stack.shape, dtype=stack.dtype, chunks=CHUNK, **options)[
            :
        ] = stack

    return write, lambda path: zarr.open_array(path)[:]


def with_hdf5():
    def write(stack, path):
        with h5py.File(path / "a.h5", "w") as file:
            file.create_dataset("a", data=stack, chunks=CHUNK, **cbic.hdf5.options())

    def read(path):
        with h5py.File(path / "a.h5") as file:
            return file["a"][:]

    return write, read


def measure(write, read, stack, path):
    """Bytes, then seconds to write and to read."""
    path.mkdir()
    start = time.perf_counter()
    size = write(stack, path)
    middle = time.perf_counter()
    restored = read(path)
    end = time.perf_counter()
    assert np.array_equal(restored, stack)
    size = size or sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    shutil.rmtree(path)
    return size, middle - start, end - middle


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path, help="a folder of 512x512 frames, used in turn")
    frames = [image.pixels for image in images_under([parser.parse_args().frames])]
    stack = np.resize(np.stack(frames), (120, *CHUNK[1:]))
    ways = {
        "direct call": direct(),
        "Zarr 3": with_zarr(serializer=CbicCodec(), compressors=None),
        "Zarr 2": with_zarr(compressors=Cbic(), zarr_format=2),
        "HDF5": with_hdf5(),
        "Zarr 3, default zstd": with_zarr(),
    }
    with TemporaryDirectory() as work:
        rounds = [
            [measure(*way, stack, Path(work) / "data") for way in ways.values()]
            for _ in range(7)
        ]
    best = np.min(rounds, axis=0)
    print(f"{'':22}{'bits/sample':>12}{'write MS/s':>18}{'read MS/s':>18}")
    for name, (size, *seconds) in zip(ways, best, strict=True):
        speeds = (
            f"{stack.size / taken / 1e6:11.1f} ({plain / taken:4.0%})"
            for taken, plain in zip(seconds, best[0][1:], strict=True)
        )
        print(f"{name:22}{8 * size / stack.size:12.3f}{''.join(speeds)}")


if __name__ == "__main__":
    main()
