"""Segments feature tracks by rigid motion."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbic_analysis.axes import principal_axes
from cbic_analysis.limits import check_memory, checkpoint
from cbic_analysis.sampling import at_most, batches
from cbic_analysis.threads import one_thread
from cbic_analysis.validation import (
    COUNT,
    Constraints,
    Floats,
    Labels,
    Seed,
    check_points,
    check_samples,
    finite,
)

MAX_MOTIONS = 20
_MOTION_RANK = 4
_SAMPLE = 1000
# Perspective adds dimensions to the three that a motion spans about its mean.
_FREE_DIMENSIONS = 6
_EXTRA_AXES = 4
_STEPS = 20


class _Motion:
    """A Cauchy distribution that is wide in a few directions, and narrow in the rest.

    Its heavy tail allows for features that are tracked much worse than others.
    """

    def __init__(self, tracks: Floats, weights: Floats, floor: float) -> None:
        self._size = len(tracks)
        self._mean = np.average(tracks, axis=0, weights=weights)
        centred = tracks - self._mean
        variances, axes = np.linalg.eigh((centred.T * weights) @ centred / weights.sum())
        narrow = max(len(variances) - _FREE_DIMENSIONS, 1)
        variances[:narrow] = variances[:narrow].mean()
        deviations = np.sqrt(np.maximum(variances, floor))
        self._whitening, self._log_volume = axes / deviations, np.log(deviations).sum()

    def judge(self, tracks: Floats) -> tuple[Floats, Floats]:
        """Each track's log density, up to a constant, and its weight in the next fit."""
        white = (tracks - self._mean) @ self._whitening
        weights = 1 / (1 + np.vecdot(white, white))
        tail = (1 + len(self._mean)) / 2 * np.log(weights)
        return np.log(self._size) - self._log_volume + tail, weights


def _refine(tracks: Floats, labels: Labels, floor: float) -> tuple[float, list[_Motion]]:
    """Refit the motions and relabel the tracks in turn. Returns the log likelihood too."""
    weights = np.ones(len(tracks))
    for _ in range(_STEPS):
        checkpoint()
        members = (labels == label for label in np.unique(labels))
        motions = [_Motion(tracks[own], weights[own], floor) for own in members]
        densities, all_weights = np.stack([motion.judge(tracks) for motion in motions], axis=1)
        labels = densities.argmax(axis=0)
        weights = all_weights[labels, np.arange(len(tracks))]
    return densities.max(axis=0).sum(), motions


def _cut(shapes: Floats, count: int, random: np.random.RandomState) -> Labels:
    """Spectral clustering of the shape interaction matrix."""
    shapes = normalize(shapes)
    # Tracks of independent motions are orthogonal here, and the power suppresses noise.
    affinity = np.square(np.square(shapes @ shapes.T))
    scales = 1 / np.sqrt(affinity.sum(axis=1) + 1e-30)
    affinity *= scales[:, None] * scales
    vectors = eigh(affinity, subset_by_index=(len(shapes) - count, len(shapes) - 1))[1]
    return np.asarray(
        KMeans(count, n_init=3, random_state=random).fit_predict(normalize(vectors))
    )


class MotionSegmentation(ClusterMixin, BaseEstimator):
    """Clusters tracks, shaped (points, frames, 2) or (points, 2 * frames), by rigid motion.

    Under an affine camera a motion's tracks span at most four dimensions. For each rank that
    the motions could have together, this clusters the shape interaction matrix and refines
    the result by likelihood. The likeliest is kept.

    Attributes:
        labels_: Each track's motion.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_clusters": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(self, n_clusters: int = 2, *, random_state: Seed = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    @one_thread()
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._validate_params()
        tracks = self._rows(X, reset=True)
        count = self.n_clusters
        if count > MAX_MOTIONS:
            raise ValueError(f"{count} motions are too many: the limit is {MAX_MOTIONS}")
        check_samples(f"segmenting {count} motions", len(tracks), _MOTION_RANK * count + 1)
        check_memory("motion segmentation", 40 * tracks.size)
        random = check_random_state(self.random_state)
        sample = tracks[at_most(_SAMPLE, len(tracks), random)]
        if (sample == sample[0]).all():
            raise ValueError("the tracks are all the same")
        lengths, axes = principal_axes(sample)
        self._axes = axes[:, : _MOTION_RANK * count + _EXTRA_AXES]
        sample, lengths = sample @ self._axes, lengths[: self._axes.shape[1]]
        # No motion is credited with being much sharper than the tracks' noise.
        floor = max(0.1 * lengths[-1], 1e-7 * lengths[0]) ** 2 / len(sample)
        most = min(_MOTION_RANK * count, int(np.sum(lengths > 1e-9 * lengths[0])))
        trials = (
            _refine(sample, _cut(sample[:, :rank] / lengths[:rank], count, random), floor)
            for rank in range(min(count + 1, most), most + 1)
        )
        self._motions = max(trials, key=lambda trial: (len(trial[1]), trial[0]))[1]
        self.labels_ = self._likeliest(tracks)
        return self

    def predict(self, X: ArrayLike) -> Labels:
        check_is_fitted(self)
        return self._likeliest(self._rows(X, reset=False))

    def _rows(self, X: ArrayLike, reset: bool) -> Floats:
        tracks = check_points(self, X, allow_nd=True, reset=reset)
        return np.asarray(tracks.reshape(len(tracks), -1))

    def _likeliest(self, tracks: Floats) -> Labels:
        parts = (tracks[batch] @ self._axes for batch in batches(*tracks.shape))
        return np.concatenate(
            [
                np.argmax([motion.judge(part)[0] for motion in self._motions], 0)
                for part in parts
            ]
        )


def segment_motions(tracks: ArrayLike, n_motions: int, random_state: Seed = 0) -> Labels:
    """The motion, from 0, of each track in an array shaped (points, frames, 2)."""
    positions = finite("tracks", tracks)
    if positions.ndim != 3 or positions.shape[1] < 2 or positions.shape[2] != 2:
        raise ValueError(
            f"tracks has shape {positions.shape}, not (points, frames, 2) with 2 or more frames"
        )
    return MotionSegmentation(n_motions, random_state=random_state).fit(positions).labels_
