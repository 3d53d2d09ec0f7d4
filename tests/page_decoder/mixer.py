"""From taps to evidence, and from evidence to the mixer's outputs.

Arrays have a column for each pixel.
"""

import numpy as np

from .arithmetic import clamp, fma_chain, real, rough, sum_in_order
from .library import Kind


def predict(model, coefficients, taps, top):
    terms = [taps[group][1:] - taps[group][0] for group in model.groups[Kind.LINEAR]]
    turns = np.concatenate([np.arange(len(group)) % 2 for group in terms])
    terms = np.concatenate(terms)
    first, second = (
        fma_chain(0, coefficients[turns == turn, None], terms[turns == turn]) for turn in (0, 1)
    )
    return clamp(taps[0] + (first + second), 0, top)


def size_of(taps):
    return sum_in_order(abs(taps)) * (1 / real(len(taps)))


def spread_of(model, taps):
    spread = np.full(taps.shape[1], 0.25, np.float32)
    for group in model.groups[Kind.SPREAD]:
        spread += size_of(taps[group])
    return spread


def centred(values, bounds):
    low, high = bounds
    return clamp(values, low, high) - 0.5 * (low + high)


def evidence(model, taps, prediction, spread, brightness_offset):
    """The mixer's inputs, up to those of exact search."""
    brightness = np.maximum(prediction + brightness_offset, 0) + 16
    pairs = taps[model.taps_of(Kind.EQUAL)]
    return np.vstack(
        [
            centred(rough(spread), model.spread_range),
            centred(rough(brightness), model.brightness_range),
            clamp((taps[model.taps_of(Kind.LEVELS)] - prediction) * (1 / spread), -12, 12),
            clamp(taps[model.taps_of(Kind.ERRORS)] * (1 / spread), -12, 12),
            *(
                rough(size_of(taps[group]) + 0.25) - rough(spread)
                for group in model.groups[Kind.MAGNITUDE]
            ),
            real(pairs[0::2] == pairs[1::2]),
        ]
    )


def mix(model, inputs):
    for weights, biases in model.layers:
        sums = fma_chain(biases[:, None], weights[:, :, None], inputs[:, None, :])
        inputs = np.where(sums > 0, sums, 0)
    return sums
