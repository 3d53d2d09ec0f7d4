"""Builds a library from a sensor's frames."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbic._codec import EFFORTS, encode
from cbic._errors import ArgumentError, LibraryExistsError
from cbic._frames import hold_out, sample_frames
from cbic._learning import Plan, Schedule, builtin_models, learn_models
from cbic._library import Library, PathLike
from cbic._model import Draft, Model
from cbic._native import EFFORT_CODES, VERSION, Array, code_of
from cbic._patches import PatchPool
from cbic._recipes import MIXER_EFFORTS, Search
from cbic.files import check_writable, new_file

# The share of held-out bytes that a slower way to search must save.
_MUST_SAVE = {"fast": 0.03, "high": 0.02, "max": 0.02}

_TRIAL = Schedule(samples=1 << 23, examples=1 << 19, presentations=12_000_000)
_SCHEDULES = {
    "fast": Schedule(samples=1 << 25, examples=1 << 20, presentations=90_000_000),
    "high": Schedule(samples=1 << 24, examples=1 << 20, presentations=40_000_000),
    "max": Schedule(samples=1 << 23, examples=1 << 22, presentations=100_000_000),
}

_SLOT_BYTES = 4
_MOST_INDEX_SLOTS = 1 << 24
_SLOTS_PER_CONTEXT = 4


def _least_size(efforts: list[str]) -> int:
    """Room for the models, of which the built-in library has the most, and notes."""
    return Draft([m for effort in efforts for m in builtin_models(effort)]).size * 5 // 4 + 8192


def _try_searches(
    frames: list[Array], axes: str | None, slots: int, begin: Callable[[str], None]
) -> tuple[dict[Search, float], int]:
    """Each way's bits per sample on held-out frames, and the slots worth having."""
    known, held_out = hold_out(frames)
    costs = {}
    for search in Search:
        begin(f"trying search: {search.value}")
        if search is Search.LIBRARY and slots <= 0:
            continue
        models, index = learn_models(
            known, Plan("fast", search, slots, axes, _TRIAL, learns_stacks=False)
        )
        library = Draft(models, index).seal()
        size = sum(len(encode(frame, library, axes=axes)) for frame in held_out)
        costs[search] = 8 * size / sum(frame.size for frame in held_out)
    contexts = int(np.count_nonzero(index)) * len(frames) // len(known)
    return costs, min(slots, 1 + contexts * _SLOTS_PER_CONTEXT)


def _choose_search(costs: dict[Search, float], effort: str) -> Search:
    chosen = Search.NONE
    for search, cost in costs.items():
        if cost <= costs[chosen] * (1 - _MUST_SAVE[effort]):
            chosen = search
    return chosen


def _learn_mixers(
    frames: list[Array],
    efforts: list[str],
    axes: str | None,
    room: int,
    begin: Callable[[str], None],
) -> tuple[list[Model], Array | None, dict[str, Any]]:
    """The models, the index if any, and what was measured."""
    costs, slots = _try_searches(
        frames, axes, min(room // _SLOT_BYTES, _MOST_INDEX_SLOTS), begin
    )
    searches = {effort: _choose_search(costs, effort) for effort in efforts}
    models, index = [], None
    for effort, search in searches.items():
        begin(f"training {effort}")
        learnt, its_index = learn_models(
            frames, Plan(effort, search, slots, axes, _SCHEDULES[effort])
        )
        models += learnt
        index = its_index if search is Search.LIBRARY else index
    return (
        models,
        index,
        {
            "search": searches[efforts[-1]].value,
            "search_by_effort": {effort: search.value for effort, search in searches.items()},
            "held_out_bits_per_sample": {s.value: round(c, 5) for s, c in costs.items()},
        },
    )


def _draft(
    frames: list[Array],
    efforts: list[str],
    axes: str | None,
    room: int | None,
    pool: PatchPool | None,
    hidden: bool | None,
) -> Draft:
    from tqdm import tqdm

    mixer_efforts = [effort for effort in efforts if effort in MIXER_EFFORTS]
    steps = len(efforts) + len(Search) * bool(mixer_efforts)
    models: list[Model] = []
    index = tree = None
    notes = {"cbic": VERSION, "frames": len(frames)}
    with tqdm(total=steps, bar_format="{l_bar}{bar}| {elapsed}", disable=hidden) as bar:
        done = iter(range(steps))

        def begin(step: str) -> None:
            bar.n = next(done)
            bar.set_description(step)

        if mixer_efforts:
            raw_room = sum(frame.nbytes for frame in frames) - _least_size(mixer_efforts)
            index_room = raw_room if room is None else min(raw_room, room // (2 if pool else 1))
            models, index, measured = _learn_mixers(
                frames, mixer_efforts, axes, index_room, begin
            )
            notes |= measured
        if pool:
            begin("indexing patches")
            thesis_models, tree = pool.grow_tree(
                room and room - (0 if index is None else index.nbytes)
            )
            models += thesis_models
            notes |= {"patches": thesis_models[0].header.tree.patch_count}
        bar.update()
    return Draft(models, index, notes, tree)


def build_library(
    images: Iterable[ArrayLike],
    path: PathLike,
    efforts: Iterable[str] = ("fast", "high", "max"),
    *,
    axes: str | None = None,
    max_size: int | None = None,
    context: str = "4x7",
    patches: int = 20_000_000,
    progress: bool | None = None,
    mode: int = 0o666,
) -> Library:
    """Learn from frames, and write a new library. The same frames give the same file.

    Args:
        images: Any iterable of arrays; it is read once.
        efforts: Those that the library will serve.
        axes: As for `encode`.
        max_size: A cap in bytes. Even without one, the index for exact search
            keeps the library within the frames' own size.
        context: For `thesis`: "3x5", "4x7" or "5x9".
        patches: For `thesis`: the most to keep, drawn at random.
        progress: Whether to draw a bar; by default, only on a terminal.
        mode: The file's permissions, before the umask.

    Raises:
        LibraryExistsError: `path` exists. Its streams would be lost with it.
        ArgumentError, OSError
    """
    from tqdm import tqdm

    named = [efforts] if isinstance(efforts, str) else efforts
    efforts = [EFFORTS[c] for c in sorted({code_of("effort", e, EFFORT_CODES) for e in named})]
    if not efforts:
        raise ArgumentError("a library needs at least one effort")
    least = _least_size(efforts)
    if max_size is not None and max_size <= least:
        raise ArgumentError(f"a library for {', '.join(efforts)} needs more than {least} bytes")
    pool = PatchPool(context, patches, axes) if "thesis" in efforts else None
    path, hidden = Path(path), None if progress is None else not progress

    try:
        check_writable(path)
        images = tqdm(images, "reading", unit=" frames", disable=hidden)
        frames = sample_frames(map(pool.add, images) if pool else images)
        draft = _draft(frames, efforts, axes, max_size and max_size - least, pool, hidden)
        with new_file(path, mode=mode) as file:
            draft.write(file)
    except FileExistsError as error:
        if error.filename != str(path):
            raise
        raise LibraryExistsError(
            f"{path} exists. Streams made with a library cannot be decoded without it, "
            "so a build never replaces one; choose another name"
        ) from None
    return Library(path)
