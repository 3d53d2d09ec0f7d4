"""Every experiment of the thesis's third chapter, over several draws of its data."""

from functools import partial

import numpy as np
import pytest
import thesis_examples as data
from known_answers import mislabelled

from cbic_analysis import MSV, RRA

DRAWS = 20


def draws(example, count=DRAWS):
    return [example(np.random.default_rng(seed)) for seed in range(count)]


def kinds_found(estimator, example):
    return [sorted(shape.kind for shape in estimator.fit(p).shapes_) for p, _ in draws(example)]


def mean_miss(example, beta):
    """How far the line is from the points that were drawn on it."""
    line = RRA(beta=beta, n_shapes=1)
    return np.mean(
        [line.fit(p).shapes_[0].distance(p[t == 0]).mean() for p, t in draws(example, 6)]
    )


def test_outliers_pull_a_line_less_at_a_lower_power():
    example = partial(data.one_line, on_it=100, outliers=50)
    assert 3 * mean_miss(example, 1) < mean_miss(example, 2)


def test_a_line_with_a_minority_of_the_points_is_approached_as_the_power_falls():
    example = partial(data.one_line, on_it=30, outliers=70)
    misses = [mean_miss(example, beta) for beta in (2, 1, 0.5, 0.1)]
    assert misses == sorted(misses, reverse=True)
    assert misses[-1] < 0.03


@pytest.mark.parametrize(
    ("example", "settings", "lams", "count", "at_least"),
    [
        (data.cross, {"start": "random"}, (10, 30, 50), 2, 20),
        (data.s_curve, {}, (50,), 3, 20),
        (data.s_curve, {}, (20, 110), 3, 12),
        (data.s_curve, {"start": "random"}, (110,), 3, 11),
        (data.lines_in_space, {}, (30, 50, 100, 250), 3, 18),
        (data.lines_in_space, {"start": "random"}, (50,), 3, 18),
        (data.planes, {"shape": "plane"}, (10, 30, 50), 2, 19),
    ],
)
def test_the_count_holds_over_a_range_of_lambda(example, settings, lams, count, at_least):
    for lam in lams:
        found = kinds_found(RRA(lam=lam, **settings), example)
        assert sum(len(kinds) == count for kinds in found) >= at_least


@pytest.mark.parametrize(
    ("example", "settings", "count"),
    [
        (data.cross, {"start": "random"}, 2),
        (data.s_curve, {"lam": 50}, 3),
        (data.lines_in_space, {"lam": 50}, 3),
        (data.planes, {"shape": "plane", "lam": 50}, 2),
    ],
)
def test_the_descent_agrees_with_exact_search(example, settings, count):
    """It is a local search: in a few draws it stops just short."""
    descent, exact = RRA(**settings), RRA(**settings, n_shapes=count)
    ratios = [descent.fit(p).error_ / exact.fit(p).error_ for p, _ in draws(example, 3)]
    assert min(ratios) == np.median(ratios) == 1
    assert max(ratios) < 1.03


def test_the_cross_is_recovered_where_least_squares_fails_even_when_exact():
    def miss(beta):
        fits = [(RRA(beta=beta, n_shapes=2).fit(p), p[t >= 0]) for p, t in draws(data.cross, 4)]
        return np.mean(
            [np.min([s.distance(p) for s in fit.shapes_], 0).mean() for fit, p in fits]
        )

    assert miss(0.8) < 0.035
    assert miss(2) > 1.2 * miss(0.8)


@pytest.mark.parametrize(
    ("example", "weight", "kinds"),
    [
        (data.percent, 1, ["line", "line"]),
        *((data.percent, weight, ["line", "point", "point"]) for weight in (2, 3, 4)),
        (data.percent, 15, ["point", "point"]),
        *((data.corrupted_percent, w, ["line", "point", "point"]) for w in (1.5, 2, 4)),
    ],
)
def test_omega_chooses_between_points_and_lines(example, weight, kinds):
    assert kinds_found(RRA(["point", "line"], omega=[1, weight]), example).count(kinds) >= 19


@pytest.mark.parametrize(
    ("example", "kinds"),
    [
        (data.corrupted_percent, ["line", "point", "point"]),
        (data.mixture, ["line", "plane", "point"]),
    ],
)
def test_least_volume_recovers_mixed_shapes_in_most_draws(example, kinds):
    recovered = 0
    for points, truth in draws(example):
        found = MSV(3, lam=60).fit(points)
        inliers = truth >= 0
        recovered += sorted(shape.kind for shape in found.shapes_) == kinds and (
            mislabelled(truth[inliers], found.labels_[inliers]) < 0.1
        )
    assert recovered > DRAWS / 2


@pytest.mark.parametrize("example", [data.corrupted_percent, data.mixture])
def test_least_volume_keeps_the_count_asked_for_or_says_that_none_scores(example):
    for points, _ in draws(example, 5):
        assert len(MSV(2).fit(points).shapes_) == 2
        try:
            sizes = [shape.size for shape in MSV(4).fit(points).shapes_]
        except ValueError as error:
            assert "each hold a fifteenth" in str(error)
        else:
            assert len(sizes) == 4 and min(sizes) >= len(points) // 15 - 2
