"""What RRA, MSV and StructureFinder have in common."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scenes import among_outliers, misclassified, patch
from sklearn.utils.estimator_checks import parametrize_with_checks

import cbic
import cbic_analysis as ca

METHODS = ["structures", "rra", "msv"]
every_method = pytest.mark.parametrize("method", METHODS)


@parametrize_with_checks(
    [ca.StructureFinder(), ca.StructureFinder("point"), ca.RRA(), ca.MSV()]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def scene(random):
    parts = [
        patch(random, 50, [0, 0], [0.9, 0.9], 0.005),
        patch(random, 40, [0, 0], [0.9, -0.5], 0.005),
    ]
    return among_outliers(random, parts, 40)


def labels_of(points, method, **parameters):
    return ca.cluster(points, method, parameters)["labels"]


@every_method
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 1e9), (1e9, 0), (1e-9, 0), (1e-9, 1e-3), (3, -7)]
)
def test_moving_and_scaling_change_no_label(method, scene, scale, shift):
    points, _ = scene
    assert np.array_equal(labels_of(points * scale + shift, method), labels_of(points, method))


@pytest.mark.parametrize("method", ["structures", "rra"])
def test_repeated_points_spoil_nothing(method, scene):
    points, truth = scene
    crowded = np.vstack([points, points[::3], np.tile([0.8, 0.1], (5000, 1))])
    labels = labels_of(crowded, method)[: len(points)]
    assert misclassified(truth[truth >= 0], labels[truth >= 0]) < 0.04


@every_method
def test_a_seed_gives_one_result_on_any_thread(method, scene):
    with ThreadPoolExecutor(4) as pool:
        runs = list(
            pool.map(lambda _: ca.cluster(scene[0], method, {"random_state": 5}), range(8))
        )
    assert len({repr(run) for run in runs}) == 1


@every_method
@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.empty((0, 2)), "0 sample"),
        ([[1, 2]], "n_samples=1|1 sample"),
        ([[1, 2]] * 30, "the same"),
        ([[1, 2], [3, np.nan], [5, 6]], "NaN"),
        ([[1, 2], [3, np.inf], [5, 6]], "infinity"),
        ([1, 2, 3], "Expected 2D"),
        (np.ones((3, 3, 3)), "dim 3"),
        ([[1e300, 2], [3, 4], [5, 6]], "too large"),
    ],
)
def test_unusable_points_are_refused_with_the_cause(method, points, cause):
    with pytest.raises(ValueError, match=cause):
        ca.cluster(points, method)


def test_a_shape_must_fit_in_the_space(scene):
    for estimator in (ca.StructureFinder("plane"), ca.RRA("plane"), ca.MSV(shapes=["plane"])):
        with pytest.raises(ValueError, match="a plane needs points of at least 3 dimensions"):
            estimator.fit(scene[0])
    with pytest.raises(ValueError, match="up to 32 dimensions"):
        ca.StructureFinder().fit(np.eye(33))


def test_points_in_line_define_no_plane():
    points = np.arange(30)[:, None] * [1, 2, 3]
    assert ca.StructureFinder("plane").fit(points).shapes_ == []
    with pytest.raises(ValueError, match="in line"):
        ca.RRA("plane").fit(points)


@every_method
@pytest.mark.parametrize("value", ["many", -3.5, np.nan, {"a": 1}, [None], [[1], 2], b"x", []])
def test_a_bad_parameter_is_named(method, value, scene):
    for name in ca.METHODS[method].build().get_params():
        with pytest.raises(ValueError, match=name):
            ca.cluster(scene[0], method, {name: value})


@every_method
def test_a_job_can_be_cancelled(method, scene):
    cancel = cbic.Cancel()
    cancel.set()
    with pytest.raises(cbic.CancelledError):
        ca.cluster(scene[0], method, cancel=cancel)


AWKWARD = st.sampled_from([0, 1, -1, 2, 0.5, 1e-9, 1e9, 1e-40, 1e40]) | st.floats(-9, 9)


@settings(max_examples=300)
@pytest.mark.filterwarnings("error")
@given(
    st.integers(1, 40).flatmap(lambda n: arrays(float, (n, 3), elements=AWKWARD)),
    st.sampled_from([ca.StructureFinder, ca.RRA]),
    st.lists(st.sampled_from(["point", "line", "plane", "circle"]), min_size=1, unique=True),
)
def test_awkward_points_never_give_a_shape_that_is_not_finite(points, estimator, shapes):
    try:
        found = estimator(shapes).fit(points)
    except ValueError as error:
        assert any(cause in str(error) for cause in ("the same", "too small"))
        return
    assert found.labels_.max() == len(found.shapes_) - 1
    assert all(
        np.isfinite(part).all() for shape in found.shapes_ for part in astuple(shape)[1:]
    )
