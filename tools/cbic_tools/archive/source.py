"""Walks the tree that is to be archived."""

import os
import pickle
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from cbic_tools.archive.entry import ROOT, Entry, Failure, metadata_of
from cbic_tools.errors import UsageError
from cbic_tools.extents import File

_SORTED_AT_ONCE = 4096


def check_source(source: Path) -> None:
    if not stat.S_ISDIR(source.stat().st_mode):
        raise UsageError(f"{source} is not a folder; `cbic encode` takes a single file")


def _names(folder: Path) -> Iterator[str]:
    """In order, as far as bounded memory allows."""
    with os.scandir(folder) as listing:
        while names := sorted(found.name for found in islice(listing, _SORTED_AT_ONCE)):
            yield from names


def _look_at(source: str, path: str) -> Entry | Failure:
    full = f"{source}/{path}"
    try:
        facts = os.lstat(full)
        if stat.S_ISLNK(facts.st_mode):
            return Entry("link", path, target=os.readlink(full), **metadata_of(facts))  # noqa: PTH115
    except OSError as error:
        return Failure(path, str(error.strerror))
    if stat.S_ISREG(facts.st_mode):
        return Entry("file", path, **metadata_of(facts))
    if stat.S_ISDIR(facts.st_mode):
        return Entry("folder", path, **metadata_of(facts))
    return Failure(path, "it is a pipe, socket or device, which an archive does not hold")


def walk(source: Path) -> Iterator[Entry | Failure]:
    """Everything under `source`. Links are never followed."""
    root = str(source)
    yield _look_at(root, ROOT)
    folders = [ROOT]
    while folders:
        folder, inner = folders.pop(), []
        try:
            for name in _names(source / folder):
                found = _look_at(root, name if folder == ROOT else f"{folder}/{name}")
                if isinstance(found, Entry) and found.type == "folder":
                    inner.append(found.path)
                yield found
        except OSError as error:
            yield Failure(folder, str(error.strerror))
        folders += reversed(inner)


class Backlog:
    """Files to archive, counted first and kept on disk meanwhile."""

    def __init__(self, files: Iterable[Entry], spool: File) -> None:
        self._spool, self.count, self.size = spool, 0, 0
        for entry in files:
            pickle.dump(entry, spool)
            self.count += 1
            self.size += entry.size

    def __iter__(self) -> Iterator[Entry]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self.count))
