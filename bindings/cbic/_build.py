"""Builds a library from a sensor's frames."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cbic._codec import encode
from cbic._errors import ArgumentError, LibraryExistsError
from cbic._frames import hold_out, sample_frames
from cbic._library import Library, PathLike
from cbic._model import Draft, Model
from cbic._native import EFFORT_CODES, VERSION, Array, code_of, lib
from cbic._recipes import EARLIER_PLANES, Search, fast_model
from cbic._training import study, train
from cbic.files import check_writable, new_file

SEARCH_MUST_SAVE = 0.03
LEAST_MAX_SIZE = 64_000
"""Room for the mixers and the notes, without an index."""

_SLOT_BYTES = 4
_MOST_INDEX_SLOTS = 1 << 24
_SLOTS_PER_CONTEXT = 3


@dataclass(frozen=True)
class _Schedule:
    examples: int
    presentations: int


_TRIAL = _Schedule(examples=1 << 19, presentations=12_000_000)
_FINAL = _Schedule(examples=1 << 20, presentations=50_000_000)


def _learn(
    frames: list[Array], axes: str | None, search: Search, slots: int, schedule: _Schedule
) -> tuple[list[Model], Array]:
    """The index, and a model for each kind of plane, whether the frames have it or not."""
    fresh = [fast_model(earlier, search, slots) for earlier in EARLIER_PLANES]
    examples, index = study(fresh, frames, axes, schedule.examples)
    builtin = Model.all_in(Library.builtin())
    # With fewer, the built-in mixer is the better one; but it cannot use an index.
    least_examples = 1 << (11 if search is Search.LIBRARY else 14)
    models = []
    for earlier, model in enumerate(fresh):
        borrowed = [m for m in builtin if m.header.earlier_planes == earlier]
        if len(examples[earlier]) >= least_examples:
            train(model, examples[earlier], schedule.presentations)
            if earlier and search is Search.NONE:
                # Only search can skip the pixels that repeat the plane before.
                borrowed[0].header.use = lib.CBIC_USE_IF_UNCHANGED
                models.append(borrowed[0])
            models.append(model)
        else:
            models += borrowed
    return models, index


def _build(
    frames: list[Array], axes: str | None, max_size: int, begin: Callable[[str], None]
) -> Draft:
    known, held_out = hold_out(frames)
    slots = min((max_size - LEAST_MAX_SIZE) // _SLOT_BYTES, _MOST_INDEX_SLOTS)
    costs: dict[Search, float] = {}
    chosen = Search.NONE
    for search in Search:
        begin(f"trying search: {search.value}")
        if search is Search.LIBRARY and slots <= 0:
            continue
        models, index = _learn(known, axes, search, slots, _TRIAL)
        library = Draft(models, index).seal()
        size = sum(len(encode(frame, library, axes=axes)) for frame in held_out)
        costs[search] = 8 * size / sum(frame.size for frame in held_out)
        if costs[search] <= costs[chosen] * (1 - SEARCH_MUST_SAVE):
            chosen = search
    if chosen is Search.LIBRARY:
        contexts = int(np.count_nonzero(index)) * len(frames) // len(known)
        slots = min(slots, 1 + contexts * _SLOTS_PER_CONTEXT)

    begin("training")
    notes = {
        "cbic": VERSION,
        "frames": len(frames),
        "search": chosen.value,
        "held_out_bits_per_sample": {s.value: round(c, 5) for s, c in costs.items()},
    }
    return Draft(*_learn(frames, axes, chosen, slots, _FINAL), notes)


def build_library(
    images: Iterable[ArrayLike],
    path: PathLike,
    efforts: Iterable[str] = tuple(EFFORT_CODES),
    *,
    axes: str | None = None,
    max_size: int | None = None,
    progress: bool | None = None,
    mode: int = 0o666,
) -> Library:
    """Learn from frames, and write a new library. The same frames give the same file.

    Args:
        images: Any iterable of arrays; it is read once.
        efforts: Those that the library will serve.
        axes: As for `encode`.
        max_size: In bytes. It is never above the frames' own size, unless that
            is too small for the mixers.
        progress: Whether to draw a bar; by default, only on a terminal.
        mode: The file's permissions, before the umask.

    Raises:
        LibraryExistsError: `path` exists. Its streams would be lost with it.
        ArgumentError, OSError
    """
    from tqdm import tqdm

    efforts = [efforts] if isinstance(efforts, str) else list(efforts)
    if not [code_of("effort", effort, EFFORT_CODES) for effort in efforts]:
        raise ArgumentError("a library needs at least one effort")
    if max_size is not None and max_size < LEAST_MAX_SIZE:
        raise ArgumentError(f"a size of {max_size} is below the least, {LEAST_MAX_SIZE} bytes")
    path = Path(path)
    hidden = None if progress is None else not progress

    try:
        check_writable(path)
        frames = sample_frames(tqdm(images, "reading", unit=" frames", disable=hidden))
        raw_size = sum(frame.nbytes for frame in frames)
        steps = len(Search) + 1
        with tqdm(total=steps, bar_format="{l_bar}{bar}| {elapsed}", disable=hidden) as bar:
            done = iter(range(steps))

            def begin(step: str) -> None:
                bar.n = next(done)
                bar.set_description(step)

            draft = _build(frames, axes, min(raw_size, max_size or raw_size), begin)
            draft.seal()
            bar.update()
        with new_file(path, mode=mode) as file:
            file.write(draft.content.data)
    except FileExistsError as error:
        if error.filename != str(path):
            raise
        raise LibraryExistsError(
            f"{path} exists. Streams made with a library cannot be decoded without it, "
            "so a build never replaces one; choose another name"
        ) from None
    return Library(path)
