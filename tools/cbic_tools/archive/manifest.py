"""An archive's log of entries, kept in two copies."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cbic.files import new_file
from cbic_tools import extents
from cbic_tools.archive import layout
from cbic_tools.archive.entry import ROOT, VERSION, Entry, is_sound
from cbic_tools.errors import UsageError

_LONGEST_LINE = 1 << 16
_EVER = 1 << 62


@dataclass
class _Copy:
    path: Path
    sound: int = 0
    damaged: int = 0
    ends_damaged: bool = False
    is_torn: bool = False
    """It ends within a line, as after a kill."""


def _key(path: str) -> bytes:
    return b"" if path == ROOT else os.fsencode(path)


class Manifest:
    """Every line that is sound in either copy.

    They are indexed in a temporary database, so that memory does not grow with
    the archive.
    """

    def __init__(self, archive: Path) -> None:
        if not layout.is_archive(archive):
            raise UsageError(f"{archive} is not a cbic archive: it has no {layout.MANIFEST}")
        self.libraries: list[Entry] = []
        self.families: list[Entry] = []
        self._index = sqlite3.connect("")
        self._index.executescript(
            """CREATE TABLE lines (number INTEGER PRIMARY KEY, path, stored, line);
            CREATE INDEX by_path ON lines (path, number);
            CREATE INDEX by_stored ON lines (stored);"""
        )
        self._copies = [self._load(path) for path in layout.manifests(archive)]
        self._count, last = self._index.execute(
            "SELECT count(*), max(number) FROM lines"
        ).fetchone()
        if not self._count:
            raise UsageError(f"{archive}: no line of either manifest can be read")
        self._next = last + 1
        self.libraries.sort(key=lambda entry: entry.number)

    @staticmethod
    def create(archive: Path) -> None:
        for path in layout.manifests(archive):
            with new_file(path, mode=layout.FILE_MODE) as file:
                file.write(Entry("archive", version=VERSION).to_line())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._index.close()

    def _load(self, path: Path) -> _Copy:
        copy = _Copy(path)
        if not path.exists():
            copy.ends_damaged = True
            return copy
        with path.open("rb") as file:
            while line := file.readline(_LONGEST_LINE):
                if is_sound(line):
                    self._add(Entry.from_line(line), line)
                    copy.sound += 1
                    copy.ends_damaged = False
                elif line.endswith(b"\n"):
                    copy.damaged += 1
                    copy.ends_damaged = True
                copy.is_torn = not line.endswith(b"\n")
        return copy

    def _add(self, entry: Entry, line: bytes) -> None:
        path = None if entry.type in ("archive", "library", "family") else _key(entry.path)
        row = entry.number, path, os.fsencode(entry.stored), line
        added = self._index.execute("INSERT OR IGNORE INTO lines VALUES (?, ?, ?, ?)", row)
        if not added.rowcount:
            clause = "SELECT 1 FROM lines WHERE number = ? AND line = ?"
            if not self._index.execute(clause, (entry.number, line)).fetchone():
                raise UsageError(
                    f"the manifests hold two different entries numbered {entry.number}, as if "
                    "two archives were mixed; move the wrong copy out of the archive"
                )
        elif entry.type == "library":
            self.libraries.append(entry)
        elif entry.type == "family":
            self.families.append(entry)

    @property
    def has_lost_entries(self) -> bool:
        """Some line is damaged in both copies."""
        has_gap = self._count < self._next and any(copy.damaged for copy in self._copies)
        return has_gap or all(copy.ends_damaged for copy in self._copies)

    def flawed_copies(self) -> list[Path]:
        return [c.path for c in self._copies if c.damaged or c.is_torn or c.sound < self._count]

    def repair(self) -> None:
        """Rewrite the flawed copies. The caller holds the archive's lock."""
        is_lossy = self.has_lost_entries
        for path in self.flawed_copies():
            path.parent.mkdir(layout.FOLDER_MODE, exist_ok=True)
            if is_lossy and path.exists():  # a person may still make something of them
                with (
                    new_file(
                        Path(f"{path}.damaged-{time.time_ns()}"), mode=layout.FILE_MODE
                    ) as kept,
                    path.open("rb") as damaged,
                ):
                    extents.copy(damaged, kept)
            with new_file(path, overwrite=True, mode=layout.FILE_MODE) as file:
                rows = self._index.execute("SELECT line FROM lines ORDER BY number")
                file.writelines(line for (line,) in rows)
        self._copies = [_Copy(copy.path, self._count) for copy in self._copies]

    def append(self, entries: Iterable[Entry]) -> None:
        """On the disk when it returns. The caller holds the lock, and has repaired."""
        lines, now = [], int(time.time())
        for entry in entries:
            entry = replace(entry, number=self._next, archived=now)
            lines.append(entry.to_line())
            self._add(entry, lines[-1])
            self._next += 1
        for copy in self._copies if lines else []:
            with copy.path.open("ab") as file:
                file.writelines(lines)
                file.flush()
                os.fsync(file.fileno())

    def _select(self, clause: str, *values: object) -> Iterator[Entry]:
        return (Entry.from_line(row[0]) for row in self._index.execute(clause, values))

    def latest(self, path: str, as_of: int | None = None) -> Entry | None:
        clause = "SELECT line FROM lines WHERE path = ? AND number <= ? ORDER BY number DESC"
        return next(self._select(clause + " LIMIT 1", _key(path), as_of or _EVER), None)

    def tree(self, as_of: int | None = None, *, backwards: bool = False) -> Iterator[Entry]:
        """The last entry for each path. A folder comes before what it holds."""
        clause = """SELECT line, max(number) FROM lines WHERE path NOT NULL AND number <= ?
            GROUP BY path ORDER BY path"""
        return self._select(clause + " DESC" * backwards, as_of or _EVER)

    def history(self) -> Iterator[Entry]:
        return self._select("SELECT line FROM lines WHERE path NOT NULL ORDER BY path, number")

    def stored(self) -> Iterator[Entry]:
        """An entry for each stored file, earlier versions included."""
        return self._select("SELECT line FROM lines WHERE stored > x'' GROUP BY stored")

    def lists(self, stored: str) -> bool:
        return any(self._select("SELECT line FROM lines WHERE stored = ?", os.fsencode(stored)))
