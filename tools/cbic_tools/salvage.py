"""Recovers what is sound in a damaged file, and names what is not."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

import cbic
from cbic_tools import extents, formats
from cbic_tools.coder import LocalCoder
from cbic_tools.container import Part, Reader
from cbic_tools.errors import UsageError, explain
from cbic_tools.extents import Extent, File, scratch_file, sha256
from cbic_tools.unpacking import decode_part, place_of


def name_box(box: tuple[slice, ...], origin: Iterable[int] = ()) -> str:
    sides = zip(box, chain(origin, repeat(0)), strict=False)
    return "[" + ", ".join(f"{side.start + at}:{side.stop + at}" for side, at in sides) + "]"


def _recover(
    part: Part, payload: bytes, coder: LocalCoder, lost: list[str]
) -> bytes | memoryview:
    if part.codec != "cbic":
        return decode_part(part, payload, coder)
    facts = None
    with suppress(cbic.StreamError, cbic.VersionError):
        facts = cbic.info(payload)
    if facts:
        place_of(part, facts)  # before its array is allocated
    array, boxes = coder.salvage(payload)
    data = place_of(part, array).to_bytes(array)
    lost += [f"image {part.image + 1}, samples {name_box(box, part.origin)}" for box in boxes]
    return data


def _assemble(reader: Reader, output: File, coder: LocalCoder) -> list[str]:
    lost: list[str] = []
    written: list[Extent] = []
    summary, parts = reader.summary, list(reader.parts())
    ends = (sum(extent) for part, _ in parts for extent in part.extents)
    size = summary.size if summary else max(ends, default=0)
    try:
        output.truncate(size)  # what stays lost is a hole, which takes no room
    except OSError as error:
        raise UsageError(f"it would take {size:,} bytes: {explain(error)}") from None
    for part, place in parts:
        try:
            data = _recover(part, extents.read(reader.file, [place]), coder, lost)
        except (cbic.StreamError, cbic.VersionError):  # a damaged version looks new
            continue
        extents.write(output, part.extents, data)
        written += part.extents
    if (size or not summary) and not written:
        raise UsageError("nothing in it can be salvaged")
    lost += [f"bytes {at:,} to {at + n:,}" for at, n in extents.gaps(written, size)]
    if not summary:
        lost.append("the file's length and SHA-256, so it may lack its end")
    elif not lost and sha256(output) != summary.sha256:
        lost.append("something that cannot be placed: the SHA-256 differs")
    return lost


def salvage(packed: File, output: File, coder: LocalCoder, scratch: Path) -> list[str]:
    """Write the original with zeros where it is lost, and return those places.

    `output` is an empty file on a disk, and can be read too.
    """
    reader = Reader(packed, salvage=True)
    lost = _assemble(reader, output, coder)
    if reader.summary:
        has_pixels = reader.summary.kept != "bytes"
    else:
        has_pixels = any(part.codec == "cbic" for part, _ in reader.parts())
    if has_pixels and formats.identify(output) == "PNG":
        with scratch_file(scratch) as png:
            with formats.reading("PNG"):
                formats.module("PNG").finish(output, png, quick=False)
            output.seek(0)
            output.truncate()
            extents.copy(png, output)
    return lost
