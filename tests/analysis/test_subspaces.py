from itertools import combinations

import numpy as np
import pytest
from known_answers import mislabelled, rigid_tracks, subspace_points
from pytest import approx
from scipy.linalg import null_space, subspace_angles
from scipy.ndimage import gaussian_filter
from scipy.optimize import linprog

import cbic_analysis as ca
from cbic_analysis.subspaces.polynomials import Veronese, vanishing_count
from cbic_analysis.subspaces.robust import SHARES, VARIANTS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(
    ("dimensions", "count"), [((2, 2, 2), 1), ((2, 2, 1), 2), ((2, 1, 1), 4), ((1, 1, 1), 7)]
)
def test_how_many_polynomials_vanish(dimensions, count, random):
    embedded = Veronese(3, 3).embed(subspace_points(random, 3, dimensions)[0])
    assert vanishing_count(3, dimensions) == null_space(embedded).shape[1] == count


def test_a_plane_and_its_normal(random):
    points = random.normal(size=(40, 3)) * np.repeat([[1, 1, 0], [0, 0, 1]], 20, axis=0)
    polynomials = null_space(Veronese(3, 2).embed(points))
    # Of xx, xy, xz, yy, yz and zz, only xz and yz vanish.
    assert (polynomials**2).sum(axis=1) == approx([0, 0, 1, 0, 1, 0])
    assert list(ca.GPCA(dimensions=[1, 2]).fit_predict(points)) == [1] * 20 + [0] * 20


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize(
    ("features", "dimensions"),
    [
        (3, [2, 2, 2]),
        (3, [2, 2, 1]),
        (3, [2, 1, 1]),
        (3, [1, 1, 1]),
        (5, [1, 4, 2, 3]),
        (60, [3, 2]),
        (4, [2]),
    ],
)
def test_gpca_is_exact_without_noise(features, dimensions, told):
    for seed in range(5):
        points, truth, bases = subspace_points(
            np.random.default_rng(seed), features, dimensions
        )
        model = ca.GPCA(len(bases), dimensions=dimensions if told else None, random_state=0)
        assert mislabelled(truth, model.fit_predict(points)) == 0
        for basis, label in zip(bases, model.labels_[::100], strict=True):
            assert model.bases_[label].shape == basis.shape
            assert subspace_angles(model.bases_[label], basis).max() < 1e-9
        assert model.dimensions_ == (dimensions if told else sorted(dimensions, reverse=True))


def test_gpca_finds_a_small_subspace_and_ones_that_share_a_line(random):
    points, truth, _ = subspace_points(random, 4, [3, 2], each=[20_000, 12])
    assert (
        mislabelled(truth, ca.GPCA(dimensions=[3, 2], random_state=0).fit_predict(points)) == 0
    )
    points, truth, _ = subspace_points(random, 4, [1, 1, 1])
    points = np.c_[points, random.normal(size=300)]
    assert (
        mislabelled(truth, ca.GPCA(dimensions=[2, 2, 2], random_state=0).fit_predict(points))
        == 0
    )


def test_gpca_is_stable_under_noise(random):
    points, truth, _ = subspace_points(random, 5, [3, 2, 2], noise=0.05)
    assert (
        mislabelled(truth, ca.GPCA(dimensions=[3, 2, 2], random_state=0).fit_predict(points))
        < 0.03
    )


@pytest.mark.parametrize("robust", ["trimming", "influence", "ransac"])
@pytest.mark.parametrize("dimensions", [[2, 1, 1], [2, 2, 1]])
@pytest.mark.parametrize("outliers", [0, 0.12, 0.32])
def test_robust_gpca_marks_outliers(robust, dimensions, outliers, random):
    points, truth, _ = subspace_points(random, 3, dimensions, noise=0.003, outliers=outliers)
    model = ca.GPCA(dimensions=dimensions, robust=robust, random_state=0).fit(points)
    assert mislabelled(truth, model.labels_) < 0.04
    assert np.mean((model.labels_ == -1) == (truth == -1)) > 0.97
    assert (model.predict(points) == model.labels_).all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_keeps_a_clean_subset_before_any_refitting(variant, random):
    points, truth, _ = subspace_points(random, 4, [2, 2, 1], noise=0.001, outliers=0.2)
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    subsets = VARIANTS[variant](
        Veronese(4, 3), directions, vanishing_count(4, [2, 2, 1]), np.random.RandomState(0)
    )
    kept = truth[dict(zip(SHARES, subsets, strict=True))[0.3]]
    assert np.mean(kept == -1) < 0.02
    assert set(kept) >= {0, 1, 2}


def coding_length(groups, distortion):
    total, bits = sum(map(len, groups)), 0
    for group in groups:
        (n, d), mean = group.shape, group.mean(axis=0)
        scatter = (group - mean).T @ (group - mean)
        bits += (
            (n + d) / 2 * np.log2(np.linalg.det(np.eye(d) + d / distortion**2 / n * scatter))
        )
        bits += d / 2 * np.log2(1 + mean @ mean / distortion**2) - n * np.log2(n / total)
    return bits


@pytest.mark.parametrize("seed", range(3))
def test_alc_matches_merging_by_the_definition(seed):
    points = subspace_points(np.random.default_rng(seed), 3, [1, 1, 2], 6, noise=0.02)[0]
    groups, lengths = list(points[:, None]), []
    while len(groups) > 1:
        merges = (
            [
                np.vstack([groups[i], groups[j]]),
                *groups[:i],
                *groups[i + 1 : j],
                *groups[j + 1 :],
            ]
            for i, j in combinations(range(len(groups)), 2)
        )
        groups = min(merges, key=lambda merge: coding_length(merge, 0.1))
        lengths.append(coding_length(groups, 0.1))
    assert ca.ALC(0.1).fit(points).coding_length_ == approx(min(lengths))


@pytest.mark.parametrize("scale", [1e-4, 1e5])
def test_alc_finds_the_count_and_the_distortion(scale, random):
    points, truth, _ = subspace_points(random, 6, [3, 2, 1], each=400, noise=0.01)
    model = ca.ALC(max_samples=250, random_state=0).fit(scale * points)
    assert model.n_clusters_ == 3
    assert mislabelled(truth, model.labels_) < 0.02
    assert mislabelled(truth, model.predict(scale * points)) < 0.02


def test_textures_of_one_brightness_and_contrast_are_told_apart(random):
    rows, columns = np.mgrid[:128, :160]
    truth = np.where(np.hypot(rows - 64, columns - 80) < 38, 2, columns > 70)
    textures = [
        gaussian_filter(random.normal(size=truth.shape), s) for s in ((2, 0), (0, 2), 0)
    ]
    image = np.choose(truth, [texture / texture.std() for texture in textures])
    assert mislabelled(truth, ca.segment_texture(image)) < 0.04
    assert ca.segment_texture(image, 2).max() == 1
    assert not ca.segment_texture(textures[0]).any()


def test_colours_are_told_apart_and_a_flat_image_is_whole(random):
    truth = np.tile(np.arange(80) > 33, (60, 1))
    image = (np.eye(3)[truth * 1] * 100 + random.uniform(0, 50, (60, 80, 3))).astype(np.uint8)
    assert mislabelled(truth, ca.segment_texture(image)) < 0.03
    assert not ca.segment_texture(np.full((30, 30), 7)).any()


@pytest.mark.parametrize("sizes", [(60,), (200, 20), (100, 60, 40), (1000, 600)])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_rigid_motions_are_separated(sizes, noise, random):
    tracks, truth = rigid_tracks(random, sizes, noise=noise)
    assert mislabelled(truth, ca.segment_motions(tracks, len(sizes))) < 0.01


def test_new_tracks_get_their_motion(random):
    tracks, truth = rigid_tracks(random, (100, 100))
    model = ca.MotionSegmentation(random_state=0).fit(tracks[::2])
    assert mislabelled(truth, model.predict(tracks)) < 0.01


@pytest.mark.parametrize("n_components", [None, 40])
def test_src_knows_each_subspace(n_components, random):
    points, truth, _ = subspace_points(random, 200, [5] * 8, each=30, noise=0.02)
    names = np.array(list("abcdefgh"))[truth]
    model = ca.SRC(n_components, random_state=0).fit(points[::2], names[::2])
    assert model.score(points[1::2], names[1::2]) > 0.98
    assert model.residuals(np.zeros((1, 200))) == approx(0)


def test_src_codes_have_the_least_l1_norm(random):
    atoms = random.normal(size=(61, 20))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    query, atoms = atoms[:1], atoms[1:]
    least = linprog(np.ones(120), A_eq=np.c_[atoms.T, -atoms.T], b_eq=query[0]).fun
    code = ca.SRC(tolerance=1e-6).fit(atoms, np.arange(60) % 2).sparse_code(query)
    assert np.abs(code).sum() == approx(least, rel=5e-3)
    loose = ca.SRC(tolerance=0.2).fit(atoms, np.arange(60) % 2).sparse_code(query)
    assert np.linalg.norm(query - loose @ atoms) == approx(0.2, abs=5e-3)


@pytest.mark.parametrize(
    ("call", "shape", "cause"),
    [
        (ca.GPCA(10).fit, (500, 50), "memory"),
        (ca.GPCA(3, robust="ransac").fit, (500, 20), "monomials"),
        (ca.GPCA(dimensions=[2, 2, 2]).fit, (8, 3), "too few samples"),
        (ca.GPCA(dimensions=[3, 1]).fit, (50, 3), "below n_features"),
        (ca.GPCA(3, dimensions=[1, 1]).fit, (50, 3), "lists 2"),
        (ca.ALC(max_samples=None).fit, (100_000, 2), "memory"),
        (ca.ALC(1e-12).fit, (50, 2), "too small"),
        (lambda tracks: ca.segment_motions(tracks, 2), (50, 10), "frames"),
        (lambda tracks: ca.segment_motions(tracks, 3), (10, 9, 2), "too few samples"),
        (ca.segment_texture, (3, 50), "shape"),
    ],
)
def test_refusals(call, shape, cause, random):
    with pytest.raises(ValueError, match=cause):
        call(random.normal(size=shape))
