"""The published algorithm against its definition and its guarantees."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import among_outliers, arc, misclassified, patch

from cbic_analysis import MSV, RRA, sparse_location


def error_table(points, size, beta):
    """From the definition: a row for each flat through `size` of the points."""
    rows = []
    for first, *others in combinations(points, size):
        span = np.linalg.qr(np.reshape(others - first if others else [], (-1, len(first))).T).Q
        off = (points - first) - (points - first) @ span @ span.T
        rows.append(np.linalg.norm(off, axis=1).round(12) ** beta)
    return np.array(rows) / np.mean(rows)


def descend_by_definition(errors, members, lam):
    def loss(chosen):
        return len(chosen) ** 2 + lam * errors[chosen].min(axis=0).mean() if chosen else np.inf

    while True:
        moves = [
            [*members[:place], *other, *members[place + 1 :]]
            for place in range(len(members))
            for other in [[], *([c] for c in range(len(errors)) if c not in members)]
        ]
        best = min(moves, key=lambda move: round(loss(move), 9))
        if loss(best) >= loss(members) - 1e-9:
            return members
        members = best


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("rank", "dimensions"), [(0, 2), (1, 2), (1, 3), (2, 3)])
def test_the_descent_follows_the_definition(seed, rank, dimensions):
    points = np.random.default_rng(seed).normal(size=(26 - 3 * rank, dimensions))
    errors = error_table(points, rank + 1, 0.8)
    nearest = np.linalg.norm(points[:, None] - points, axis=-1).argsort()[:, : len(points) // 5]
    start = errors[:, nearest].sum(axis=-1).argmin(axis=0) if rank else range(len(points))
    members = descend_by_definition(errors, list(dict.fromkeys(start)), 30)
    found = RRA(rank, 30).fit(points)
    assert len(found.shapes_) == len(members)
    assert found.error_ == pytest.approx(errors[members].min(axis=0).sum(), rel=1e-5)


@pytest.mark.parametrize(("rank", "count"), [(0, 1), (0, 4), (1, 1), (1, 3), (2, 2), (3, 2)])
def test_exact_search_finds_the_least_error(random, rank, count):
    points = random.normal(size=(9, 5))
    errors = error_table(points, rank + 1, 0.5)
    least = min(np.min(rows, axis=0).sum() for rows in combinations(errors, count))
    assert RRA(rank, beta=0.5, n_shapes=count).fit(points).error_ == pytest.approx(least, 1e-5)


def test_no_line_beats_the_best_one_through_two_points(random):
    points = random.normal(size=(15, 2))
    best = (RRA(n_shapes=1).fit(points).shapes_[0].distance(points) ** 0.8).sum()
    angles, offsets = random.uniform(0, np.pi, 20_000), random.normal(size=20_000)
    others = np.abs(points @ [np.cos(angles), np.sin(angles)] - offsets) ** 0.8
    assert best <= others.sum(axis=0).min()


def test_flats_are_found_in_many_dimensions(random):
    parts = [
        patch(random, 60, random.normal(size=40), random.normal(size=(3, 40)), 0.01)
        for _ in "ab"
    ]
    points, truth = among_outliers(random, parts)
    found = RRA(3).fit(points)
    assert misclassified(truth, found.labels_) == 0
    assert [(shape.kind, shape.axes.shape) for shape in found.shapes_] == [
        ("flat", (3, 40))
    ] * 2


def test_circles_are_candidates_too(random):
    points, _ = among_outliers(
        random, [arc(random, 30, (x, 0), 0.5, 0.005) for x in (-0.3, 0.3)]
    )
    assert [s.radius for s in RRA("circle").fit(points).shapes_] == pytest.approx(
        [0.5] * 2, 0.02
    )


@pytest.mark.parametrize("estimator", [RRA(), MSV(2)], ids=str)
def test_large_inputs_are_sampled(random, estimator):
    parts = [patch(random, 20_000, [0, y], [1, 0.2], 0.01) for y in (-0.5, 0.5)]
    points, truth = among_outliers(random, parts)
    assert misclassified(truth, estimator.fit_predict(points)) == 0
    assert [shape.noise for shape in estimator.shapes_] == pytest.approx([0.01] * 2, rel=0.15)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (RRA(n_shapes=6), "too long"),
        (MSV(10**9, shapes="point"), "but RRA found"),
        (RRA(max_candidates=10**8, shape=2), "GiB of memory"),
    ],
)
def test_a_search_past_the_limits_is_refused(random, estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(random.random((900, 3)))


values = st.lists(st.integers(-50, 50), min_size=1, max_size=60)


@given(values, st.floats(0.05, 0.95))
def test_the_location_is_the_mean_of_the_minimisers(values, beta):
    distinct = np.unique(values)
    sums = (np.abs(distinct[:, None] - values) ** beta).sum(axis=1)
    best = distinct[sums <= sums.min() * (1 + 1e-12)]
    assert sparse_location(values, beta) == pytest.approx(best.mean())
    assert sparse_location(np.add(values, 1e9), beta) == pytest.approx(
        best.mean() + 1e9, abs=1e-6
    )


def test_the_location_resists_a_minority_and_a_value_moved_onto_it(random):
    values = np.r_[random.normal(3, 0.1, 5100), np.full(4900, 1e9)]
    location = sparse_location(values)
    assert abs(location - 3) < 0.5
    values[0] = location
    assert sparse_location(values) == location


@pytest.mark.parametrize(
    ("values", "beta", "cause"),
    [([], 0.8, "not empty"), ([1, np.nan], 0.8, "NaN"), ([1], 1, "beta")],
)
def test_the_location_refuses_bad_input(values, beta, cause):
    with pytest.raises(ValueError, match=cause):
        sparse_location(values, beta)
