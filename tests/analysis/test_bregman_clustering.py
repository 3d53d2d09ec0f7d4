from itertools import product

import numpy as np
import pytest
from known_answers import mislabelled
from pytest import approx
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture

import cbic_analysis as ca
from cbic_analysis.geometry import kmeans
from cbic_analysis.geometry.gmeans import anderson_darling

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DIVERGENCES = [
    {"divergence": "squared"},
    {"divergence": "kl"},
    {"divergence": "itakura-saito"},
    {"divergence": "alpha", "order": 0.5},
    {"divergence": "alpha", "order": 1},
    {"divergence": "beta", "order": 0.5},
    {"divergence": "beta", "order": 3},
]


def test_without_first_variation_the_squared_distance_is_k_means(random):
    points = random.normal(size=(500, 3))
    ours = ca.BregmanKMeans(5, first_variation=False, random_state=3).fit(points)
    theirs = KMeans(5, random_state=3).fit(points)
    assert (ours.labels_ == theirs.labels_).all()
    assert ours.inertia_ == approx(theirs.inertia_)


@pytest.mark.parametrize("multiplies", [1, 100_000])
def test_a_long_job_in_bursts_finds_the_same_clusters(monkeypatch, multiplies):
    points, truth = make_blobs(600, 5, centers=6, random_state=0)
    monkeypatch.setattr(kmeans, "_MULTIPLIES_AT_A_TIME", multiplies)
    assert (
        mislabelled(truth, ca.BregmanKMeans(6, random_state=0).fit_predict(points + 1e9)) == 0
    )


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_single_precision_at_any_scale(scale):
    points, truth = make_blobs(300, 5, centers=4, random_state=0)
    model = ca.BregmanKMeans(4, random_state=0).fit((scale * points).astype(np.float32))
    assert mislabelled(truth, model.labels_) == 0


def test_first_variation_escapes_a_stall():
    points, start = [[0], [2], [3.1]], [[1], [3.1]]
    stalled = ca.BregmanKMeans(2, init=start, first_variation=False).fit(points)
    varied = ca.BregmanKMeans(2, init=start).fit(points)
    assert (list(stalled.labels_), stalled.inertia_) == ([0, 0, 1], approx(2))
    assert (list(varied.labels_), varied.inertia_) == ([0, 1, 1], approx(0.605))


@pytest.mark.parametrize("options", DIVERGENCES, ids=str)
def test_first_variation_never_raises_the_loss(options):
    for seed, count in product(range(5), (12, 80, 8000)):
        points = np.random.default_rng(seed).gamma(2, size=(count, 3))
        plain, varied = (
            ca.BregmanKMeans(4, first_variation=on, random_state=seed, **options).fit(points)
            for on in (False, True)
        )
        assert varied.inertia_ <= plain.inertia_ * (1 + 1e-12)
        table = ca.bregman_divergence(points[:, None], varied.cluster_centers_, **options)
        assert (varied.labels_ == table.argmin(axis=1)).all()
        assert varied.inertia_ == approx(table.min(axis=1).sum())


@pytest.mark.parametrize("options", DIVERGENCES, ids=str)
def test_no_single_move_is_left(options, random):
    points = random.gamma(2, size=(30, 4))
    model = ca.BregmanKMeans(4, random_state=0, **options).fit(points)
    for point, target in product(range(30), range(4)):
        labels = model.labels_.copy()
        labels[point] = target
        groups = [points[labels == label] for label in set(labels)]
        loss = sum(
            ca.bregman_divergence(group, ca.bregman_centroid(group, **options), **options).sum()
            for group in groups
        )
        assert loss >= model.inertia_ - 1e-9


def test_itakura_saito_separates_scales(random):
    truth = np.arange(600) % 3
    points = random.gamma(4, 10.0 ** truth[:, None], (600, 4))
    model = ca.BregmanKMeans(3, divergence="itakura-saito", random_state=0).fit(points)
    assert mislabelled(truth, model.labels_) == 0
    assert (model.predict(points) == model.labels_).all()


@pytest.mark.parametrize("options", [DIVERGENCES[1], DIVERGENCES[3], DIVERGENCES[5]], ids=str)
def test_counts_may_have_zeros(options, random):
    truth = np.arange(300) % 3
    counts = random.poisson(np.kron(np.eye(3), np.ones(8))[truth] * 3 + 0.02)
    model = ca.BregmanKMeans(3, random_state=0, **options).fit(counts)
    assert mislabelled(truth, model.labels_) == 0
    assert np.isfinite(model.inertia_)


def test_an_empty_cluster_is_refilled():
    model = ca.BregmanKMeans(2, divergence="kl", init=[[2], [1e6]], first_variation=False)
    assert mislabelled([0, 0, 1, 1], model.fit_predict([[1], [2], [20], [21]])) == 0


@pytest.mark.parametrize(
    ("family", "name", "model", "log"),
    [
        ("poisson", "rates", stats.poisson, "logpmf"),
        ("exponential", "scales", lambda scale: stats.expon(0, scale), "logpdf"),
        ("laplacian", "scales", lambda scale: stats.laplace(0, scale), "logpdf"),
    ],
)
def test_a_mixture_recovers_its_parameters(family, name, model, log, random):
    truth = np.array([[1.0, 2], [9, 14]])
    points = model(truth[(random.random(8000) < 0.3).astype(int)]).rvs(random_state=random)
    fitted = ca.BregmanMixture(family=family, random_state=0).fit(points)
    assert fitted.parameters_[name] == approx(truth, rel=0.08)
    assert fitted.weights_ == approx([0.7, 0.3], abs=0.03)
    parts = [
        np.exp(getattr(model(row), log)(points).sum(axis=1)) for row in fitted.parameters_[name]
    ]
    assert fitted.score_samples(points) == approx(np.log(fitted.weights_ @ parts))
    assert fitted.predict_proba(points).sum(axis=1) == approx(1)


def test_the_gaussian_mixture_is_as_likely_as_scikit_learns(random):
    points = make_blobs(900, 3, centers=3, random_state=2)[0] @ random.normal(size=(3, 3))
    ours = ca.BregmanMixture(3, random_state=0).fit(points)
    theirs = GaussianMixture(3, n_init=3, tol=1e-6, random_state=0).fit(points)
    assert ours.score(points) == approx(theirs.score(points), abs=1e-3)


def test_em_never_lowers_the_likelihood(random):
    points = random.beta(2, 3, (300, 1))
    for model in (ca.BetaMixture(), ca.BregmanMixture(n_init=1)):
        scores = [
            model.set_params(max_iter=steps, random_state=0).fit(points).score(points)
            for steps in range(1, 8)
        ]
        assert (np.diff(scores) > -1e-9).all()


def test_the_beta_mixture_finds_the_similar_pairs(random):
    correlations = 2 * np.r_[random.beta(10, 10, 9000), random.beta(30, 3, 1000)] - 1
    model = ca.BetaMixture(random_state=0).fit(correlations[:, None])
    assert model.parameters_["a"].ravel() == approx([10, 30], rel=0.15)
    assert model.parameters_["b"].ravel() == approx([10, 3], rel=0.15)
    assert np.mean(model.labels_ == (np.arange(10_000) >= 9000)) > 0.98
    assert list(model.predict([[-1], [0], [0.9], [1]])) == [0, 0, 1, 1]


def test_anderson_darling_of_a_published_sample():
    # Shapiro and Wilk's weights of eleven men, for which the plain statistic is 0.9468.
    weights = np.array([148, 154, 158, 160, 161, 162, 166, 170, 182, 195, 236.0])
    assert anderson_darling(weights) == approx(0.9468 * (1 + 4 / 11 - 25 / 121), abs=1e-3)


@pytest.mark.parametrize(
    ("count", "features", "k"), [(2000, 2, 1), (100, 50, 1), (3000, 8, 13)]
)
def test_g_means_finds_the_count(count, features, k):
    for seed in range(3):
        points, truth = make_blobs(
            count, features, centers=k, cluster_std=0.5, random_state=seed
        )
        model = ca.GMeans().fit(points)
        assert (model.n_clusters_, mislabelled(truth, model.labels_)) == (k, 0)
    assert ca.GMeans(max_clusters=5).fit(points).n_clusters_ == min(k, 5)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ca.BregmanKMeans(2, divergence="kl"), "domain of the KL"),
        (ca.BregmanKMeans(2, init=[[1, 2]]), "init"),
        (ca.BregmanKMeans(51), "too few samples"),
        (ca.BregmanMixture(family="poisson"), "domain of the Poisson"),
        (ca.BetaMixture(), "outside the support"),
        (ca.BetaMixture(support=[1, 0]), "rising"),
    ],
)
def test_refusals(model, cause, random):
    with pytest.raises(ValueError, match=cause):
        model.fit(random.normal(size=(50, 2)))
