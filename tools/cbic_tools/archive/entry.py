"""One line of a manifest."""

import json
import os
import re
import stat
import zlib
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from cbic_tools.container import KEPT_AS
from cbic_tools.errors import UsageError, too_new

VERSION = 1
ROOT = "."

_OF_PATHS = "path mode uid gid mtime_ns"
_FIELDS = {
    kind: {"type", "number", "archived", *names.split()}
    for kind, names in {
        "archive": "version",
        "library": "library size sha256 considered families",
        "family": "kind effort profile considered",
        "folder": _OF_PATHS,
        "link": f"{_OF_PATHS} target",
        "file": f"{_OF_PATHS} size ctime_ns sha256 format kept library "
        "stored stored_size stored_sha256",
    }.items()
}
_COUNT, _OWNER, _TIME = range(1 << 62), range(1 << 32), range(-(10**28), 10**28)
_RANGES = {"mode": range(1 << 12), "uid": _OWNER, "gid": _OWNER}
_RANGES |= {"mtime_ns": _TIME, "ctime_ns": _TIME}
_DIGEST = re.compile("[0-9a-f]{64}")
_PATTERNS = {
    "sha256": _DIGEST,
    "stored_sha256": _DIGEST,
    "library": re.compile("[0-9a-f]{16}"),
    "profile": re.compile("(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?"),
}
_NAMES = ("path", "target", "stored")
_PLAIN = "".join(chr(code) for code in range(32, 127) if chr(code) not in '%"\\')
_BODY = len(b'{"crc32":"01234567",')


@dataclass(frozen=True)
class Entry:
    type: str
    path: str = ""
    number: int = 0
    archived: int = 0
    version: int = 0
    mode: int = 0
    uid: int = 0
    gid: int = 0
    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0
    target: str = ""
    sha256: str = ""
    format: str = ""
    kept: str = ""
    library: str = ""
    stored: str = ""
    stored_size: int = 0
    stored_sha256: str = ""
    considered: int = 0
    families: bool = False
    kind: str = ""
    effort: str = ""
    profile: str = ""

    @property
    def signature(self) -> tuple[int, int, int]:
        return self.size, self.mtime_ns, self.ctime_ns

    def to_line(self) -> bytes:
        fields = {name: value for name, value in vars(self).items() if value}
        for name in fields.keys() & _NAMES:
            fields[name] = quote(os.fsencode(fields[name]), _PLAIN)
        body = json.dumps(fields, separators=(",", ":")).encode()[1:] + b"\n"
        return _prefix(body) + body

    @staticmethod
    def from_line(line: bytes) -> "Entry":
        """Of a sound line. Raises cbic.VersionError or UsageError."""
        try:
            fields = json.loads(b"{" + line[_BODY:])
            _refuse_unknown(fields)
            _check_values(fields)
            for name in fields.keys() & _NAMES:
                fields[name] = os.fsdecode(unquote_to_bytes(fields[name]))
            return Entry(**fields)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"a line of the manifest makes no sense: {error}") from None


_KINDS = Entry.__annotations__


def _prefix(body: bytes) -> bytes:
    return b'{"crc32":"%08x",' % zlib.crc32(body)


def is_sound(line: bytes) -> bool:
    return line[:_BODY] == _prefix(line[_BODY:]) and line.endswith(b"\n")


def _refuse_unknown(fields: dict[str, Any]) -> None:
    kind = str(fields.get("type"))
    if fields.get("version", VERSION) != VERSION:
        what = f"format version {fields['version']!r}"
    elif kind not in _FIELDS:
        what = f"an entry of type {kind!r}"
    elif unknown := fields.keys() - _FIELDS[kind]:
        what = f"the field {min(unknown)!r} in an entry of type {kind!r}"
    elif str(fields.get("kept", "exact")) not in KEPT_AS:
        what = f"a file kept as {fields['kept']!r}"
    else:
        return
    raise too_new("the archive", what)


def _check_values(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if (
            type(value) is not _KINDS[name]
            or (type(value) is int and value not in _RANGES.get(name, _COUNT))
            or (name in _PATTERNS and not _PATTERNS[name].fullmatch(value))
        ):
            raise ValueError(f"its {name} is out of range")
    if fields["type"] == "library" and "library" not in fields:
        raise ValueError("it names no library")


def stays_inside(path: str) -> bool:
    """Whether a path from a manifest is relative and never climbs."""
    return path == ROOT or ("\0" not in path and not {"", ".", ".."} & {*path.split("/")})


def metadata_of(facts: os.stat_result) -> dict[str, Any]:
    fields = {
        "mode": stat.S_IMODE(facts.st_mode),
        "uid": facts.st_uid,
        "gid": facts.st_gid,
        "mtime_ns": facts.st_mtime_ns,
    }
    if stat.S_ISREG(facts.st_mode):
        fields |= {"size": facts.st_size, "ctime_ns": facts.st_ctime_ns}
    return fields


@dataclass(frozen=True)
class Failure:
    """What went wrong with one path."""

    path: str
    cause: str
