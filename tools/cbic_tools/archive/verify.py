"""Checks an archive, by itself or against its source."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import gettempdir

from cbic_tools.archive import layout, twins
from cbic_tools.archive.entry import Entry, Failure, stays_inside
from cbic_tools.archive.locking import BusyError, locked
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.source import walk
from cbic_tools.archive.workers import Workers, one_by_one, threads_for
from cbic_tools.coder import LocalCoder
from cbic_tools.errors import UsageError, explain
from cbic_tools.extents import File, sha256
from cbic_tools.packing import open_source
from cbic_tools.terminal import progress_bar, warn
from cbic_tools.unpacking import prove


@cache
def archive_coder(archive: Path, threads: int) -> LocalCoder:
    return LocalCoder(threads=threads, folders=layout.library_folders(archive))


def open_stored(archive: Path, entry: Entry) -> File:
    """The stored file of an entry, once it has passed its SHA-256."""
    if not stays_inside(entry.stored):
        raise UsageError(f"its stored file {entry.stored} is outside the archive")
    if not (archive / entry.stored).is_file():
        raise UsageError(f"{entry.stored} is missing")
    with ExitStack() as on_failure:
        file = on_failure.enter_context((archive / entry.stored).open("rb"))
        if sha256(file).hex() != entry.stored_sha256:
            raise UsageError(f"{entry.stored} is damaged")
        on_failure.pop_all()
    return file


def _check_stored(archive: Path, entry: Entry) -> None:
    open_stored(archive, entry).close()


def _compare(archive: Path, source: Path, width: int, entry: Entry) -> None:
    coder = archive_coder(archive, threads_for(entry, width))
    with open_source(source / entry.path) as original:
        if original.sha256.hex() != entry.sha256:
            raise UsageError("it differs from the archived version")
        with open_stored(archive, entry) as stored:
            prove(stored, original.file, coder, Path(gettempdir()))


@dataclass
class Verification:
    archive: Path
    workers: Workers
    problems: int = 0
    checked: int = 0
    compared: int = 0
    recompressed: int = 0

    def _problem(self, text: str) -> None:
        self.problems += 1
        warn(text)

    def _check_manifest(self, manifest: Manifest) -> None:
        if manifest.has_lost_entries:
            self._problem("some entries are damaged in both copies of the manifest")
        elif manifest.flawed_copies():
            try:
                # Read again under the lock: an ingest may have been between the two copies.
                with locked(self.archive), Manifest(self.archive) as current:
                    flawed = current.flawed_copies()
                    current.repair()
                for path in flawed:
                    warn(f"{path}: repaired from its twin")
            except BusyError:
                warn("an ingest is writing the manifest; its two copies were not compared")
            except (UsageError, OSError) as error:
                self._problem(f"the manifests differ, and cannot be repaired: {explain(error)}")

    def _check_libraries(self, manifest: Manifest) -> None:
        for entry in {entry.library: entry for entry in manifest.libraries}.values():
            flawed = twins.flawed_copies(self.archive, entry)
            try:
                twins.repair(self.archive, entry)
                for path in flawed:
                    warn(f"{path}: was damaged or missing; repaired from a sound copy")
            except (UsageError, OSError) as error:
                self._problem(f"{flawed[0]} cannot be repaired: {explain(error)}")

    def _run(self, job: partial[None], entries: Iterator[Entry]) -> int:
        count = 0
        with progress_bar() as bar:
            for done in self.workers.run(partial(one_by_one, job), entries):
                for entry, result in done:
                    if isinstance(result, Failure):
                        self._problem(f"{entry.path}: {result.cause}")
                    bar.update(entry.size)
                count += len(done)
        return count

    def _note_strays(self, manifest: Manifest) -> None:
        strays = sum(
            not manifest.lists(os.path.relpath(f"{folder}/{name}", self.archive))
            for folder, _, names in os.walk(self.archive / layout.FILES)
            for name in names
        )
        if strays:
            warn(f"{strays:,} stored files are not in the manifest, as after an interruption")

    def check(self, manifest: Manifest) -> None:
        self._check_manifest(manifest)
        self._check_libraries(manifest)
        self.checked = self._run(partial(_check_stored, self.archive), manifest.stored())
        self._note_strays(manifest)

    def _archived_files(self, manifest: Manifest, source: Path) -> Iterator[Entry]:
        for found in walk(source):
            if isinstance(found, Failure):
                self._problem(f"{found.path}: {found.cause}")
            elif not (entry := manifest.latest(found.path)):
                self._problem(f"{found.path}: it is not in the archive")
            elif (entry.type, entry.target) != (found.type, found.target):
                self._problem(f"{found.path}: it differs from the archived version")
            elif entry.type == "file":
                self.recompressed += entry.kept == "recompressed"
                yield entry

    def compare(self, manifest: Manifest, source: Path) -> None:
        """Decode the archived version of everything in `source`, and compare the two."""
        job = partial(_compare, self.archive, source, self.workers.width)
        self.compared = self._run(job, self._archived_files(manifest, source))
        if not self.compared and not self.problems:
            self._problem(f"{source} holds no files, so it proves nothing")
