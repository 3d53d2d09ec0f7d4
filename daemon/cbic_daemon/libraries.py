"""The resident libraries: named by the operator's folder, mapped from the daemon's store."""

import filecmp
import logging
import re
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

import cbic
from cbic.files import new_file
from cbic.library_choice import best_library
from cbic_protocol import Code, Error
from cbic_protocol.messages import Array, brief

log = logging.getLogger(__name__)

BUILTIN, AUTO = "builtin", "auto"
_SUFFIX = ".cbl"
_ABANDONED_SECONDS = 3600  # another daemon may be writing a younger draft
_ID = re.compile("[0-9a-f]{16}")


@dataclass(frozen=True)
class _Entry:
    """What one version of a file in the folder turned out to be."""

    fingerprint: tuple[int, ...]
    library: cbic.Library | None
    """The last sound content under this name."""
    fault: tuple[int, str] | None = None


def _fingerprint(path: Path) -> tuple[int, ...] | None:
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    changes = facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
    return changes if S_ISREG(facts.st_mode) else None


def _is_name(stem: str) -> bool:
    return stem not in (BUILTIN, AUTO) and stem.isprintable()


def _open_verified(path: Path) -> cbic.Library:
    library = cbic.Library(path)
    library.verify()
    return library


def _remove_abandoned_drafts(store: Path) -> None:
    for draft in store.glob(".*.part"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


class Libraries:
    """Threads may share it.

    A file in the folder is only ever read, never mapped: truncating a mapped
    file would kill the process. The store keeps each copy by id, for good.
    """

    def __init__(self, folder: Path | None, store: Path) -> None:
        if folder and not folder.is_dir():
            raise Error(Code.ARGUMENT, f"--libraries {folder} is not a folder")
        if folder and folder.resolve() == store.resolve():
            raise Error(Code.ARGUMENT, "--store must be another folder than --libraries")
        if folder:
            store.mkdir(mode=0o700, parents=True, exist_ok=True)
            _remove_abandoned_drafts(store)
        self._folder, self._store = folder, store
        self._entries: dict[str, _Entry] = {}
        self._resident: dict[str, cbic.Library] = {}
        self._copying = threading.Lock()

    def named(self) -> dict[str, cbic.Library]:
        """Every usable library that has a name, after a fresh look at the folder."""
        found = {BUILTIN: cbic.Library.builtin()}
        for path in sorted(self._folder.glob("*" + _SUFFIX)) if self._folder else []:
            try:
                entry = self._look_up(path.stem)
            except OSError as error:
                log.error("%s", error)
                continue
            if _is_name(path.stem) and entry and entry.library:
                found[path.stem] = entry.library
        return found

    def to_encode(
        self,
        name: str | None,
        image: Array | None,
        effort: str,
        axes: str | None,
        cancel: cbic.Cancel,
        reference: Array | None = None,
    ) -> cbic.Library:
        """The library of that name; for `auto`, whichever suits `image`."""
        if name != AUTO:
            return self._by_name(name)
        if image is None:
            raise Error(Code.ARGUMENT, "`auto` needs rows in the first request, to choose by")
        builtin, *others = self.named().values()
        able = [builtin, *(library for library in others if effort in library.efforts)]
        return best_library(image, able, effort, reference, axes, cancel)

    def _by_name(self, name: str | None) -> cbic.Library:
        """`name` may also be an id."""
        if name is None or name == BUILTIN:
            return cbic.Library.builtin()
        if "/" in name:
            raise Error(Code.ARGUMENT, f"library {brief(name)} is a path; give its name")
        entry = self._look_up(name)
        if entry and entry.library:
            return entry.library
        if entry and entry.fault:
            raise Error(*entry.fault)
        if _ID.fullmatch(name):
            return self.by_id(name)
        raise Error(
            Code.MISSING_LIBRARY,
            f"the daemon has no library named {brief(name)}; it has {', '.join(self.named())}",
        )

    def by_id(self, library_id: str) -> cbic.Library:
        if library_id not in self._resident:
            self._resident[library_id] = self._find(library_id)
        return self._resident[library_id]

    def _find(self, library_id: str) -> cbic.Library:
        with suppress(cbic.MissingLibraryError):
            return cbic.Library.builtin(library_id)
        with suppress(cbic.LibraryError):
            return self._stored(library_id)
        self.named()  # a file in the folder may supply it, or mend the copy
        try:
            return self._stored(library_id)
        except cbic.MissingLibraryError:
            raise Error(
                Code.MISSING_LIBRARY, f"library {library_id} is needed, and the daemon lacks it"
            ) from None

    def _stored(self, library_id: str) -> cbic.Library:
        library = _open_verified(self._store / (library_id + _SUFFIX))
        if library.id != library_id:
            raise cbic.WrongLibraryError(f"{library} holds library {library.id}")
        return library

    def _look_up(self, name: str) -> _Entry | None:
        if not self._folder:
            return None
        path = self._folder / (name + _SUFFIX)
        fingerprint = _fingerprint(path)
        if fingerprint is None:
            self._entries.pop(name, None)
            return None
        entry = self._entries.get(name)
        if entry and entry.fingerprint == fingerprint:
            return entry
        with self._copying:
            entry = self._entries.get(name)
            if not entry or entry.fingerprint != fingerprint:
                before = entry.library if entry else None
                entry = self._entries[name] = self._read(path, fingerprint, before)
            return entry

    def _read(
        self, path: Path, fingerprint: tuple[int, ...], before: cbic.Library | None
    ) -> _Entry:
        try:
            library = self._kept_already(path) or self._adopt(path)
        except cbic.Error as error:
            # The file may be half written. Its name keeps working meanwhile.
            cause = f"{path.name}: {str(error).rpartition(': ')[2]}"
            log.warning("%s%s", cause, f"; still serving {before.id}" if before else "")
            return _Entry(fingerprint, before, (error.code, cause))
        except OSError as error:
            cause = f"cannot copy {path.name} to the daemon's store: {error.strerror}"
            raise Error(Code.IO, cause) from None
        self._resident[library.id] = library
        log.info("library %s is %s, %d bytes", path.stem, library.id, library.size)
        if not _is_name(path.stem):
            log.warning("%r cannot be asked for by that name; use its id", path.name)
        return _Entry(fingerprint, library)

    def _kept_already(self, path: Path) -> cbic.Library | None:
        """It writes nothing, so a daemon restarts with its libraries on a full disk."""
        filecmp.clear_cache()  # it would miss a change that keeps the size and the time
        for copy in self._store.glob("*" + _SUFFIX):
            with suppress(cbic.Error, OSError):
                if filecmp.cmp(path, copy, shallow=False):
                    return self._stored(copy.stem)
        return None

    def _adopt(self, path: Path) -> cbic.Library:
        """The copy is on the disk before any stream can depend on it."""
        with tempfile.NamedTemporaryFile(dir=self._store, prefix=".", suffix=".part") as draft:
            shutil.copyfile(path, draft.name)
            library_id = _open_verified(Path(draft.name)).id
            try:
                library = self._stored(library_id)
            except cbic.Error:
                target = self._store / (library_id + _SUFFIX)
                with new_file(target, overwrite=True, mode=0o400) as copy:
                    shutil.copyfileobj(draft, copy)
                library = self._stored(library_id)
        return library
