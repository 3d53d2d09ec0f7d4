"""Recovers what is sound in a damaged file, and names what is not."""

from collections.abc import Iterable
from itertools import chain, repeat
from pathlib import Path

import cbic
from cbic_tools import extents, formats
from cbic_tools.coder import LocalCoder
from cbic_tools.container import Part, Reader
from cbic_tools.errors import UsageError
from cbic_tools.extents import Extent, File
from cbic_tools.unpacking import (
    bytes_of_pixels,
    decode_part,
    scratch_file,
    sha256,
)


def name_box(box: tuple[slice, ...], origin: Iterable[int] = ()) -> str:
    sides = zip(box, chain(origin, repeat(0)), strict=False)
    return "[" + ", ".join(f"{side.start + at}:{side.stop + at}" for side, at in sides) + "]"


def _recover(
    part: Part, payload: bytes, coder: LocalCoder, lost: list[str]
) -> bytes | memoryview:
    if part.codec != "cbic":
        return decode_part(part, payload, coder)
    array, boxes = coder.salvage(payload)
    data = bytes_of_pixels(part, array)
    lost += [f"image {part.image + 1}, samples {name_box(box, part.origin)}" for box in boxes]
    return data


def _assemble(reader: Reader, packed: File, output: File, coder: LocalCoder) -> list[str]:
    lost: list[str] = []
    written: list[Extent] = []
    for part, place in reader.parts():
        try:
            data = _recover(part, extents.read(packed, [place]), coder, lost)
        except (cbic.StreamError, cbic.VersionError):  # a damaged version looks new
            continue
        extents.write(output, part.extents, data)
        written += part.extents
    summary = reader.summary
    size = summary.size if summary else extents.size_of(output)
    if size and not written:
        raise UsageError("nothing in it can be salvaged")
    if extents.size_of(output) < size:
        extents.write(output, [(size - 1, 1)], b"\0")
    lost += [f"bytes {at:,} to {at + n:,}" for at, n in extents.gaps(written, size)]
    if not summary:
        lost.append("the file's length and SHA-256, so it may lack its end")
    elif not lost and sha256(output) != summary.sha256:
        lost.append("something that cannot be placed: the SHA-256 differs")
    return lost


def salvage(packed: File, output: File, coder: LocalCoder, scratch: Path) -> list[str]:
    """Write the original with zeros where it is lost, and return those places."""
    reader = Reader(packed, salvage=True)
    with scratch_file(scratch) as plain:
        lost = _assemble(reader, packed, plain, coder)
        if reader.summary:
            has_pixels = reader.summary.kept != "bytes"
        else:
            has_pixels = any(part.codec == "cbic" for part, _ in reader.parts())
        if has_pixels and formats.identify(plain) == "PNG":
            with formats.reading("PNG"):
                formats.module("PNG").finish(plain, output, quick=False)
        else:
            extents.copy(plain, output)
    return lost
