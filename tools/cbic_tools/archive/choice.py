"""Builds a library from a sample of the files, if it will earn its space."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import cbic
from cbic_tools.archive import layout
from cbic_tools.archive.entry import Entry
from cbic_tools.archive.sampling import Frame, Sampler
from cbic_tools.terminal import warn

COPIES = 2
LEAST_FRAMES = 4
RECONSIDER_AFTER_GROWTH = 4
SMALLEST_LIBRARY = 64_000
# Streams must be this many times a library's copies before it is tried, and it is capped so.
STREAMS_PER_LIBRARY = 4


def split(frames: list[Frame]) -> tuple[list[Frame], list[Frame]]:
    """Those to learn from, and those to measure on."""
    known = len(frames) * 3 // 4
    return frames[:known], frames[known:]


def build(
    frames: list[Frame], streams: float, scratch: Path, effort: str
) -> cbic.Library | None:
    """A library for `streams` bytes, unless its cap leaves no room for this effort's mixers."""
    try:
        return cbic.build_library(
            (lesson for frame in frames for lesson in frame.lessons()),
            scratch / f"{secrets.token_hex(8)}.cbl",
            efforts=(effort,),
            max_size=max(int(streams / COPIES / STREAMS_PER_LIBRARY), SMALLEST_LIBRARY),
            mode=layout.FILE_MODE,
        )
    except cbic.ArgumentError as error:
        warn(f"{error}: doing without it")
        return None


def library_for(
    sampler: Sampler,
    files: Iterable[Entry],
    *,
    count: int,
    size: int,
    to_come: int,
    effort: str,
    holds_builtin: bool,
) -> tuple[cbic.Library, bool]:
    """For `to_come` bytes like `files`, of which there are `count`, of `size` bytes.

    Also returns whether the choice would stand for any number of further such bytes.
    """
    builtin = cbic.Library.builtin()
    least = STREAMS_PER_LIBRARY * COPIES * SMALLEST_LIBRARY
    if to_come < least or not size:
        return builtin, False
    frames = sampler.sample(files, count, size, to_come)
    builtin_costs = [frame.cost(None, effort) for frame in frames]
    streams = sum(builtin_costs)
    if len(frames) < LEAST_FRAMES or streams < least:
        return builtin, False

    known, held_out = split(frames)
    warn(f"building a library from {len(known)} frames; `-l builtin` skips this")
    library = build(known, streams, sampler.scratch, effort)
    if not library:
        return builtin, False
    ratio = sum(frame.cost(library, effort) for frame in held_out) / sum(
        builtin_costs[len(known) :]
    )
    saved, spent = (1 - ratio) * streams, COPIES * library.size
    # The archive would hold two copies of the built-in library instead.
    spared = 0 if holds_builtin else COPIES * builtin.size
    pays = saved + spared > spent
    verdict = "using it" if pays else "using the built-in one"
    warn(f"it takes {spent:,} bytes and would save about {saved + spared:,.0f}: {verdict}")
    return (library if pays else builtin), saved > spent
