"""The subspace methods, Bregman clustering and FOBI, against their targets.

    python benchmarks/methods.py ANALYSIS_DATA_FOLDER

The folder holds hopkins155/*.npz, faces/{yaleb,orl}.npz and functional/canadian_weather.npz.
"""

import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import SVC

sys.path.append(str(Path(__file__).parents[1] / "tests" / "analysis"))
from known_answers import P, Q, independent_sources, mislabelled, rigid_tracks, subspace_points
from reporting import row, table, timed

import cbic_analysis as ca

seeded = np.random.default_rng


def motions(folder):
    table("Sequence", "Motions", "Mislabelled", "Seconds")
    sequences = {path.stem: np.load(path) for path in sorted(folder.glob("hopkins155/*.npz"))}
    errors = np.empty((len(sequences), 5))
    for index, (name, data) in enumerate(sequences.items()):
        count, slowest = len(set(data["labels"])), 0
        for seed in range(errors.shape[1]):
            labels, seconds = timed(ca.segment_motions, data["tracks"], count, seed)
            errors[index, seed] = mislabelled(data["labels"], labels)
            slowest = max(slowest, seconds)
        row(name, count, f"{errors[index].mean():.2%}", f"{slowest:.2f}")
    row("mean (worst seed)", "", f"{errors.mean():.2%} ({errors.mean(axis=0).max():.2%})", "")
    for count in (3, 5, 8):
        scenes = [rigid_tracks(seeded(seed), [100] * count) for seed in range(5)]
        error = np.mean([mislabelled(y, ca.segment_motions(x, count)) for x, y in scenes])
        row("synthetic", count, f"{error:.2%}", "")


def faces(folder):
    table("Faces", "Classifier", "Mean accuracy", "Worst split", "Seconds a split")
    classifiers = {
        "SRC": ca.SRC(),
        "SRC, 500 dimensions": ca.SRC(500, random_state=0),
        "SRC, 120 dimensions": ca.SRC(120, random_state=0),
        "linear SVM": make_pipeline(Normalizer(), SVC(kernel="linear", C=100)),
    }
    splits = StratifiedShuffleSplit(20, test_size=0.5, random_state=0)
    for name, (title, classifier) in product(("yaleb", "orl"), classifiers.items()):
        data = np.load(folder / "faces" / f"{name}.npz")
        pixels = data["images"].reshape(len(data["labels"]), -1)
        run = partial(cross_val_score, cv=splits)
        scores, seconds = timed(run, classifier, pixels, data["labels"])
        row(name, title, f"{scores.mean():.1%}", f"{scores.min():.1%}", f"{seconds / 20:.2f}")


def gpca():
    table("GPCA without noise", "Exact", "Largest angle")
    arrangements = [
        (3, [2, 2, 2]),
        (3, [2, 2, 1]),
        (3, [2, 1, 1]),
        (3, [1, 1, 1]),
        (6, [5, 3, 2, 1]),
    ]
    for told in (True, False):
        errors, angles = [], []
        for (features, dimensions), seed in product(arrangements, range(40)):
            points, truth, bases = subspace_points(seeded(seed), features, dimensions)
            model = ca.GPCA(len(bases), dimensions=dimensions if told else None, random_state=0)
            labels = model.fit_predict(points)
            errors.append(mislabelled(truth, labels) + (model.dimensions_ != dimensions))
            pairs = zip(bases, labels[::100], strict=True)
            angles += [subspace_angles(basis, model.bases_[at]).max() for basis, at in pairs]
        exact = f"{errors.count(0)} of {len(errors)}"
        row("dimensions given" if told else "dimensions found", exact, f"{max(angles):.0e}")
    table("GPCA on (2, 1, 1) and (2, 2, 1), noise 0.01", "12% outliers", "32% outliers")
    for robust in (None, "trimming", "influence", "ransac"):
        errors = {0.12: [], 0.32: []}
        for share, dimensions, seed in product(errors, ([2, 1, 1], [2, 2, 1]), range(10)):
            points, truth, _ = subspace_points(seeded(seed), 3, dimensions, 100, 0.01, share)
            model = ca.GPCA(dimensions=dimensions, robust=robust, random_state=0)
            errors[share].append(mislabelled(truth, model.fit_predict(points)))
        row(robust or "plain", *(f"{np.mean(values):.1%}" for values in errors.values()))


def k_means():
    table("100,000 points", "KMeans", "BregmanKMeans", "Ratio", "Loss ratio")
    for features, count, spread, dtype in [
        (2, 8, 1, "float64"),
        (10, 8, 1, "float64"),
        (16, 10, 8, "float64"),
        (16, 10, 8, "float32"),
        (50, 20, 1, "float32"),
        (10, 50, 5, "float64"),
    ]:
        blobs = make_blobs(100_000, features, centers=count, cluster_std=spread, random_state=0)
        points = blobs[0].astype(dtype)
        seconds, losses = np.zeros(2), np.zeros(2)
        for seed, (side, kind) in product(range(3), enumerate((KMeans, ca.BregmanKMeans))):
            model = kind(count, random_state=seed)
            seconds[side] += min(timed(model.fit, points)[1] for _ in range(3)) / 3
            losses[side] += model.inertia_
        row(
            f"{features} features, {count} clusters, {dtype}",
            *(f"{1000 * value:.0f} ms" for value in seconds),
            f"{seconds[1] / seconds[0]:.2f}",
            f"{losses[1] / losses[0]:.5f}",
        )
    table("First variation, 200 points, 8 clusters", "Loss raised", "Lowered", "Mean change")
    for divergence in ("squared", "kl", "itakura-saito"):
        changes = []
        for seed in range(100):
            points = seeded(seed).gamma(2, size=(200, 5))
            model = ca.BregmanKMeans(divergence=divergence, random_state=seed)
            varied = model.fit(points).inertia_
            changes.append(
                varied / model.set_params(first_variation=False).fit(points).inertia_ - 1
            )
        raised, lowered = np.sum(np.greater(changes, 1e-12)), np.sum(np.less(changes, -1e-12))
        row(divergence, raised, lowered, f"{np.mean(changes):.1%}")


def kl_figures():
    table("Bins", "KL(p, q)", "KL(q, p)")
    for bins in (8, 4, 2):
        p, q = (values.reshape(bins, -1).sum(axis=1) for values in (P, Q))
        row(bins, f"{ca.kl_divergence(p, q):.4f}", f"{ca.kl_divergence(q, p):.4f}")


def fobi(folder):
    table("FOBI, samples of four sources", "Least correlation with a source in 20 mixtures")
    for count in (5000, 50_000):
        least = 1
        for random in map(seeded, range(20)):
            sources = independent_sources(random, count)
            scores = ca.FOBI().fit_transform(sources @ random.normal(size=(4, 4)))
            least = min(least, np.abs(np.corrcoef(scores.T, sources.T).diagonal(4)).min())
        row(f"{count:,}", f"{least:.3f}")
    table(
        "Weather", "Scores", "Groups", "Adjusted Rand index with the regions", "Smallest group"
    )
    weather = np.load(folder / "functional" / "canadian_weather.npz")
    for quantity in ("precipitation", "temperature"):
        independent = ca.FunctionalFOBI(4).fit_transform(weather[quantity])
        principal = PCA(4).fit_transform(weather[quantity])
        for title, scores, count in [
            ("fourth FOBI", independent[:, 3:], 2),
            ("first principal", principal[:, :1], 2),
            ("four FOBI", independent, 4),
            ("four principal", principal, 4),
        ]:
            labels = ca.BregmanKMeans(count, n_init=20, random_state=0).fit_predict(scores)
            smallest = weather["labels"][labels == np.bincount(labels).argmin()]
            regions = zip(weather["classes"], np.bincount(smallest, minlength=4), strict=True)
            members = ", ".join(f"{size} {region}" for region, size in regions if size)
            agreement = adjusted_rand_score(weather["labels"], labels)
            row(quantity, title, count, f"{agreement:.2f}", members)


def scaling():
    table("Seconds", "300 points", "30,000", "300,000")
    for method, parameters in [
        ("gpca", {"dimensions": [3, 2, 2]}),
        ("gpca-ransac", {"dimensions": [3, 2, 2]}),
        ("alc", {}),
        ("motions", {"n_clusters": 3}),
        ("bregman-kmeans", {"n_clusters": 3, "divergence": "kl"}),
        ("bregman-mixture", {"n_clusters": 3}),
        ("gmeans", {}),
    ]:
        cells = []
        for each in (100, 10_000, 100_000):
            if method == "motions":
                points = rigid_tracks(seeded(0), [each] * 3)[0]
            elif method.startswith(("gpca", "alc")):
                points = subspace_points(seeded(0), 5, [3, 2, 2], each, noise=0.01)[0]
            else:
                points = make_blobs(3 * each, 5, center_box=(10, 30), random_state=0)[0]
            cells.append(f"{timed(ca.cluster, points, method, parameters)[1]:.2f}")
        row(method, *cells)


def main(folder):
    motions(folder)
    faces(folder)
    gpca()
    k_means()
    kl_figures()
    fobi(folder)
    scaling()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
