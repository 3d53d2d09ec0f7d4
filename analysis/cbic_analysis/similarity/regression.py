"""Least squares that leaves out the samples that do not fit."""

from collections.abc import Sequence

import numpy as np

from cbic_analysis.similarity.pixels import Array

_TRIAL_SAMPLES, _TRIAL_REFITS, _LAST_REFITS = 2048, 8, 3


def _solved(inputs: Array, targets: Array, weights: Array) -> Array:
    weighted = inputs.T * weights
    return np.asarray(np.linalg.lstsq(weighted @ inputs, weighted @ targets, rcond=1e-12)[0])


def _agreement(errors: Array, scale: float) -> Array:
    return 1 / (1 + (errors / scale) ** 2)


def _refined(inputs: Array, targets: Array, least: float, fit: Array, refits: int) -> Array:
    for _ in range(refits):
        errors = np.abs(targets - inputs @ fit)
        scale = 3 * max(np.median(errors), least)
        fit = _solved(inputs, targets, _agreement(errors, scale) ** 2)
    return fit


def robust_fit(inputs: Array, targets: Array, least: float, starts: Sequence[Array]) -> Array:
    """Errors below `least` do not matter. Each of `starts` masks samples that may all fit."""
    step = 1 + len(targets) // _TRIAL_SAMPLES
    few = inputs[::step], targets[::step]
    fits = [
        _refined(*few, least, _solved(*few, mask[::step]), _TRIAL_REFITS) for mask in starts
    ]
    scale = max(least, min(np.median(np.abs(targets - inputs @ fit)) for fit in fits))
    best = max(fits, key=lambda fit: _agreement(targets - inputs @ fit, scale).sum())
    return _refined(inputs, targets, least, best, _LAST_REFITS)
