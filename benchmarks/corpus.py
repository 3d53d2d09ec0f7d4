"""Size and speed on every set of a corpus, beside the peers in the same run.

    python benchmarks/corpus.py CORPUS [SET ...] [--plot PICTURE]

A set is a folder with `test` frames, and `train` frames to build its library.
`classic` and `kodak` learn from `photos/train`, in gray for `classic`; other
sets without `train` use the built-in library. It prints Markdown tables.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

import cbic
from cbic_tools import plots
from cbic_tools.images import images_under
from cbic_tools.peers import all_peers
from cbic_tools.replay import Contender, replay

EFFORTS = ("fast", "high", "max")
SIZE = "size_over_best_jpeg_xl"
ENCODE, DECODE = SPEEDS = [f"{way}_megasamples_per_second" for way in ("encode", "decode")]


def training_frames(corpus, name):
    folder = corpus / ("photos" if name in ("classic", "kodak") else name) / "train"
    frames = [image.pixels for image in images_under([folder])] if folder.is_dir() else []
    if name == "classic":
        return [np.rint(frame @ [0.299, 0.587, 0.114]).astype("u1") for frame in frames]
    return frames


def contender(name, library, effort):
    return Contender(
        name,
        lambda image: cbic.encode(image.pixels, library, effort, axes=image.axes, threads=1),
        partial(cbic.decode, library=library, threads=1),
    )


def build(corpus, name, folder):
    builds, libraries = [], {}
    frames = training_frames(corpus, name)
    for efforts in [EFFORTS[:1], EFFORTS] if frames else []:
        start, path = time.process_time(), folder / f"{name}-{len(efforts)}.cbl"
        library = cbic.build_library(frames, path, efforts)
        builds += [f"{time.process_time() - start:.0f} s", f"{library.size / 1000:,.0f} KB"]
        libraries = dict.fromkeys(efforts, library) | libraries
    search = libraries["fast"].notes["search"] if frames else "built-in"
    return libraries, [search, *builds]


def measure(corpus, name, libraries):

    contenders = [contender(f"cbic {e}", libraries.get(e), e) for e in EFFORTS]
    contenders += [contender(f"cbic {e}, built-in", None, e) for e in EFFORTS[:2]]
    report = replay(
        images_under([corpus / name / "test"]), contenders, list(all_peers(1).values()), 5
    )
    return {row["codec"]: row for row in report["codecs"]}


def print_table(titles, rows):
    print()
    for row in [titles, ["---"] * len(titles), *rows]:
        print("|", " | ".join(row), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    names = arguments.sets or sorted(
        path.parent.name for path in arguments.corpus.glob("*/test")
    )
    with TemporaryDirectory() as folder:
        # Builds count processor time, so they may run side by side.
        with ProcessPoolExecutor() as pool:
            results = pool.map(partial(build, arguments.corpus, folder=Path(folder)), names)
            built = dict(zip(names, results, strict=True))
        sets = {name: measure(arguments.corpus, name, built[name][0]) for name in names}

    def cell(row, key, digits):
        return f"{row[key]:.{digits}f}" if key in row else "-"

    sized = [codec for codec in sets[names[0]] if "XL" not in codec]
    print_table(
        ["set", "JPEG XL best, bits", *sized],
        [
            [
                name,
                f"{rows['cbic fast']['bits_per_sample'] / rows['cbic fast'][SIZE]:.3f}",
                *(cell(rows[c], SIZE, 3) for c in sized),
            ]
            for name, rows in sets.items()
        ],
    )
    means = [
        {"codec": codec}
        | {
            key: geometric_mean(
                rows[codec][key] for rows in sets.values() if key in rows[codec]
            )
            for key in (SIZE, *SPEEDS)
        }
        for codec in sets[names[0]]
        if "," not in codec and any(SIZE in rows[codec] for rows in sets.values())
    ]
    timed = [row["codec"] for row in means if row["codec"] != "PNG"]
    print_table(
        ["set", *timed],
        [
            [name, *(f"{cell(rows[c], ENCODE, 1)} / {cell(rows[c], DECODE, 1)}" for c in timed)]
            for name, rows in (
                sets | {"geometric mean": {r["codec"]: r for r in means}}
            ).items()
        ],
    )
    print_table(
        ["set", "search", "`fast`: time", "size", "all three: time", "size"],
        [[name, *builds] for name, (_, builds) in built.items() if len(builds) > 1],
    )
    if arguments.plot:
        shared = [rows for rows in sets.values() if all(SIZE in row for row in rows.values())]
        points = [
            {"codec": codec}
            | {
                key: geometric_mean(rows[codec][key] for rows in shared)
                for key in (SIZE, *SPEEDS)
            }
            for codec in (row["codec"] for row in means)
        ]
        title = f"Geometric mean of {len(shared)} sets, one thread"
        plots.save(
            plots.speed_figure(title, points, SIZE, "size / JPEG XL's best"),
            arguments.plot,
            overwrite=True,
        )


if __name__ == "__main__":
    main()
