"""Keeps the libraries that an archive's new files are coded with."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

import cbic
from cbic_tools.archive import twins
from cbic_tools.archive.choice import RECONSIDER_AFTER_GROWTH, library_for
from cbic_tools.archive.drift import Drift
from cbic_tools.archive.entry import Entry
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.sampling import Sampler

_MOST_BYTES_UNSEEN = 1 << 30


def _is_builtin(library: cbic.Library) -> bool:
    return library.id == cbic.Library.builtin().id


class Stock(ABC):
    def __init__(self, archive: Path, manifest: Manifest, effort: str) -> None:
        self._archive, self._manifest, self.effort = archive, manifest, effort
        self._considered = 0
        self.libraries: list[cbic.Library] = []
        """The archive's own copies. There is one at least, once `consider` has run."""
        self.drift: Drift | None = None

    @abstractmethod
    def consider(
        self, sampler: Sampler, files: Iterable[Entry], *, count: int, size: int, to_come: int
    ) -> None:
        """Prepare for `to_come` bytes like `files`: `count` of them, of `size` bytes."""


class _OneLibrary(Stock):
    def __init__(
        self, archive: Path, manifest: Manifest, effort: str, given: cbic.Library | None
    ) -> None:
        super().__init__(archive, manifest, effort)
        self._is_final = given is not None
        if given:
            # Raises now, not once for every file, if it lacks the effort.
            cbic.encode([0], given, effort)
            self._use(given)
        elif manifest.libraries:
            last = manifest.libraries[-1]
            library = twins.sound_copy(archive, last)
            if effort in library.efforts:
                self._considered = last.considered
                self._is_final = not last.considered and not _is_builtin(library)
                self._use(library)

    def _use(self, library: cbic.Library) -> None:
        self.libraries = [twins.adopt(self._archive, self._manifest, library, self._considered)]
        self.drift = None if _is_builtin(library) else Drift(library)

    def consider(
        self, sampler: Sampler, files: Iterable[Entry], *, count: int, size: int, to_come: int
    ) -> None:
        has_grown = to_come > RECONSIDER_AFTER_GROWTH * self._considered
        if self.libraries and (self._is_final or not has_grown):
            return
        held = {entry.library for entry in self._manifest.libraries}
        library, self._is_final = library_for(
            sampler,
            files,
            count=count,
            size=size,
            to_come=to_come,
            effort=self.effort,
            holds_builtin=cbic.Library.builtin().id in held,
        )
        self._considered = 0 if self._is_final else to_come
        self._use(library)


class _Families(Stock):
    def __init__(self, archive: Path, manifest: Manifest, effort: str) -> None:
        super().__init__(archive, manifest, effort)
        for entry in {entry.library: entry for entry in manifest.libraries}.values():
            twins.repair(archive, entry)
            library = twins.sound_copy(archive, entry)
            if effort in library.efforts:
                self.libraries.append(library)
        if self.libraries and not manifest.libraries[-1].families:
            self._adopt(self.libraries[-1])

    def _adopt(self, library: cbic.Library) -> cbic.Library:
        return twins.adopt(self._archive, self._manifest, library, families=True)

    def consider(
        self, sampler: Sampler, files: Iterable[Entry], *, count: int, size: int, to_come: int
    ) -> None:
        from cbic_tools.archive.families import find_families
        from cbic_tools.archive.family_libraries import libraries_for

        seen = self._considered
        due = min(RECONSIDER_AFTER_GROWTH * seen, seen + _MOST_BYTES_UNSEEN)
        if self.libraries and to_come <= due:
            return
        self._considered = to_come
        families = find_families(sampler, files, size, to_come)
        added, tried = libraries_for(
            sampler, families, self.libraries, self._manifest.families, self.effort
        )
        self.libraries += [self._adopt(library) for library in added]
        # Last, so that a kill never leaves a family on record without its library.
        self._manifest.append(tried)


def open_stock(
    archive: Path,
    manifest: Manifest,
    effort: str,
    given: cbic.Library | None,
    *,
    families: bool,
) -> Stock:
    """An archive that was last written by families goes on so, unless a library is given."""
    if not given and (families or any(last.families for last in manifest.libraries[-1:])):
        return _Families(archive, manifest, effort)
    return _OneLibrary(archive, manifest, effort, given)
