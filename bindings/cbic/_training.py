"""Collects examples from frames and trains a mixer on them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cbic._codec import EFFORTS
from cbic._model import Draft, Model
from cbic._native import Array, Options, check, chosen_kernels, describe, ffi, lib

MINIBATCH: int = lib.CBIC_MINIBATCH
_PEAK_RATE = 0.01
_STAGES = 40  # of the learning rate
_MOST_EPOCHS = 40
_BRIGHTNESS_BLUR = 0.25  # in powers of two


def _example_rows(shape: Any) -> int:
    if shape.patch_size:
        return int(shape.patch_size + 1)
    return int(lib.CBIC_ROW_CANDIDATES + shape.candidates + shape.units[0])


def study(
    models: Sequence[Model], frames: Iterable[Array], axes: str | None, capacity: int
) -> tuple[list[Array], Array]:
    """Up to `capacity` examples for each model, and the index of all the frames.

    A frame's examples are taken before it joins the index, so that the mixer
    learns how far to trust the index on frames that it has not seen.
    """
    draft = Draft(models)
    library, options = draft.seal(), Options(EFFORTS[models[0].header.effort], axes)
    records = [np.empty((capacity, _example_rows(m.shape)), np.float32) for m in models]
    sinks = ffi.new(
        "cbic_examples[]", [(ffi.from_buffer("float[]", r), capacity, 0) for r in records]
    )
    passes = [{"examples": sinks}]
    if draft.index.size:
        passes.append({"index": ffi.from_buffer("uint32_t[]", draft.index)})

    for frame in frames:
        for fields in passes:
            request = ffi.new("cbic_study *", fields)
            arguments = library._handle, *describe(frame), options.c, request
            check(options.run(frame.nbytes, lib.cbic_study_image, *arguments))
    return [r[: sink.offered] for r, sink in zip(records, sinks, strict=True)], draft.index


def _minibatches(examples: Array, random: np.random.Generator) -> Array:
    """Shuffled and turned in place, into [minibatch][row][example]."""
    random.shuffle(examples.view(f"V{examples[0].nbytes}")[:, 0])
    rows = examples.shape[1]
    batches = examples[: len(examples) // MINIBATCH * MINIBATCH].reshape(-1, rows, MINIBATCH)
    for batch in batches:
        batch[...] = batch.reshape(MINIBATCH, rows).T.copy()
    return batches


def _standardise(inputs: Array) -> tuple[Array, Array]:
    """Centre and scale each input in place; returns the means and the scales."""
    sample = inputs[:64].astype(np.float64)
    mean = sample.mean(axis=(0, 2)).astype(np.float32)
    # The floor keeps an input that hardly varied here from dominating elsewhere.
    scale = np.maximum(sample.std(axis=(0, 2)), 0.25).astype(np.float32)
    inputs -= mean[:, None]
    inputs /= scale[:, None]
    return mean, scale


def _rate(stage: int) -> float:
    """A short warm-up, then straight down."""
    return _PEAK_RATE * min((stage + 1) / 3, 1 - stage / _STAGES)


def train(model: Model, examples: Array, budget: int) -> None:
    """Train `model` from scratch on `budget` presentations at most. It spoils `examples`."""
    random = np.random.default_rng(0)
    batches = _minibatches(examples, random)
    inputs = batches[:, lib.CBIC_ROW_CANDIDATES + model.shape.candidates :]
    model.header.spread_range = [inputs[:, 0].min(), inputs[:, 0].max()]
    model.header.brightness_range = [inputs[:, 1].min(), inputs[:, 1].max()]
    # Gain and offset drift. Blurred, brightness still tells how noisy a pixel is,
    # but not which level the training frames' background happened to have.
    inputs[:, 1] += random.uniform(-_BRIGHTNESS_BLUR, _BRIGHTNESS_BLUR, inputs[:, 1].shape)
    inputs[:, 0] -= sum(model.header.spread_range) / 2
    inputs[:, 1] -= sum(model.header.brightness_range) / 2
    mean, scale = _standardise(inputs)

    state = np.zeros((3, model.weights.size), np.float32)
    layers = model.layers(state[0])
    for layer in layers[:-1]:
        layer[:-1] = random.uniform(-1, 1, layer[:-1].shape) / np.sqrt(len(layer))

    components = model.header.components
    # Components that started alike would stay alike.
    layers[-1][-1, 1 : 3 * components : 3] = np.arange(components) - (components - 1) / 2

    steps = -(-min(budget // MINIBATCH, _MOST_EPOCHS * len(batches)) // _STAGES)
    position, weights = 0, ffi.from_buffer("float[]", state)
    for stage in range(_STAGES):
        left = steps
        while left:
            run = batches[position : position + left]
            data = ffi.from_buffer("float[]", run)
            check(
                lib.cbic_train(
                    model.header, weights, data, len(run), _rate(stage), chosen_kernels()
                )
            )
            position, left = (position + len(run)) % len(batches), left - len(run)

    # The first layer takes over the standardising.
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= (layers[0][:-1].astype(np.float64) * mean[:, None]).sum(axis=0)
    model.weights = state[0].copy()
