"""Brings an archive up to date with its source."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from cbic_tools.archive import layout
from cbic_tools.archive.entry import ROOT, Entry, Failure
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.sampling import Sampler
from cbic_tools.archive.source import Backlog, walk
from cbic_tools.archive.stock import Stock
from cbic_tools.archive.storing import Settings, Stored, Task, store_batch
from cbic_tools.archive.watching import Watch
from cbic_tools.archive.workers import Workers
from cbic_tools.extents import scratch_file
from cbic_tools.interrupting import uninterrupted
from cbic_tools.terminal import progress_bar, warn

_PROBES_PER_ROUND, _MOST_FILES_PER_PROBE = 24, 32
_RECENT_FILES = 256
_ENTRIES_AT_ONCE = 1024


@dataclass
class Tally:
    kept: Counter[str] = field(default_factory=Counter)
    by_library: Counter[str] = field(default_factory=Counter)
    unchanged: int = 0
    new_versions: int = 0
    links: int = 0
    source_bytes: int = 0
    stored_bytes: int = 0
    failed: dict[str, object] = field(default_factory=dict)
    """Each path's state when it failed, so that a watch retries only after a change."""


@dataclass
class Ingest:
    """`source` and `archive` are absolute."""

    source: Path
    archive: Path
    manifest: Manifest
    workers: Workers
    stock: Stock
    identical: bool = False
    threads: int = 1
    watch: Watch | None = None

    def __post_init__(self) -> None:
        self.tally = Tally()
        self._recent: deque[Entry] = deque(maxlen=_RECENT_FILES)

    def _consider_libraries(self, backlog: Backlog) -> None:
        self.stock.consider(
            Sampler(self.source, self.archive / layout.DRAFTS, self.identical),
            chain(self._recent, backlog),
            count=len(self._recent) + backlog.count,
            size=sum(entry.size for entry in self._recent) + backlog.size,
            # A watched sensor is expected to write as much again as it has so far.
            to_come=backlog.size + self.tally.source_bytes,
        )

    def _has_gone(self, path: str) -> bool:
        try:
            (self.source / path).lstat()
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return False

    def _fail(self, failure: Failure, state: object) -> None:
        if self.watch and failure.path != ROOT and self._has_gone(failure.path):
            return  # a writer's temporary file
        if self.tally.failed.get(failure.path) != state:
            warn(f"{self.source / failure.path}: not archived: {failure.cause}")
        self.tally.failed[failure.path] = state

    def _usable_version(self, path: str) -> Entry | None:
        earlier = self.manifest.latest(path)
        if (
            earlier
            and earlier.stored
            and not (self.identical and earlier.kept == "recompressed")
        ):
            with suppress(OSError):
                if (self.archive / earlier.stored).stat().st_size == earlier.stored_size:
                    return earlier
        return None

    def _is_due(self, file: Entry) -> bool:
        earlier = self._usable_version(file.path)
        if earlier and (earlier.signature, earlier.mode) == (file.signature, file.mode):
            self.tally.unchanged += self._is_first_round
            return False
        if self.tally.failed.get(file.path) == file.signature:
            return False
        return not self.watch or self.watch.is_ready(file)

    def _due_files(self) -> Iterator[Entry]:
        """Folders and links need no work, so they are recorded on the way."""
        others = []
        for found in walk(self.source):
            if isinstance(found, Failure):
                self._fail(found, found.cause)
            elif found.type == "file":
                if self._is_due(found):
                    yield found
            else:
                earlier = self.manifest.latest(found.path)
                if not earlier or replace(earlier, number=0, archived=0) != found:
                    others.append(found)
                    self.tally.links += found.type == "link"
            if len(others) >= _ENTRIES_AT_ONCE:
                self.manifest.append(others)
                others = []
        self.manifest.append(others)

    def _tasks(self, backlog: Backlog) -> Iterator[Task]:
        every = min(max(backlog.count // _PROBES_PER_ROUND, 1), _MOST_FILES_PER_PROBE)
        for number, file in enumerate(backlog):
            probe = bool(self.stock.drift) and number % every == 0
            is_young = bool(self.watch and self.watch.may_be_unfinished(file))
            yield Task(file, self._usable_version(file.path), probe, is_young)

    def _count(self, task: Task, result: Stored | Failure) -> None:
        tally = self.tally
        if isinstance(result, Failure):
            self._fail(result, task.seen.signature)
            return
        if not result.entry:
            assert self.watch
            self.watch.put_off(task.seen)
            return
        tally.failed.pop(task.path, None)
        if not result.is_new:
            tally.unchanged += 1
            return
        tally.kept[result.entry.kept] += 1
        tally.by_library[result.entry.library] += 1
        tally.new_versions += bool(task.earlier)
        tally.source_bytes += result.entry.size
        tally.stored_bytes += result.entry.stored_size
        self._recent.append(result.entry)
        if result.warning:
            warn(f"{self.source / task.path}: {result.warning}")
        drift = self.stock.drift
        if drift and result.probe and drift.sets_in(result.probe, task.path):
            warn(drift.report)

    def _record(self, done: list[tuple[Task, Stored | Failure]]) -> None:
        with uninterrupted():  # so that the summary agrees with the manifest
            self.manifest.append(r.entry for _, r in done if isinstance(r, Stored) and r.entry)
            for task, result in done:
                self._count(task, result)

    def _round(self) -> None:
        with scratch_file(self.archive / layout.DRAFTS) as spool:
            backlog = Backlog(self._due_files(), spool)
            if not backlog.count:
                return
            self._consider_libraries(backlog)
            settings = Settings(
                self.source,
                self.archive,
                tuple(library.path for library in self.stock.libraries if library.path),
                self.stock.effort,
                self.identical,
                self.threads,
            )
            with progress_bar(backlog.size) as bar:
                for done in self.workers.run(
                    partial(store_batch, settings), self._tasks(backlog)
                ):
                    self._record(done)
                    bar.update(sum(task.size for task, _ in done))

    def run(self) -> None:
        """With a watch, it ends only by an exception."""
        self._is_first_round = True
        self._round()
        self._is_first_round = False
        while self.watch:
            time.sleep(min(max(self.watch.settle / 2, 0.1), 5))
            self.watch.next_round()
            self._round()
