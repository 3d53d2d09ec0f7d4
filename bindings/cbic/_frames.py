"""Chooses the frames that a library is built from."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from cbic._errors import ArgumentError
from cbic._native import Array, as_array

# More would cost time and memory, and teach a small mixer nothing new.
MOST_SAMPLES = 1 << 26
MOST_FRAME_SAMPLES = 1 << 23
MOST_FRAMES = 1 << 12


def halves(frame: Array) -> list[Array]:
    return np.array_split(frame, 2, axis=int(np.argmax(frame.shape)))


def middle(frame: Array, samples: int) -> Array:
    """The middle of a frame, with at most that many samples."""
    while frame.size > samples:
        axis = int(np.argmax(frame.shape))
        margin = max(frame.shape[axis] // 8, 1)
        kept = slice(margin, max(frame.shape[axis] - margin, margin + 1))
        frame = frame[(slice(None),) * axis + (kept,)]
    return frame


def sample_frames(images: Iterable[ArrayLike]) -> list[Array]:
    """Evenly spaced frames from any number, in order and in bounded memory."""
    frames: list[Array] = []
    every, samples = 1, 0
    arrays = (array for array in map(as_array, images) if array.size)
    for number, array in enumerate(arrays):
        if number % every:
            continue
        frames.append(middle(array, MOST_FRAME_SAMPLES).copy())  # a camera may reuse its buffer
        samples += frames[-1].size
        while samples > MOST_SAMPLES or len(frames) > MOST_FRAMES:
            frames, every = frames[::2], 2 * every
            samples = sum(frame.size for frame in frames)
    if not frames:
        raise ArgumentError("a library needs at least one image that is not empty")
    return frames


def hold_out(frames: list[Array]) -> tuple[list[Array], list[Array]]:
    """The earlier frames to learn from, and the last quarter to measure on.

    Frames in between would flatter search, as neighbours in time look alike.
    """
    if len(frames) == 1:
        frames = halves(frames[0]) if frames[0].size > 1 else frames * 2
    cut = len(frames) * 3 // 4
    return frames[:cut], frames[cut:]


def crop_to(frames: list[Array], samples: int) -> list[Array]:
    """About that many samples, from all the frames, and all their parts in turn."""
    while sum(frame.size for frame in frames) > samples:
        sides = np.random.default_rng(frames[0].size).integers(2, size=len(frames))
        frames = [
            halves(f)[side] if f.size > 1 else f for f, side in zip(frames, sides, strict=True)
        ]
    return frames


def stack_runs(frames: list[Array]) -> list[Array]:
    """Consecutive frames of one plane each, as the slices of short stacks."""
    alike = groupby(frames, key=lambda frame: (frame.shape, frame.dtype))
    runs = [list(run) for (shape, _), run in alike if len(shape) == 2]
    return [np.stack(run[i : i + 3]) for run in runs for i in range(0, len(run) - 1, 3)]
