"""Measures similarity by compression. It prints Markdown tables.

python benchmarks/similarity.py tiles CORPUS     each measure on analysis/tiles/eurosat.npz
python benchmarks/similarity.py many CORPUS      `cbic cluster` on tiles cut from kodak/test
python benchmarks/similarity.py changes CORPUS   changes planted in kodak/test
python benchmarks/similarity.py sizes CORPUS     time against the size of an image
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform
from sklearn.metrics import average_precision_score, confusion_matrix

import cbic
from cbic_analysis import change_map, distance_matrix, rank_similar
from cbic_analysis.similarity.distances import MEASURES
from cbic_analysis.similarity.grouping import group_by_distances
from cbic_tools.images import images_under

SHUFFLES, PER_CLASS, SIDE = 50, 10, 64


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def pictures(corpus):
    return [image.pixels for image in images_under([corpus / "kodak/test"])]


def accuracy(found, labels):
    """Under the best matching of groups to classes."""
    counts = confusion_matrix(labels, found)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)


def by_average_linkage(distances, groups):
    tree = hierarchy.linkage(squareform(distances), "average")
    return hierarchy.fcluster(tree, groups, "maxclust")


def tiles(corpus):
    data, random = np.load(corpus / "analysis/tiles/eurosat.npz"), np.random.default_rng(0)
    order = random.permutation(len(data["labels"]))
    images, labels = data["images"][order], data["labels"][order]
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    sets = np.vstack(
        [
            np.hstack([random.permutation(each).reshape(-1, PER_CLASS) for each in classes])
            for _ in range(SHUFFLES)
        ]
    )
    print_row("Measure", "Nearest neighbour", "Grouping", "By average linkage", "Seconds")
    print_row(*["---"] * 5)
    for measure, compressor in [*((each, None) for each in MEASURES), ("ncd", "cbic")]:
        distances, seconds = timed(distance_matrix, images, measure, compressor=compressor)
        nearest = np.where(np.eye(len(labels)), np.inf, distances).argmin(axis=1)
        scores = [np.mean(labels[nearest] == labels)]
        for method in (lambda *given: group_by_distances(*given).labels, by_average_linkage):
            found = [method(distances[np.ix_(each, each)], len(classes)) for each in sets]
            scores.append(np.mean(list(map(accuracy, found, labels[sets]))))
        name = f"`{measure}`" + (f" with {compressor}" if compressor else "")
        print_row(name, *(f"{score:.1%}" for score in scores), f"{seconds:.2f}")


def many(corpus):
    sources, random, written = pictures(corpus), np.random.default_rng(0), 0
    print_row("Tiles", "Seconds", "Peak memory")
    print_row(*["---"] * 3)
    with TemporaryDirectory() as work:
        (folder := Path(work, "tiles")).mkdir()
        for count in (100, 1000, 10_000):
            for number in range(written, count):
                source = sources[number % len(sources)]
                y, x = random.integers(np.subtract(source.shape[:2], SIDE))
                imagecodecs.imwrite(
                    folder / f"{number}.png", source[y : y + SIDE, x : x + SIDE]
                )
            written = count
            words = [sys.executable, "-m", "cbic_tools", "cluster", "tiles", "--force"]
            _, seconds = timed(subprocess.run, words, cwd=work, check=True, capture_output=True)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            print_row(f"{count:,}", f"{seconds:.1f}", f"{peak / 1024:,.0f} MiB")


def acquired_again(picture, other, random):
    """With four squares of another picture, another tone curve, noise and a slight shift."""
    after, planted = picture.astype(float), np.zeros(picture.shape[:2], bool)
    for side in (8, 16, 32, 64):
        y, x = random.integers(np.subtract(planted.shape, side))
        after[y : y + side, x : x + side] = other[200 : 200 + side, 200 : 200 + side]
        planted[y : y + side, x : x + side] = True
    after = ndimage.shift(after, [*random.uniform(-0.5, 0.5, 2), 0], order=1, mode="nearest")
    after = 230 * (after / 255) ** random.uniform(0.7, 1.4) + random.normal(10, 3, after.shape)
    return after.clip(0, 255).astype(np.uint8), planted


def changes(corpus):
    def difference(*pair):
        first, second = ((each - each.mean((0, 1))) / each.std((0, 1)) for each in pair)
        return ndimage.gaussian_filter(np.abs(first - second).mean(axis=-1), 1.5)

    def stream_bits(before, after):
        return ndimage.gaussian_filter(cbic.explain(after, reference=before).bits.sum(-1), 1.5)

    maps = {
        "`change_map`": lambda *pair: np.nan_to_num(change_map(*pair).bits),
        "smoothed difference, after matching gain and offset": difference,
        "smoothed bits of `cbic.explain` with a reference": stream_bits,
    }
    sources, random = pictures(corpus), np.random.default_rng(0)
    cases = [
        (each, *acquired_again(each, sources[n - 1], random)) for n, each in enumerate(sources)
    ]
    print_row("Map", "Average precision")
    print_row("---", "---")
    for name, draw in maps.items():
        scores = [
            average_precision_score(planted.ravel(), draw(before, after).ravel())
            for before, after, planted in cases
        ]
        print_row(name, f"{np.mean(scores):.2f}")


def sizes(corpus):
    source, random = pictures(corpus)[0], np.random.default_rng(0)
    change_map(source, source)  # loads SciPy
    print_row("Colour image", "Its model, ms", "`change_map`, s")
    print_row(*["---"] * 3)
    for side in (64, 512, 2048, 4096):
        image = np.pad(source, [(0, side), (0, side), (0, 0)], "symmetric")[:side, :side]
        later = image + random.normal(0, 3, image.shape).astype(np.float32)
        model = timed(rank_similar, image, [image] * 19)[1] / 20
        print_row(
            f"{side}x{side}", f"{1000 * model:.1f}", f"{timed(change_map, image, later)[1]:.2f}"
        )


if __name__ == "__main__":
    measures = {each.__name__: each for each in (tiles, many, changes, sizes)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("corpus", type=Path)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.corpus)
