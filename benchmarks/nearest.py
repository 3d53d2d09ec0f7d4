"""Nearest search and the effort `thesis`, with libraries of growing size.

    python benchmarks/nearest.py TRAINING_FOLDER TEST_FOLDER [MILLIONS ...]

Training images are taken in gray, and turned and mirrored once they run out.
Recall is against exhaustive search, counting a tie as found.
"""

import multiprocessing
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
from scaling import peak_since_reset

import cbic
from cbic._explain import PatchIndex
from cbic_tools.images import images_under

FALLOFF, QUERIES = 1.5, 24


def gray_frames(folder, samples):
    for variant in range(8):
        for image in images_under([folder]):
            frame = image.pixels
            if frame.ndim == 3:
                frame = np.rint(frame @ [0.299, 0.587, 0.114]).astype(frame.dtype)
            yield np.rot90(frame.T if variant > 3 else frame, variant)
            if (samples := samples - frame.size) <= 0:
                return


def build(folder, path, patches):
    start = time.perf_counter()
    cbic.build_library(
        gray_frames(folder, max(patches, 20_000_000)), path, ["thesis"], patches=patches
    )
    return time.perf_counter() - start, peak_since_reset() / 1e9


def recall(library, planes):
    index, random = PatchIndex(library), np.random.default_rng(0)
    chosen = [planes[i % len(planes)] for i in range(QUERIES)]
    queries = np.array([index.centred(p, *random.integers(p.shape)) for p in chosen])
    weights = ((index.tiers + 1.0) ** -FALLOFF).astype("f4")
    weights /= weights.sum()
    nearest = np.full((QUERIES, 200), np.inf)
    for first in range(0, len(index), 1 << 15):
        patches = index[np.arange(first, min(first + (1 << 15), len(index)))][:, :-1]
        distances = [np.abs(patches - query[:-1]) @ weights for query in queries]
        nearest = np.partition(np.hstack([nearest, distances]), 199)[:, :200]
    found = [index.search(query, FALLOFF)[1] for query in queries]
    return np.mean(found <= nearest.max(axis=1, keepdims=True) * 1.0001)


def main(training, test, *millions):
    planes = [image.pixels for image in images_under([Path(test)])]
    samples = sum(plane.size for plane in planes)
    print("| patches | build | peak memory | file | recall | bits | encode | 60 x JPEG XL e9 |")
    print("|---|---|---|---|---|---|---|---|")
    for count in (int(float(m) * 1e6) for m in millions or (8, 20, 80)):
        with (
            TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(1) as pool,
        ):
            path = Path(folder, "patches.cbl")
            seconds, gigabytes = pool.apply(build, (Path(training), path, count))
            library = cbic.Library(path)
            library.verify()
            start = time.process_time()
            size = sum(
                len(cbic.encode(plane, library, "thesis", threads=1)) for plane in planes
            )
            middle = time.process_time()
            for plane in planes:
                imagecodecs.jpegxl_encode(plane, lossless=True, effort=9, numthreads=1)
            ours, theirs = middle - start, 60 * (time.process_time() - middle)
            print(
                f"| {library.notes['patches']:,} | {seconds:.0f} s | {gigabytes:.2f} GB "
                f"| {library.size / 1e9:.2f} GB | {recall(library, planes):.2f} "
                f"| {8 * size / samples:.3f} | {ours / samples * 1e6:.0f} µs "
                f"| {theirs / samples * 1e6:.0f} µs |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
