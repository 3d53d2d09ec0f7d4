"""Ingests a corpus's sensor frames, shuffled into one folder, with `--families`.

    python benchmarks/families.py CORPUS

Each folder of CORPUS with `train` and `test` frames is a sensor. The archive is set beside
three ways to give each sensor one library, all of which are told the sensors.
"""

import argparse
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cbic
from cbic_tools.archive.manifest import Manifest
from cbic_tools.images import images_under


def ingest(source, archive, *options):
    """Its files' entries, and the size of each of its libraries."""
    words = [sys.executable, "-m", "cbic_tools", "ingest", source, archive, *options]
    subprocess.run(words, check=True, capture_output=True)
    with Manifest(archive) as manifest:
        return list(manifest.stored()), {e.library: e.size for e in manifest.libraries}


def totals(*archives):
    return (
        sum(entry.stored_size for files, _ in archives for entry in files),
        sum(sum(libraries.values()) for _, libraries in archives),
    )


def with_built_library(folder, work, max_size):
    name = work / f"{folder.parent.name}-{max_size}"
    frames = (image.pixels for image in images_under([folder]))
    library = cbic.build_library(frames, f"{name}.cbl", ["fast"], max_size=max_size)
    return ingest(folder, name, "-l", library.path)


def shuffle_into(tree, folders):
    """Returns each new name's sensor."""
    files = [path for folder in folders for path in sorted(folder.iterdir())]
    random.Random(0).shuffle(files)
    tree.mkdir()
    names = {f"{number:04}": path for number, path in enumerate(files)}
    for name, path in names.items():
        shutil.copy(path, tree / name)
    return {name: path.parents[1].name for name, path in names.items()}


def main(corpus, work):
    sensors = [
        each
        for each in sorted(corpus.iterdir())
        if (each / "train").is_dir() and (each / "test").is_dir()
    ]
    folders = [sensor / "train" for sensor in sensors]
    sensor_of = shuffle_into(work / "tree", folders)
    start = time.perf_counter()
    files, libraries = families = ingest(work / "tree", work / "families", "--families")
    print(
        f"{len(files)} files, {len(libraries)} libraries, {time.perf_counter() - start:.0f} s"
    )
    caps = []
    for sensor in sensors:
        taken = Counter(
            entry.library for entry in files if sensor_of[entry.path] == sensor.name
        )
        caps.append(max(64_000, libraries[taken.most_common(1)[0][0]]))
        print(f"{sensor.name:12}", *(f"{count} took {name}" for name, count in taken.items()))

    rows = {
        "`--families`": [families],
        "one library for the whole tree": [ingest(work / "tree", work / "plain")],
        "`cbic ingest` of each folder": [ingest(f, work / f.parent.name) for f in folders],
        "`cbic build` of each, as large as its family's": [
            with_built_library(f, work, cap) for f, cap in zip(folders, caps, strict=True)
        ],
        "`cbic build` of each, with no cap": [
            with_built_library(f, work, None) for f in folders
        ],
    }
    print(
        "| Way | Stored files, bytes | `--families` takes | Libraries, bytes |\n"
        + "|---" * 4
        + "|"
    )
    for name, archives in rows.items():
        streams, spent = totals(*archives)
        print(
            f"| {name} | {streams:,} | {totals(families)[0] / streams - 1:+.1%} | {spent:,} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        main(arguments.corpus, Path(folder))
