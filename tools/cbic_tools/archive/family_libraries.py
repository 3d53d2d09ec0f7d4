"""Builds a library for each family, and keeps those that make the archive smaller."""

from dataclasses import replace
from math import ceil

import numpy as np

import cbic
from cbic.library_choice import excerpt
from cbic_tools.archive import choice
from cbic_tools.archive.entry import Entry
from cbic_tools.archive.families import Family
from cbic_tools.archive.sampling import Frame, Sampler
from cbic_tools.raster import Array
from cbic_tools.terminal import warn

_MOST_BUILDS = 16
_LEAST_STREAMS = choice.STREAMS_PER_LIBRARY * choice.SMALLEST_LIBRARY
_WITNESSES, _WITNESS_SAMPLES = 64, 1 << 17
_LEAST_WITNESSES_IN_FAMILY = 4


def _witnesses(frames: list[Frame], count: int, samples: float) -> list[Frame]:
    """Parts of a few frames, weighted to stand for that many samples."""
    chosen = frames[:: max(1, ceil(len(frames) / count))]
    parts = [excerpt(frame.pixels, _WITNESS_SAMPLES) for frame in chosen]
    total = sum(frame.weight * frame.pixels.size for frame in chosen)
    return [
        replace(
            frame,
            pixels=part,
            weight=frame.weight * frame.pixels.size / part.size * samples / total,
        )
        for frame, part in zip(chosen, parts, strict=True)
    ]


def _is_settled(family: Family, known: list[Entry], effort: str) -> bool:
    return any(
        entry.effort == effort
        and family.size <= choice.RECONSIDER_AFTER_GROWTH * entry.considered
        and family.resembles(entry)
        for entry in known
    )


def _worth_keeping(costs: Array, prices: list[int]) -> list[int]:
    """Which rows of `costs`, each a library's bytes for every frame. The worst goes first."""

    def total(rows: list[int]) -> float:
        return float(costs[rows].min(axis=0).sum()) + sum(prices[row] for row in rows)

    kept = list(range(len(prices)))
    while len(kept) > 1:
        fewer = min(([row for row in kept if row != gone] for gone in kept), key=total)
        if total(fewer) >= total(kept):
            break
        kept = fewer
    return kept


def libraries_for(
    sampler: Sampler,
    families: list[Family],
    held: list[cbic.Library],
    known: list[Entry],
    effort: str,
) -> tuple[list[cbic.Library], list[Entry]]:
    """The libraries to add to those `held`, and an entry for each family that was tried.

    The built-in library has to earn its space like any other, as the archive would hold it.
    """
    candidates, witnesses, tried = [cbic.Library.builtin()], [], list[Entry]()
    whole = sum(family.size for family in families)
    for family in families:
        files = family.files
        frames = sampler.sample(
            files, len(files), sum(file.size for file in files), family.size
        )
        samples = sum(frame.weight * frame.pixels.size for frame in frames)
        lessons, held_out = choice.split(frames)
        count = max(_LEAST_WITNESSES_IN_FAMILY, int(_WITNESSES * family.size / whole))
        own = _witnesses(held_out, count, samples)
        witnesses += own
        if len(frames) < choice.LEAST_FRAMES or len(tried) == _MOST_BUILDS:
            continue
        streams = sum(frame.cost(None, effort) for frame in own)
        if streams >= _LEAST_STREAMS and not _is_settled(family, known, effort):
            warn(
                f"building a library for about {family.size:,.0f} bytes of {family.kind} "
                f"like {files[0].path}"
            )
            tried.append(family.to_entry(effort))
            candidates += filter(
                None, [choice.build(lessons, streams, sampler.scratch, effort)]
            )

    new = [each for each in candidates if each.id not in {library.id for library in held}]
    if not (new and witnesses):
        return ([] if held else new), tried
    costs = np.array([[frame.cost(each, effort) for frame in witnesses] for each in held + new])
    prices = [0] * len(held) + [choice.COPIES * library.size for library in new]
    return [
        new[row - len(held)] for row in _worth_keeping(costs, prices) if row >= len(held)
    ], tried
