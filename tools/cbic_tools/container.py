"""The records of a cbic file. docs/file-format.md is the specification."""

import mmap
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import msgpack

import cbic
from cbic_tools.errors import too_new
from cbic_tools.extents import Extent, File, size_of, total

MAGIC = b"\x89CBF\r\n\x1a\n"
VERSION = 1
MOST_PART_BYTES = 1 << 28

_MARKER = b"\x89REC"
_START = struct.Struct("<8sHH")
_RECORD = struct.Struct("<4s4sII")
_CHECKSUM_BYTES = 4
_FIRST_RECORD = _START.size + _CHECKSUM_BYTES
_MOST_FIELD_BYTES = 1 << 22
# False records may overlap, which would make a search for true ones quadratic.
_MOST_WASTED_BYTES = 1 << 28
_RECOMPRESSED_FORMATS = ("PNG", "TIFF")

Kept = Literal["exact", "recompressed", "bytes"]
KEPT_AS = {
    "exact": "pixels coded, comes back byte for byte",
    "recompressed": "pixels coded, comes back with the same samples and metadata",
    "bytes": "kept as its bytes, comes back byte for byte",
}


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The first record. `size` and `sha256` are those of what the parts make up."""

    kept: Kept
    size: int = 0
    sha256: bytes
    format: str = ""
    suffix: bytes = b""
    reason: str = ""
    original_size: int = 0
    images: list[str] = field(default_factory=list)

    @property
    def needs_deflating(self) -> bool:
        """The parts of a recompressed TIFF make up a TIFF; those of a PNG do not."""
        return self.kept == "recompressed" and self.format == "PNG"


@dataclass(frozen=True, kw_only=True)
class Part:
    """A record whose payload decodes to the bytes of `extents`."""

    codec: Literal["cbic", "zstd"]
    extents: list[Extent]
    tile: list[int] = field(default_factory=list)
    bits: int = 0
    image: int = 0
    origin: list[int] = field(default_factory=list)


def damaged(what: str) -> cbic.DamagedStreamError:
    return cbic.DamagedStreamError(f"the file is damaged: {what}")


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")


class Writer:
    def __init__(self, file: File, summary: Summary) -> None:
        self._file, self._tag = file, summary.sha256[:4]
        start = _START.pack(MAGIC, VERSION, 0)
        file.write(start + _checksum(start))
        self.add(summary, b"")

    def add(self, record: Summary | Part, payload: bytes) -> None:
        fields = msgpack.packb({name: value for name, value in vars(record).items() if value})
        head = _RECORD.pack(_MARKER, self._tag, len(fields), len(payload)) + fields
        self._file.write(head + _checksum(head))
        self._file.write(payload)


def is_container(file: File) -> bool:
    """Either of two marks tells, so that a file with one damaged is still known."""
    file.seek(0)
    start = file.read(_FIRST_RECORD + len(_MARKER))
    return start.startswith(MAGIC) or start[_FIRST_RECORD:] == _MARKER


def _holds(value: Any, kind: Any) -> bool:
    if kind is int:
        return type(value) is int and 0 <= value < 1 << 62
    if isinstance(kind, type):
        return type(value) is kind
    if not isinstance(value, list):
        return False
    kinds = get_args(kind)
    return len(kinds) in (1, len(value)) and all(_holds(each, kinds[0]) for each in value)


def _parse(kind: Any, packed: bytes) -> Any:
    try:
        fields = msgpack.unpackb(packed)
        if not isinstance(fields, dict):
            raise TypeError("it is not a map")
        for name, value in fields.items():
            if name not in kind.__annotations__:
                raise too_new("the file", f"the field {name!r}")
            expected = kind.__annotations__[name]
            if getattr(expected, "__origin__", None) is Literal:
                if not isinstance(value, str):
                    raise TypeError(f"{name} is not a string")
                if value not in get_args(expected):
                    raise too_new("the file", f"{name} {value!r}")
            elif not _holds(value, expected):
                raise ValueError(f"{name} is out of range")
        return kind(**fields)
    except (ValueError, TypeError) as error:
        raise damaged(f"a record makes no sense ({error})") from None


def _parse_summary(packed: bytes) -> Summary:
    summary: Summary = _parse(Summary, packed)
    if summary.kept == "recompressed" and summary.format not in _RECOMPRESSED_FORMATS:
        raise too_new("the file", f"a recompressed {summary.format!r}")
    return summary


class Reader:
    """Walks the records. With `salvage`, it steps over those that are damaged.

    Raises:
        cbic.DamagedStreamError, cbic.VersionError
    """

    summary: Summary | None
    """None only with `salvage`."""

    def __init__(self, file: File, *, salvage: bool = False) -> None:
        self.file, self._salvage, self._size = file, salvage, size_of(file)
        file.seek(0)
        start = file.read(_START.size)
        if file.read(_CHECKSUM_BYTES) == _checksum(start) and start.startswith(MAGIC):
            _, version, flags = _START.unpack(start)
            if version != VERSION:
                raise too_new("the file", f"format version {version}")
            if flags:
                raise too_new("the file", f"the reserved flags {flags:#06x}")
        elif not salvage:
            raise damaged("its header fails its checksum")

        self._first, self._tag, self._wasted = _FIRST_RECORD, b"", 0
        self.summary = None
        if found := self._record_at(self._first):
            self.summary = _parse_summary(found[0])
            self._first = sum(found[1])

    def _record_at(self, position: int) -> tuple[bytes, Extent] | None:
        """A record's fields, and where its payload is."""
        self.file.seek(position)
        head = self.file.read(_RECORD.size)
        marker, tag, field_bytes, payload_bytes = _RECORD.unpack(head.ljust(_RECORD.size))
        # With another tag, it belongs to a cbic file that this one holds as bytes.
        if marker == _MARKER and self._tag in (b"", tag) and field_bytes <= _MOST_FIELD_BYTES:
            fields = self.file.read(field_bytes)
            if self.file.read(_CHECKSUM_BYTES) == _checksum(head + fields):
                self._tag, left = tag, self._size - self.file.tell()
                if payload_bytes > left and not self._salvage:
                    raise damaged("it is cut short")
                return fields, (self.file.tell(), min(payload_bytes, left))
            self._wasted += len(fields)
        if not self._salvage:
            raise damaged(f"the record at byte {position:,} is cut short or fails its checksum")
        if self._wasted > _MOST_WASTED_BYTES + 16 * self._size:
            raise damaged("it is full of false records")
        return None

    def _next_marker(self, position: int) -> int:
        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = content.find(_MARKER, position + 1)
        return found if found >= 0 else self._size

    def parts(self) -> Iterator[tuple[Part, Extent]]:
        """Each part, and where its payload is."""
        position = self._first
        while position < self._size:
            found = self._record_at(position)
            if not found:
                position = self._next_marker(position)
                continue
            position = sum(found[1])
            yield self._checked(_parse(Part, found[0])), found[1]

    def _checked(self, part: Part) -> Part:
        end = max((sum(extent) for extent in part.extents), default=0)
        is_outside = self.summary and end > self.summary.size
        if is_outside or not 0 < total(part.extents) <= MOST_PART_BYTES:
            raise damaged("a part is out of range")
        return replace(part, extents=[(offset, length) for offset, length in part.extents])
