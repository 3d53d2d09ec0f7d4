from functools import partial

import numpy as np
import pytest
from known_answers import P, Q
from pytest import approx
from scipy import integrate, optimize, spatial, stats

import cbic_analysis as ca

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BREGMAN = [
    ("squared", None),
    ("kl", None),
    ("itakura-saito", None),
    *(("alpha", order) for order in (-3, 0, 0.5, 1, 3)),
    *(("beta", order) for order in (-1, 0.5, 2, 3)),
]
CSISZAR = ["kl", "reverse-kl", "total-variation", "squared-hellinger", "chi-squared"]
OF_HISTOGRAMS = [
    *(partial(ca.bregman_divergence, divergence=name, order=order) for name, order in BREGMAN),
    *(partial(ca.f_divergence, f=name) for name in CSISZAR),
    partial(ca.renyi_divergence, order=2),
    partial(ca.sharma_mittal_divergence, order=0.3, degree=2),
    ca.bhattacharyya_distance,
    ca.earth_movers_distance,
    partial(ca.earth_movers_distance, circular=True),
    partial(ca.fisher_rao_distance, family="categorical"),
    partial(ca.mahalanobis_distance, covariance=np.eye(8) + 0.5),
]


@pytest.mark.parametrize(
    ("bins", "forward", "backward"),
    [(8, 0.4640, 0.4559), (4, 0.1056, 0.0973), (2, 0.0296, 0.0298)],
)
def test_published_kl_figures(bins, forward, backward):
    p, q = P.reshape(bins, -1).sum(axis=1), Q.reshape(bins, -1).sum(axis=1)
    for kl in (
        ca.kl_divergence,
        partial(ca.alpha_divergence, alpha=-1),
        partial(ca.beta_divergence, beta=1),
        partial(ca.f_divergence, f="kl"),
        partial(ca.renyi_divergence, order=1),
    ):
        assert (kl(p, q), kl(q, p)) == approx((forward, backward), abs=5e-5)
    assert ca.alpha_divergence(p, q, 1) == approx(backward, abs=5e-5)


@pytest.mark.parametrize("measure", OF_HISTOGRAMS)
def test_all_pairs_match_single_calls(measure, random):
    rows = random.dirichlet(np.ones(8), 4)
    table = measure(rows[:, None], rows)
    assert table == approx(np.array([[measure(p, q) for q in rows] for p in rows]))
    assert table.diagonal() == approx(0, abs=1e-12)
    assert (table + np.eye(4) > 0).all()
    assert isinstance(measure(P, Q), float)


@pytest.mark.parametrize("measure", OF_HISTOGRAMS)
def test_bad_operands_are_refused(measure):
    many = np.ones((50_000, 8))
    for p, q, cause in [
        (many[:, None], many, "memory"),
        (P, Q[:3], "length"),
        (P * np.nan, Q, "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            measure(p, q)


@pytest.mark.parametrize("order", [-3, -0.5, 0.4, 3])
def test_the_representations_match_the_direct_formulas(order):
    p, q, a = 3 * P, Q, (1 - order) / 2
    alpha = 4 / (1 - order**2) * np.sum(a * p + (1 - a) * q - p**a * q ** (1 - a))
    assert ca.alpha_divergence(p, q, order) == approx(alpha, rel=1e-13)
    assert ca.bregman_divergence(p, q, "alpha", order) == approx(alpha, rel=1e-13)
    beta = np.sum(p**order + (order - 1) * q**order - order * p * q ** (order - 1))
    assert ca.beta_divergence(p, q, order) == approx(beta / order / (order - 1), rel=1e-13)


def test_special_cases():
    assert ca.beta_divergence(P, Q, 0) == approx(np.sum(P / Q - np.log(P / Q) - 1))
    assert ca.beta_divergence([-1, 2], [1, 5], 2) == 6.5
    assert ca.bregman_divergence([1e9 + 1], [1e9]) == 1
    overlap = np.sum(P**0.3 * Q**0.7)
    assert ca.renyi_divergence(P, Q, 0.3) == approx(np.log(overlap) / -0.7, rel=1e-5)
    assert ca.sharma_mittal_divergence(P, Q, 0.3, 3) == approx(
        (overlap ** (-2 / 0.7) - 1) / 2, rel=1e-5
    )
    root = np.sqrt(P * Q).sum()
    assert ca.bhattacharyya_distance(P, 9 * Q) == approx(-np.log(root), rel=1e-5)
    assert ca.bhattacharyya_distance(P, Q, spherical=True) == approx(np.arccos(root), rel=1e-5)


def test_empty_bins_take_their_limits():
    p, q = [0.5, 0.5, 0, 0], [0.25, 0.25, 0.5, 0]
    assert ca.kl_divergence(p, q) == approx(np.log(2))
    assert ca.f_divergence(p, q, lambda t: t * np.log(t)) == approx(np.log(2))
    assert ca.renyi_divergence(p, q, 2) == approx(np.log(2))
    assert ca.alpha_divergence(q, p, 1) == approx(np.log(2))
    assert ca.kl_divergence(q, p) == ca.renyi_divergence(q, p, 2) == np.inf
    assert ca.beta_divergence(q, p, 0.5) == ca.f_divergence(q, p, "chi-squared") == np.inf
    assert ca.f_divergence(q, p, "total-variation") == 0.5
    assert ca.bhattacharyya_distance([1, 0], [0, 1]) == np.inf


@pytest.mark.parametrize("f", CSISZAR)
def test_merging_bins_never_raises_an_f_divergence(f, random):
    p, q = random.dirichlet(np.ones(8), (2, 200))
    merged = ca.f_divergence(p[:, :4] + p[:, 4:], q[:, :4] + q[:, 4:], f)
    assert (merged <= ca.f_divergence(p, q, f) + 1e-12).all()


def test_earth_movers():
    bins = np.arange(8)
    assert ca.earth_movers_distance(P, Q) == approx(
        stats.wasserstein_distance(bins, bins, P, Q)
    )
    cuts = [ca.earth_movers_distance(np.roll(P, cut), np.roll(Q, cut)) for cut in bins]
    assert ca.earth_movers_distance(P, Q, circular=True) == approx(min(cuts))
    assert ca.earth_movers_distance(*np.eye(8)[[0, 7]], circular=True) == 1


def test_gaussian_distances():
    covariance = np.eye(8) + 0.5
    expected = spatial.distance.mahalanobis(P, Q, np.linalg.inv(covariance))
    assert ca.mahalanobis_distance(P, Q, covariance) == approx(expected)
    overlap = integrate.quad(
        lambda x: np.sqrt(stats.norm.pdf(x) * stats.norm.pdf(x, 1, 2)), -30, 30
    )
    assert ca.gaussian_bhattacharyya_distance([0], [[1]], [1], [[4]]) == approx(
        -np.log(overlap[0])
    )


@pytest.mark.parametrize(
    ("family", "options", "model", "p", "q"),
    [
        ("poisson", {}, stats.poisson, 3, 3.001),
        ("binomial", {"trials": 9}, partial(stats.binom, 9), 0.3, 0.3001),
        ("exponential", {}, lambda rate: stats.expon(scale=1 / rate), 2, 2.001),
        ("gamma", {"shape": 4}, lambda rate: stats.gamma(4, scale=1 / rate), 2, 2.001),
        ("normal", {}, lambda pair: stats.norm(*pair), (1, 2), (1.002, 2.001)),
        ("covariance", {}, lambda m: stats.norm(0, m[0][0] ** 0.5), [[2]], [[2.001]]),
    ],
)
def test_fisher_rao_is_locally_the_root_of_twice_kl(family, options, model, p, q):
    first, second = model(p), model(q)
    log = "logpmf" if hasattr(first, "pmf") else "logpdf"
    kl = first.expect(lambda x: getattr(first, log)(x) - getattr(second, log)(x))
    assert ca.fisher_rao_distance(p, q, family, **options) == approx((2 * kl) ** 0.5, rel=2e-3)


def test_fisher_rao_far_apart(random):
    assert ca.fisher_rao_distance([1, 0], [0, 1], "categorical") == approx(np.pi)
    assert ca.fisher_rao_distance((0, 1), (2, 3), "normal") == approx(2**0.5 * np.arccosh(2))
    turn = random.normal(size=(2, 2))
    p, q = turn @ turn.T, turn @ np.diag(np.exp([1, -3])) @ turn.T
    assert ca.fisher_rao_distance([p, q], q, "covariance") == approx([5**0.5, 0], abs=1e-9)


@pytest.mark.parametrize(("divergence", "order"), BREGMAN)
@pytest.mark.parametrize("side", ["right", "left", "symmetrised"])
def test_a_centroid_is_the_minimum(divergence, order, side, random):
    points, weights = random.uniform(0.2, 5, (6, 2)), random.uniform(size=6)

    def loss(centre):
        right = ca.bregman_divergence(points, centre, divergence, order)
        left = ca.bregman_divergence(centre, points, divergence, order)
        return weights @ {"right": right, "left": left, "symmetrised": right + left}[side]

    best = optimize.minimize(loss, [2, 2], bounds=[(0.1, 6)] * 2, tol=1e-12).x
    found = ca.bregman_centroid(points, divergence, order, side=side, weights=weights)
    assert found == approx(best, rel=1e-4)


def test_a_generator_of_your_own():
    class Cosh(ca.BregmanGenerator):
        value = curvature = np.cosh
        gradient, inverse_gradient = np.sinh, np.arcsinh

    assert ca.bregman_divergence([2], [0], Cosh()) == approx(np.cosh(2) - 1)
    assert ca.bregman_centroid([[-3], [3]], Cosh(), side="left") == approx(0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ca.kl_divergence(-P, Q), "Negative values.*KL"),
        (lambda: ca.beta_divergence(0 * P, Q, 0), "Zeros"),
        (lambda: ca.bregman_divergence(P, Q, "beta"), "order"),
        (lambda: ca.bregman_divergence(P, Q, "cosine"), "itakura-saito"),
        (lambda: ca.renyi_divergence(P, Q, -1), "order"),
        (lambda: ca.earth_movers_distance(0 * P, Q), "no mass"),
        (lambda: ca.f_divergence(P, Q, np.exp), r"f\(1\)"),
        (lambda: ca.f_divergence([1, 1], [1, 0], lambda t: (t - 1) ** 2), "slope"),
        (lambda: ca.mahalanobis_distance(P, Q, np.outer(P, P)), "singular"),
        (lambda: ca.mahalanobis_distance(P, Q, np.tri(8)), "symmetric"),
        (lambda: ca.fisher_rao_distance(0.5, 1.5, "binomial", trials=3), "above 1"),
        (lambda: ca.fisher_rao_distance(1, 2, "gamma"), "shape"),
        (lambda: ca.fisher_rao_distance((0, 0), (0, 1), "normal"), "standard deviation"),
        (lambda: ca.bregman_centroid([[0], [1]], "kl", side="symmetrised"), "infinite"),
        (lambda: ca.bregman_centroid([P, Q], weights=[1, -1]), "weights"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
