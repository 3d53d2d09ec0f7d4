"""StructureFinder and RRA against their targets, beside sequential RANSAC.

    python benchmarks/clustering.py ANALYSIS_DATA_FOLDER

The folder holds lines/*.npz and planes/*.npz. It needs scikit-image and open3d-cpu.
"""

import resource
import sys
from pathlib import Path

import numpy as np
import open3d
from skimage.measure import CircleModel, LineModelND, ransac

sys.path.append(str(Path(__file__).parents[1] / "tests" / "analysis"))
import thesis_examples
from reporting import row, table, timed
from scenes import misclassified, random_scene

from cbic_analysis import RRA, StructureFinder

seeded = np.random.default_rng

SEEDS = 20
TRIALS = 1000
THRESHOLDS = (0.0075, 0.01, 0.0125, 0.015, 0.02, 0.03)
ROOM = {
    "floor": (2, -1.28),
    "ceiling": (2, 1.66),
    "south wall": (1, -1.47),
    "north wall": (1, 3.1),
    "west wall": (0, -2.57),
}
"""The axis across each surface of room_scan1, and where it is, read from plots of the scan."""


def found_and_timed(shape, points):
    runs = [timed(StructureFinder(shape, seed).fit, points) for seed in range(SEEDS)]
    return [finder for finder, _ in runs], np.median([seconds for _, seconds in runs])


def sequential_ransac(points, shape, count, threshold, seed=0):
    """Afterwards each point joins its nearest model, which helps it."""
    model, size = (CircleModel, 3) if shape == "circle" else (LineModelND, 2)
    left, distances = points, []
    for _ in range(count):
        fitted, inliers = ransac(left, model, size, threshold, max_trials=TRIALS, rng=seed)
        distances.append(np.abs(fitted.residuals(points)))
        left = left[~inliers]
    return np.where(np.min(distances, axis=0) < threshold, np.argmin(distances, axis=0), -1)


def true_models(points, truth, shape):
    """The most probable labels under models fitted to the true points: a practical floor."""
    scores = [np.full(len(points), np.log(np.sum(truth < 0) / np.ptp(points, axis=0).prod()))]
    for own in (truth == label for label in range(truth.max() + 1)):
        if shape == "circle":
            model = CircleModel.from_estimate(points[own])
            length, inside = 2 * np.pi * model.radius, True
        else:
            model = LineModelND.from_estimate(points[own])
            along = points @ model.direction
            length = np.ptp(along[own])
            inside = (along >= along[own].min()) & (along <= along[own].max())
        off = model.residuals(points)
        noise = np.sqrt(np.mean(off[own] ** 2))
        density = (
            np.log(own.sum() / length / noise / np.sqrt(2 * np.pi)) - (off / noise) ** 2 / 2
        )
        scores.append(np.where(inside, density, -np.inf))
    return np.argmax(scores, axis=0) - 1


def lines(folder):
    table(
        "Set", "Wrong", "Right count", "ms", "RANSAC wrong", "RANSAC ms", "Speed", "True models"
    )
    for name in ("stair4", "star5", "star11", "circles5"):
        data, shape = (
            np.load(folder / f"lines/{name}.npz"),
            "circle" if "circ" in name else "line",
        )
        points, truth = data["points"], data["labels"].astype(int) - 1
        count = truth.max() + 1
        finders, seconds = found_and_timed(shape, points)
        wrong = [misclassified(truth, finder.labels_) for finder in finders]
        peer = []
        for threshold in THRESHOLDS:
            runs = [
                timed(sequential_ransac, points, shape, count, threshold, s) for s in range(3)
            ]
            errors = [misclassified(truth, labels) for labels, _ in runs]
            peer.append((np.mean(errors), min(taken for _, taken in runs)))
        peer_wrong, peer_seconds = min(peer)
        row(
            name,
            f"{np.mean(wrong):.1%} ({min(wrong):.1%} to {max(wrong):.1%})",
            f"{sum(len(finder.shapes_) == count for finder in finders)} of {SEEDS}",
            f"{seconds * 1e3:.1f}",
            f"{peer_wrong:.1%}",
            f"{peer_seconds * 1e3:.0f}",
            f"{peer_seconds / seconds:.0f}x",
            f"{misclassified(truth, true_models(points, truth, shape)):.1%}",
        )


def fresh_scenes(count=100):
    table("Five shapes", "Outliers", "Right count", "Wrong", "Found in noise alone")
    for shape, each in (("line", 50), ("circle", 50), ("plane", 150)):
        for outliers in (0.5, 0.65, 0.75):
            random, right, wrong, false = seeded(2027), 0, [], 0
            for _ in range(count):
                points, truth = random_scene(random, shape, 5, each, outliers)
                finder = StructureFinder(shape).fit(points)
                right += len(finder.shapes_) == 5
                wrong.append(misclassified(truth, finder.labels_))
                false += len(finder.fit(points[truth < 0]).shapes_)
            row(
                f"{shape}s of {each}",
                f"{outliers:.0%}",
                f"{right}%",
                f"{np.mean(wrong):.1%}",
                false,
            )


def open3d_planes(points, count, threshold):
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
    planes = []
    for _ in range(count):
        planes.append(cloud.segment_plane(threshold, 3, TRIALS)[1])
        cloud = cloud.select_by_index(planes[-1], invert=True) if len(planes) < count else None
    return planes


def open3d_ms(points, count, threshold):
    seconds = [timed(open3d_planes, points, count, threshold)[1] for _ in range(7)]
    return f"{1e3 * np.median(seconds):.1f}"


def overlap(truth, found):
    return np.sum(truth & found) / np.sum(truth | found)


def tables(folder):
    table(
        "Scan",
        "Table",
        "Planes",
        "ms",
        "Open3D table",
        "Its ms for the table",
        "For as many planes",
    )
    for path in sorted(folder.glob("planes/osd*.npz")):
        points, truth = np.load(path)["points"], np.load(path)["labels"] == 1
        finders, seconds = found_and_timed("plane", points)
        overlaps = [overlap(truth, finder.labels_ == 0) for finder in finders]
        count = int(np.median([len(finder.shapes_) for finder in finders]))
        peer, threshold = max(
            (overlap(truth, np.isin(np.arange(len(points)), open3d_planes(points, 1, t)[0])), t)
            for t in (0.003, 0.005, 0.0075, 0.01, 0.02)
        )
        row(
            path.stem,
            f"{np.mean(overlaps):.1%} (least {min(overlaps):.1%})",
            count,
            f"{seconds * 1e3:.1f}",
            f"{peer:.1%}",
            open3d_ms(points, 1, threshold),
            open3d_ms(points, count, threshold),
        )


def room(folder):
    points = np.load(folder / "planes/room_scan1.npz")["points"]
    finders, seconds = found_and_timed("plane", points)
    table(*ROOM, "ms", "Open3D ms for five planes")

    def has(finder, axis, place):
        return any(
            abs(s.normal[axis]) > 0.98 and abs(s.center[axis] - place) < 0.15 and s.size > 500
            for s in finder.shapes_
        )

    counts = [sum(has(finder, *where) for finder in finders) for where in ROOM.values()]
    row(
        *(f"{n} of {SEEDS}" for n in counts), f"{seconds * 1e3:.0f}", open3d_ms(points, 5, 0.05)
    )


def scaling():
    table("Points, half of them outliers", "Lines, s", "Planes, s", "RRA, s", "Peak MB so far")
    for count in (10**4, 10**5, 10**6, 10**7):
        seconds = []
        for estimator in (StructureFinder("line"), StructureFinder("plane"), RRA()):
            shape = getattr(estimator, "shapes", "line")
            points, _ = random_scene(seeded(1), shape, 5, count // 10)
            seconds.append(f"{timed(estimator.fit, points)[1]:.2f}")
        row(f"{count:,}", *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000)


def thesis():
    table("Example", "Equal to exact search", "Worst excess error", "ms", "Exact search, ms")
    for example, settings, count in (
        (thesis_examples.cross, {"start": "random"}, 2),
        (thesis_examples.s_curve, {"lam": 50}, 3),
        (thesis_examples.lines_in_space, {"lam": 50}, 3),
        (thesis_examples.planes, {"shape": "plane", "lam": 50}, 2),
    ):
        ratios, times = [], []
        for seed in range(SEEDS):
            points, _ = example(seeded(seed))
            descent, quick = timed(RRA(**settings).fit, points)
            exact, slow = timed(RRA(**settings, n_shapes=count).fit, points)
            ratios.append(descent.error_ / exact.error_)
            times.append((quick, slow))
        quick, slow = np.max(times, axis=0) * 1e3
        equal = f"{np.sum(np.isclose(ratios, 1))} of {SEEDS}"
        row(example.__name__, equal, f"{np.max(ratios) - 1:.1%}", f"{quick:.0f}", f"{slow:.0f}")


if __name__ == "__main__":
    for part in (lines, tables, room):
        part(Path(sys.argv[1]))
    for part in (fresh_scenes, thesis, scaling):
        part()
