"""Open files, and runs of bytes in them: each an offset and a length."""

import hashlib
import io
import os
import shutil
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, Any

from cbic.files import DRAFT_PREFIX, DRAFT_SUFFIX
from cbic_tools.errors import UsageError

File = IO[bytes]
Extent = tuple[int, int]


def scratch_file(folder: Path) -> File:
    """Nameless, and in `folder`: the usual place is often memory."""
    return TemporaryFile(dir=folder)


def named_scratch_file(folder: Path) -> File:
    """For a library that opens its input by name."""
    return NamedTemporaryFile(dir=folder, prefix=DRAFT_PREFIX, suffix=DRAFT_SUFFIX)


def sha256(file: Any) -> bytes:
    if isinstance(file, io.BytesIO):  # file_digest would copy it
        return hashlib.sha256(file.getvalue()).digest()
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()


def size_of(file: File) -> int:
    return file.seek(0, os.SEEK_END)


def total(extents: Iterable[Extent]) -> int:
    return sum(length for _, length in extents)


def joined(extents: Iterable[Extent]) -> list[Extent]:
    """The same bytes in the same order, in as few extents as possible."""
    result: list[Extent] = []
    for offset, length in extents:
        if result and sum(result[-1]) == offset:
            result[-1] = (result[-1][0], result[-1][1] + length)
        else:
            result.append((offset, length))
    return result


def gaps(extents: Iterable[Extent], size: int) -> list[Extent]:
    """What `extents` leave of a file. They may overlap, and be in any order."""
    result, end = [], 0
    for offset, length in [*sorted(extents), (size, 0)]:
        if offset > end:
            result.append((end, offset - end))
        end = max(end, offset + length)
    return result


def divided(extents: Sequence[Extent], lengths: Iterable[int]) -> Iterator[list[Extent]]:
    """Successive parts of `extents`, of these lengths or of what is left."""
    starts = list(accumulate((length for _, length in extents), initial=0))
    position = 0
    for wanted in lengths:
        end, part = min(position + wanted, starts[-1]), []
        while position < end:
            index = bisect_right(starts, position) - 1
            length = min(starts[index + 1], end) - position
            part.append((extents[index][0] + position - starts[index], length))
            position += length
        yield part


def pieces(extents: Sequence[Extent], length: int = 4 << 20) -> Iterator[list[Extent]]:
    """Parts that are small enough to hold in memory."""
    return divided(extents, [length] * -(-total(extents) // length))


def read(file: File, extents: Iterable[Extent]) -> bytes:
    parts = []
    for offset, length in extents:
        file.seek(offset)
        parts.append(file.read(length))
        if len(parts[-1]) != length:
            raise UsageError("the file is cut short")
    return b"".join(parts)


def write(file: File, extents: Iterable[Extent], data: bytes | memoryview) -> None:
    view = memoryview(data)
    for offset, length in extents:
        file.seek(offset)
        file.write(view[:length])
        view = view[length:]


def copy(source: File, output: File) -> None:
    source.seek(0)
    shutil.copyfileobj(source, output)
