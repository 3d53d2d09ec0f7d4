"""Brings a tree back from an archive."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from cbic.files import new_file
from cbic_tools.archive import layout
from cbic_tools.archive.entry import ROOT, Entry, Failure, stays_inside
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.verify import archive_coder, open_stored
from cbic_tools.archive.workers import Workers, attempt, one_by_one, threads_for
from cbic_tools.errors import UsageError
from cbic_tools.terminal import progress_bar, warn
from cbic_tools.unpacking import unpack

_EXISTS = "it exists already; --force replaces it"


class Selection:
    """Paths as the user names them; none is everything."""

    def __init__(self, manifest: Manifest, paths: Iterable[str], as_of: int | None) -> None:
        self._paths = {str(PurePosixPath(path)) for path in paths} or {ROOT}
        for path in self._paths - {ROOT}:
            if not manifest.latest(path, as_of):
                raise UsageError(f"{path} is not in the archive; `cbic list` shows what is")
        self._above = {str(folder) for p in self._paths for folder in PurePosixPath(p).parents}

    def holds(self, entry: Entry) -> bool:
        if ROOT in self._paths or entry.path in self._paths:
            return True
        return any(str(folder) in self._paths for folder in PurePosixPath(entry.path).parents)

    def needs(self, entry: Entry) -> bool:
        return self.holds(entry) or (entry.type == "folder" and entry.path in self._above)


def _set_metadata(target: int | Path, entry: Entry) -> None:
    if os.geteuid() == 0:
        with suppress(OSError):  # not every file system has owners
            os.chown(target, entry.uid, entry.gid)
    facts, mode = os.stat(target), entry.mode  # noqa: PTH116
    # What was granted to one owner or group does not pass to another.
    if facts.st_uid != entry.uid:
        mode &= ~stat.S_ISUID
    if facts.st_gid != entry.gid:
        with suppress(OSError):
            os.chown(target, -1, entry.gid)
        if os.stat(target).st_gid != entry.gid:  # noqa: PTH116
            mode &= ~(stat.S_ISGID | stat.S_IRWXG) | (mode & stat.S_IRWXO) << 3
    os.chmod(target, mode)  # noqa: PTH101
    os.utime(target, ns=(entry.mtime_ns, entry.mtime_ns))


def _restore_file(
    archive: Path, target: Path, overwrite: bool, width: int, entry: Entry
) -> None:
    path = target / entry.path
    if not overwrite and os.path.lexists(path):
        raise UsageError(_EXISTS)
    with (
        open_stored(archive, entry) as stored,
        new_file(path, overwrite=overwrite, mode=layout.FILE_MODE) as file,
    ):
        unpack(stored, file, archive_coder(archive, threads_for(entry, width)), path.parent)
        file.flush()
        _set_metadata(file.fileno(), entry)


@dataclass
class Restoration:
    archive: Path
    target: Path
    manifest: Manifest
    selection: Selection
    as_of: int | None = None
    overwrite: bool = False
    restored: int = 0
    recompressed: int = 0
    failed: int = 0

    def __post_init__(self) -> None:
        self._made: set[str] = set()
        self._enter = lru_cache(1024)(self._make_folder)
        self._is_gone = lru_cache(1024)(self._was_replaced)

    def _make_folder(self, path: str) -> None:
        """With its parents. None of them may be a link, which could lead anywhere."""
        if path == ROOT:
            self.target.parent.mkdir(parents=True, exist_ok=True)
        else:
            self._enter(_parent(path))
        try:
            (self.target / path).mkdir(layout.FOLDER_MODE)
            self._made.add(path)
        except FileExistsError:
            if not stat.S_ISDIR((self.target / path).lstat().st_mode):
                raise UsageError(
                    f"{self.target / path} is a link or a file, not a folder"
                ) from None

    def _was_replaced(self, folder: str) -> bool:
        """Whether a file or link has since taken the place of a folder."""
        if folder == ROOT:
            return False
        entry = self.manifest.latest(folder, self.as_of)
        return bool(entry and entry.type != "folder") or self._is_gone(_parent(folder))

    def _prepare(self, entry: Entry) -> None:
        if not stays_inside(entry.path) or (entry.path == ROOT and entry.type != "folder"):
            raise UsageError("its path leads outside the target")
        if self._is_gone(_parent(entry.path)):
            raise UsageError("its folder was later replaced; restore it with --as-of")
        self._enter(entry.path if entry.type == "folder" else _parent(entry.path))

    def _restore_link(self, entry: Entry) -> None:
        self._prepare(entry)
        path = self.target / entry.path
        if os.path.lexists(path):
            if not self.overwrite:
                raise UsageError(_EXISTS)
            path.unlink()
        path.symlink_to(entry.target)
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)

    def _finish_folder(self, entry: Entry) -> None:
        is_ours = entry.path in self._made or (self.overwrite and entry.path != ROOT)
        with suppress(UsageError):  # reported when it was to be made
            self._prepare(entry)
            if is_ours:
                _set_metadata(self.target / entry.path, entry)

    def _succeeded(self, result: Failure | None) -> bool:
        if result:
            self.failed += 1
            warn(f"{result.path}: not restored: {result.cause}")
        return not result

    def _chosen(self, *, backwards: bool = False) -> Iterator[Entry]:
        return filter(self.selection.needs, self.manifest.tree(self.as_of, backwards=backwards))

    def run(self, workers: Workers) -> None:
        self._enter(ROOT)
        files = (
            entry
            for entry in self._chosen()
            if entry.type != "link"
            and self._succeeded(attempt(self._prepare, entry))
            and entry.type == "file"
        )
        job = partial(_restore_file, self.archive, self.target, self.overwrite, workers.width)
        with progress_bar() as bar:
            for done in workers.run(partial(one_by_one, job), files):
                for entry, result in done:
                    if self._succeeded(result):
                        self.restored += 1
                        self.recompressed += entry.kept == "recompressed"
                    bar.update(entry.size)
        # Links come after every file, and a folder's time after all that it holds.
        for entry in self._chosen(backwards=True):
            if entry.type == "link":
                self.restored += self._succeeded(attempt(self._restore_link, entry))
            elif entry.type == "folder":
                self._succeeded(attempt(self._finish_folder, entry))


def _parent(path: str) -> str:
    return path.rpartition("/")[0] or ROOT
