"""Each feature through each interface, on tiny, usual and large inputs.

    taskset -c 0 python benchmarks/interfaces.py FOLDER

The frames of FOLDER, which must be one plane of integers each, are laid side by side to make
the inputs. A cell is the best time in milliseconds, to encode / to decode, on one core.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask.array
import h5py
import numpy as np
import zarr
from daemon_harness import serving
from reporting import row, table, timed
from scaling import mosaic

sys.path.append(str(Path(__file__).parents[1] / "tests" / "analysis"))
from scenes import random_scene

import cbic
import cbic.hdf5
import cbic_analysis
from cbic._native import Options, describe, ffi, lib
from cbic.zarr import CbicCodec

COMMAND = [Path(sys.executable).with_name("cbic")]


def best_of(call):
    deadline, (result, best) = time.perf_counter() + 0.25, timed(call)
    for repeat in itertools.count():
        if time.perf_counter() > deadline and (repeat >= 2 or best > 0.5):
            return result, f"{best * 1e3:,.0f}" if best >= 0.01 else f"{best * 1e3:.2g}"
        best = min(best, timed(call)[1])


class Interfaces:
    """Each method returns a call that encodes, and one that decodes what that returns."""

    def __init__(self, folder, client):
        self.folder, self.client = folder, client

    def c(self, array, effort, reference, region):
        """The library's own calls, into buffers that exist already."""
        options, source = Options(effort, threads=1, reference=reference), describe(array)
        stream, size = ffi.new("char[]", array.nbytes + 10**5), ffi.new("size_t *")
        output = np.empty_like(array[region], order="C")
        ranges = [(0, extent, 1) for extent in output.shape]
        target = ffi.from_buffer(output), output.nbytes

        def decode(_):
            lib.cbic_decode(ffi.NULL, stream, size[0], ranges, options.c, *target)
            return output

        return partial(
            lib.cbic_encode, ffi.NULL, *source, options.c, stream, len(stream), size
        ), decode

    def python(self, array, effort, reference, region):
        encode = partial(cbic.encode, array, None, effort, reference, threads=1)
        return encode, partial(
            cbic.decode, reference=reference, region=region or None, threads=1
        )

    def command(self, array, effort, reference, region):
        if reference is not None or region:
            return None
        np.save(self.folder / "in.npy", array)
        run = partial(subprocess.run, cwd=self.folder, check=True, capture_output=True)

        def decode(_):
            run([*COMMAND, "decode", "x.cbic", "-fo", "out.npy"])
            return np.load(self.folder / "out.npy", mmap_mode="r")

        return partial(
            run, [*COMMAND, "encode", "in.npy", "-fo", "x.cbic", "-e", effort]
        ), decode

    def daemon(self, array, effort, reference, region):
        encode = partial(self.client.encode, array, None, effort, reference)
        return encode, partial(self.client.decode, reference=reference, region=region or None)

    def _zarr_array(self, array, effort):
        return zarr.create_array(
            self.folder / "x.zarr",
            shape=array.shape,
            dtype=array.dtype,
            chunks=chunks_of(array),
            serializer=CbicCodec(effort=effort),
            compressors=None,
            overwrite=True,
        )

    def zarr(self, array, effort, reference, region):
        if reference is not None:
            return None
        stored = self._zarr_array(array, effort)
        return partial(stored.__setitem__, (), array), lambda _: stored[region]

    def hdf5(self, array, effort, reference, region):
        def encode():
            with h5py.File(self.folder / "x.h5", "w") as file:
                options = cbic.hdf5.options(effort=effort)
                file.create_dataset("x", data=array, chunks=chunks_of(array), **options)

        def decode(_):
            with h5py.File(self.folder / "x.h5") as file:
                return file["x"][region]

        return (encode, decode) if reference is None else None

    def dask(self, array, effort, reference, region):
        if reference is not None:
            return None
        stored = self._zarr_array(array, effort)
        source = dask.array.from_array(array, chunks=stored.chunks)
        return partial(source.store, stored, lock=False), lambda _: dask.array.from_zarr(
            stored
        )[region].compute()


NAMES = ["C", "Python", "Command", "Daemon", "Zarr", "HDF5", "Dask"]


def chunks_of(array):
    """Squares of 512, or else the whole array."""
    return (512, 512) if array.ndim == 2 and min(array.shape) > 512 else array.shape


def coding_cases(folder):
    wide, random = mosaic(folder, 2048).astype("u2"), np.random.default_rng(0)
    usual, large = wide[:512, :512].copy(), wide[:1536, :1707].copy()
    sizes = {"16x16": usual[:16, :16].copy(), "512x512": usual, "1536x1707": large}
    for effort, (name, array) in itertools.product(cbic.EFFORTS[:3], sizes.items()):
        yield f"`{effort}`, {name}", array, {"effort": effort}
    for side in (16, 128):
        yield f"`thesis`, {side}x{side}", usual[:side, :side].copy(), {"effort": "thesis"}
    for name, array in sizes.items():
        yield f"reference, {name}", array, {"reference": np.roll(array, 1, axis=1)}
    yield "100x100 of 1536x1707", large, {"region": np.s_[:100, :100]}
    yield "1 x a million", wide.reshape(1, -1)[:, : 10**6], {}
    yield "a million x 1", wide.reshape(-1, 1)[: 10**6], {}
    spectra = usual[:128, :128, None] * np.linspace(1, 2, 200) + random.normal(
        0, 3, (128, 128, 200)
    )
    yield "128x128, 200 bands", spectra.astype("u2"), {}
    yield "constant", np.full_like(usual, 7), {}
    yield "noise", random.integers(1 << 16, size=usual.shape, dtype="u2"), {}
    yield "bool", usual > np.median(usual), {}
    unit = (usual + random.random(usual.shape)) / (1.0 + usual.max())
    for dtype in map(np.dtype, "BILbhilefdFD"):
        values = {"f": unit, "c": unit + 1j * unit.T}.get(dtype.kind, usual)
        yield dtype.name, (unit * 127 if dtype.itemsize == 1 else values).astype(dtype), {}


def coding_row(interfaces, array, effort="fast", reference=None, region=()):
    for name in NAMES:
        calls = getattr(interfaces, name.lower())(array, effort, reference, region)
        if calls is None:
            yield ""
            continue
        encoded, encoding = best_of(calls[0])
        restored, decoding = best_of(partial(calls[1], encoded))
        assert restored.tobytes() == array[region].tobytes(), name
        yield f"{encoding} / {decoding}"


def rows_row(client, scan):
    """Sixteen rows at a time, as a line-scan camera gives them."""
    for name in NAMES:
        if name not in ("Python", "Daemon"):
            yield ""
            continue
        maker = cbic if name == "Python" else client

        def encode(maker=maker):
            encoder = cbic.RowEncoder(threads=1) if maker is cbic else maker.row_encoder()
            return (
                b"".join(encoder.push(scan[y : y + 16]) for y in range(0, len(scan), 16))
                + encoder.finish()
            )

        def decode(data, maker=maker):
            decoder = cbic.RowDecoder(threads=1) if maker is cbic else maker.row_decoder()
            return np.concatenate(decoder.push(data))

        data, encoding = best_of(encode)
        restored, decoding = best_of(partial(decode, data))
        assert np.array_equal(restored, scan)
        yield f"{encoding} / {decoding}"


def clustering_row(folder, client, points, method):
    np.save(folder / "points.npy", points)
    words = [*COMMAND, "cluster", folder / "points.npy", "--method", method]
    calls = {
        "Python": partial(cbic_analysis.cluster, points, method),
        "Command": partial(subprocess.run, words, check=True, capture_output=True),
        "Daemon": partial(client.cluster, points, method),
    }
    return (best_of(calls[name])[1] if name in calls else "" for name in NAMES)


def main(frames):
    with tempfile.TemporaryDirectory() as name, serving(workers=1) as served:
        folder, client = Path(name), served.client
        table("", *NAMES)
        for case, array, options in coding_cases(frames):
            row(case, *coding_row(Interfaces(folder, client), array, **options))
        for height in (16, 512, 5120):
            scan = np.resize(mosaic(frames, 512), (height, 512))
            row(f"{height} rows of 512", *rows_row(client, scan))
        client.cluster(np.eye(2))  # the first request loads scikit-learn
        for method, count in itertools.product(("structures", "rra"), (100, 10**4, 10**6)):
            points, _ = random_scene(np.random.default_rng(0), each=count // 10)
            row(
                f"`{method}`, {count:,} points", *clustering_row(folder, client, points, method)
            )


if __name__ == "__main__":
    main(sys.argv[1])
