import numpy as np
import pytest
from scenes import among_outliers, arc, corner_depth, misclassified, patch, random_scene

from cbic_analysis import StructureFinder, depth_to_points


def kinds(finder):
    return sorted(shape.kind for shape in finder.shapes_)


@pytest.mark.parametrize(("kind", "each"), [("line", 50), ("circle", 100), ("plane", 150)])
def test_the_count_is_found_in_nine_scenes_of_ten(random, kind, each):
    right = 0
    for _ in range(40):
        count = random.integers(2, 6)
        points, _ = random_scene(random, kind, count, each, outliers=random.uniform(0.5, 0.75))
        right += len(StructureFinder(kind).fit(points).shapes_) == count
    assert right >= 36


@pytest.mark.parametrize("count", [3, 10, 100, 2000, 10_000])
@pytest.mark.parametrize(
    ("shapes", "sides"),
    [
        ("line", (1, 1)),
        ("line", (640, 200)),
        (["point", "circle"], (1, 1)),
        ("plane", (1, 2, 1)),
    ],
)
def test_nothing_is_found_in_uniform_noise(random, shapes, sides, count):
    found = StructureFinder(shapes).fit(random.random((count, len(sides))) * sides)
    assert found.shapes_ == [] and set(found.labels_) == {-1}


@pytest.mark.parametrize("outline", ["pixels", "disc", "turned", "gaussian", "strip"])
def test_nothing_is_found_in_the_outline_or_the_grid_of_the_noise(random, outline):
    square = random.uniform(-1, 1, (1000, 2))
    points = {
        "pixels": (square * 25).round(),
        "disc": square[np.hypot(*square.T) < 1],
        "turned": square @ [[1, 1], [-0.5, 0.5]],
        "gaussian": random.normal(size=(1000, 2)),
        "strip": square * (8, 1),
    }[outline]
    assert StructureFinder().fit(points).shapes_ == []


def test_extent_and_noise_are_measured(random):
    parts = [
        patch(random, 600, [0, 0.5], [0.8, 0], 0.02),
        patch(random, 300, [0, 0], [0, 0.3], 0.004),
    ]
    points, truth = among_outliers(random, parts, 900)
    found = StructureFinder().fit(points)
    long, short = found.shapes_
    assert np.sort(long.at(long.extent.T), axis=0) == pytest.approx(
        np.array([[-0.8, 0.5], [0.8, 0.5]]), abs=0.04
    )
    assert np.ptp(short.extent) == pytest.approx(0.6, abs=0.03)
    assert np.abs(short.normal) == pytest.approx([1, 0], abs=0.01)
    assert (long.noise, short.noise) == pytest.approx((0.02, 0.004), rel=0.15)
    assert [long.size, short.size] == np.bincount(found.labels_ + 1)[1:].tolist()
    assert misclassified(truth, found.labels_) < 0.06
    assert found.predict([[0.7, 0.5], [0, 0.2], [0, -0.6], [1e9, 0.5]]).tolist() == [
        0,
        1,
        -1,
        -1,
    ]


def test_a_square_is_measured_along_its_edges(random):
    sides = np.linalg.qr(random.normal(size=(3, 2))).Q.T / 2
    points, _ = among_outliers(random, [patch(random, 1500, [0, 0, 0], sides, 0.003)], 500)
    (square,) = StructureFinder("plane").fit(points).shapes_
    assert np.ptp(square.extent, axis=1) == pytest.approx([1, 1], abs=0.07)


def test_an_arc_is_measured_in_space_too(random):
    flat = arc(random, 200, (0.1, -0.2), 0.6, 0.003, turn=np.pi)
    lifted = flat @ [[0.6, 0, 0.8], [0, 1, 0]] + random.normal(0, 0.003, (200, 3))
    for part in (flat, lifted):
        (found,) = StructureFinder("circle").fit(among_outliers(random, [part], 200)[0]).shapes_
        assert found.radius == pytest.approx(0.6, rel=0.01)
        assert np.ptp(found.extent) == pytest.approx(0.6 * np.pi, rel=0.05)


def test_each_structure_gets_its_own_kind(random):
    parts = [
        patch(random, 60, [-0.6, 0.6], [], 0.02),
        patch(random, 60, [0, -0.7], [0.8, 0.1], 0.006),
        arc(random, 90, (0.3, 0.3), 0.4, 0.006),
    ]
    points, truth = among_outliers(random, parts, 200)
    found = StructureFinder(["point", "line", "circle"]).fit(points)
    assert kinds(found) == ["circle", "line", "point"]
    assert misclassified(truth, found.labels_) < 0.06
    parts = [
        patch(random, 40, [-0.6, 0.6, 0.6], [], 0.02),
        patch(random, 60, [0.5, -0.3, 0.4], [0.3, 0.6, 0.4], 0.01),
        patch(random, 200, [0, 0, -0.7], [[0.9, 0, 0], [0, 0.9, 0.1]], 0.01),
    ]
    found = StructureFinder(["point", "line", "plane"]).fit(
        among_outliers(random, parts, 200)[0]
    )
    assert kinds(found) == ["line", "plane", "point"]


@pytest.mark.parametrize(
    ("centres", "half_side"),
    [([[-0.55, 0], [0.55, 0]], [0.35, 0]), ([[0, -0.02], [0, 0.02]], [0.8, 0])],
    ids=["in line", "side by side"],
)
def test_close_segments_are_told_apart(random, centres, half_side):
    parts = [patch(random, 100, centre, half_side, 0.004) for centre in centres]
    points, truth = among_outliers(random, parts, 200)
    assert misclassified(truth, StructureFinder().fit_predict(points)) < 0.05


def test_an_unevenly_sampled_line_is_one_structure(random):
    x = 1 / random.uniform(1, 8, 1500)
    points = np.c_[x, x + random.normal(size=1500) * (0.001 + 0.003 * x)]
    assert kinds(StructureFinder().fit(points)) == ["line"]


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("direction", [(1, 0), (1, 2), (1, 2, 3), (1, 0, 0, 2, 0, 1)])
def test_a_lone_line_is_found(random, direction, noise):
    points = np.linspace(0, 1, 60)[:, None] * direction + random.normal(
        0, noise, (60, len(direction))
    )
    assert set(StructureFinder().fit_predict(points)) == {0}


def test_a_level_line_is_not_taken_for_rounding(random):
    points, _ = among_outliers(random, [patch(random, 60, [0, 0], [1, 0], 0)], 30)
    assert StructureFinder().fit(points).shapes_[0].noise < 1e-9


def test_small_structures_are_found_among_many_points(random):
    parts = [
        patch(random, 40_000, [0, -0.5], [1, 0.1], 0.003),
        patch(random, 400, [0, 0.5], [0.3, 0.2], 0.001),
    ]
    points, truth = among_outliers(random, parts, 40_000)
    found = StructureFinder().fit(points)
    assert kinds(found) == ["line", "line"]
    assert misclassified(truth, found.labels_) < 0.01


def test_far_strays_change_nothing(random):
    points, truth = random_scene(random)
    for distance in (8, 1e9):
        labels = StructureFinder().fit_predict(np.vstack([points, distance * np.eye(2)]))
        assert labels.max() == 4 and labels[-2:].tolist() == [-1, -1]
        assert misclassified(truth, labels[:-2]) < 0.08


def test_the_planes_of_a_depth_frame_are_found():
    depth, truth, intrinsics = corner_depth()
    depth = (100_000 / (100_000 / depth).round()).astype(np.uint16)  # steps of disparity
    depth[:10], depth[-1] = 0, 65535
    points, measured = depth_to_points(depth, *intrinsics)
    assert measured.sum() == len(points) == 109 * 160
    found = StructureFinder("plane").fit(points)
    assert kinds(found) == ["plane"] * 3
    assert misclassified(truth[measured], found.labels_) < 0.06
