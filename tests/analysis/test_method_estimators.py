"""What the subspace, geometry and FOBI estimators have in common."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import cbic
import cbic_analysis as ca
from cbic_protocol.messages import pack_header, pack_values

SERVED = [
    "gpca",
    "gpca-trimming",
    "gpca-influence",
    "gpca-ransac",
    "alc",
    "motions",
    "bregman-kmeans",
    "bregman-mixture",
    "beta-mixture",
    "gmeans",
]


@parametrize_with_checks(
    [
        ca.ALC(0.5),
        ca.BetaMixture(support=(-200, 200), max_iter=20),
        ca.BregmanKMeans(3),
        ca.BregmanMixture(n_init=1),
        ca.FOBI(),
        ca.FunctionalFOBI(2),
        ca.GMeans(),
        ca.GPCA(),
        ca.MotionSegmentation(),
        ca.SRC(),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def points(random):
    return random.uniform(-1, 1, (60, 4))


@pytest.mark.parametrize("method", SERVED)
def test_results_can_be_sent(method, points):
    results = ca.cluster(points, method)
    assert results["labels"].shape == (60,)
    assert pack_header(pack_values(results)[0])


@pytest.mark.parametrize("method", SERVED)
def test_a_job_can_be_cancelled(method, points):
    cancel = cbic.Cancel()
    cancel.set()
    with pytest.raises(cbic.CancelledError):
        ca.cluster(points, method, cancel=cancel)


@pytest.mark.parametrize("method", SERVED)
@pytest.mark.parametrize("value", ["many", -3.5, np.nan, {"a": 1}, [None], [[1], 2], b"x"])
def test_a_bad_parameter_is_named(method, value, points):
    for name in getattr(ca, ca.METHODS[method].estimator)().get_params():
        with pytest.raises(ValueError, match=name):
            ca.cluster(points, method, {name: value})


@pytest.mark.parametrize("name", ["colour", "n_clusters__x", b"tol"])
def test_an_unknown_parameter_is_named(name, points):
    with pytest.raises(ValueError, match="no parameter"):
        ca.cluster(points, "bregman-kmeans", {name: 1})


@pytest.mark.parametrize("method", SERVED)
def test_bad_points_are_refused(method, points):
    with pytest.raises(ValueError, match="too few samples"):
        ca.cluster(points[:1], method)
    with pytest.raises(ValueError, match="too large"):
        ca.cluster(points * 1e200, method)
    with pytest.raises(ValueError, match="too small"):
        ca.cluster(points * 1e-200, method)
    points[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        ca.cluster(points, method)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", SERVED)
def test_repeated_points_share_a_label(method, points):
    labels = ca.cluster(points[:2].repeat(30, axis=0), method)["labels"]
    assert len(set(labels[:30])) == len(set(labels[30:])) == 1
    assert labels[0] != labels[30]
