"""The job that archives a batch of files. It runs in a worker."""

import io
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import cbic
from cbic.files import sync
from cbic.library_choice import best_library
from cbic_tools import extents
from cbic_tools.archive import layout
from cbic_tools.archive.drift import Probe, ProbingCoder
from cbic_tools.archive.entry import Entry, Failure, metadata_of
from cbic_tools.archive.workers import attempt, threads_for
from cbic_tools.coder import LocalCoder
from cbic_tools.errors import UsageError
from cbic_tools.extents import File, sha256
from cbic_tools.packing import Source, looks_broken, open_source, pack, signature
from cbic_tools.raster import BLOCK_BYTES, Array

_LONGEST_STEM = 200
_CAN_ADVISE = hasattr(os, "posix_fadvise")


@dataclass(frozen=True)
class Settings:
    source: Path
    archive: Path
    libraries: tuple[Path, ...]
    """Each file takes the one that suits it."""
    effort: str
    identical: bool
    threads: int
    """For a large file."""


@dataclass(frozen=True)
class Task:
    seen: Entry
    earlier: Entry | None
    """The archived version, if it would do for the same content."""
    probe: bool
    may_be_unfinished: bool

    @property
    def path(self) -> str:
        return self.seen.path

    @property
    def size(self) -> int:
        return self.seen.size


@dataclass(frozen=True)
class Stored:
    entry: Entry | None
    """None if the file is not finished yet."""
    is_new: bool = False
    warning: str = ""
    probe: Probe | None = None


@dataclass
class _ChoosingCoder(LocalCoder):
    """Codes a whole file with the library that suits its first array."""

    choices: Sequence[cbic.Library] = ()

    def encode(self, array: Array, axes: str | None) -> bytes:
        self.library = self.library or best_library(array, self.choices, self.effort, axes=axes)
        return super().encode(array, axes)


@cache
def _library(path: Path) -> cbic.Library:
    """Mapped and checked once in each process. Its name is its id, so it cannot go stale."""
    library = cbic.Library(path)
    library.verify()
    return library


def _stored_name(path: str, digest: str) -> str:
    """Named by its content, so that storing a file never replaces another version."""
    folder, slash, name = path.rpartition("/")
    while len(os.fsencode(name)) > _LONGEST_STEM:
        name = name[:-1]
    return f"{layout.FILES}/{folder}{slash}{name}.{digest[:16]}.cbic"


def _pack(settings: Settings, task: Task, source: Source, draft: File) -> Stored:
    first, *others = libraries = [_library(path) for path in settings.libraries]
    threads = threads_for(task, settings.threads)
    coder = (ProbingCoder if task.probe else LocalCoder)(first, settings.effort, threads)
    if others:
        coder = _ChoosingCoder(None, settings.effort, threads, choices=libraries)
    scratch = settings.archive / layout.DRAFTS
    summary = pack(source, draft, coder, scratch, identical=settings.identical)
    if task.may_be_unfinished and (looks_broken(summary) or not summary.size):
        return Stored(None)
    digest = sha256(draft).hex()
    entry = Entry(
        "file",
        task.path,
        sha256=source.sha256.hex(),
        format=summary.format,
        kept=summary.kept,
        library=coder.library.id if coder.library and summary.kept != "bytes" else "",
        stored=_stored_name(task.path, digest),
        stored_size=extents.size_of(draft),
        stored_sha256=digest,
        **metadata_of(source.facts),
    )
    warning = f"{summary.reason}; kept as its bytes" if looks_broken(summary) else ""
    return Stored(entry, True, warning, getattr(coder, "probe", None))


def _store(settings: Settings, draft: Path, task: Task) -> Stored:
    with open_source(settings.source / task.path) as source:
        if task.may_be_unfinished and signature(source.facts) != task.seen.signature:
            return Stored(None)
        if task.earlier and task.earlier.sha256 == source.sha256.hex():
            return Stored(replace(task.earlier, **metadata_of(source.facts)))
        with open(draft, "x+b", opener=partial(os.open, mode=layout.FILE_MODE)) as file:
            if task.size > BLOCK_BYTES:
                return _pack(settings, task, source, file)
            packed = io.BytesIO()  # one write, in place of several with reads between
            stored = _pack(settings, task, source, packed)
            file.write(packed.getvalue())
            file.flush()
            if _CAN_ADVISE:  # the disk starts on it while the next is coded
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return stored


def _read_ahead(path: str) -> None:
    with suppress(OSError):  # reported when the file's turn comes
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            os.posix_fadvise(descriptor, 0, BLOCK_BYTES, os.POSIX_FADV_WILLNEED)
        finally:
            os.close(descriptor)


def _commit(archive: Path, draft: Path, stored: Stored, folders: set[str], _: Task) -> Stored:
    """Adds the folders that now hold a new name to `folders`."""
    assert stored.entry
    name = stored.entry.stored
    if name.rpartition("/")[0] not in folders:
        for folder in reversed(Path(name).parents[:-1]):
            (archive / folder).mkdir(layout.FOLDER_MODE, exist_ok=True)
            folders.add(str(folder))
    sync(draft)
    draft.replace(f"{archive}/{name}")
    return stored


def store_batch(settings: Settings, tasks: list[Task]) -> list[Stored | Failure]:
    """When it returns, each stored file has been proved, and is on the disk under its name."""
    drafts = settings.archive / layout.DRAFTS
    if not (drafts.is_dir() and settings.source.is_dir()):
        raise UsageError(
            f"a worker on {os.uname().nodename} cannot see {settings.source} and "
            f"{settings.archive}; every worker needs them at these paths"
        )
    batch = secrets.token_hex(12)
    results: list[Stored | Failure] = []
    waiting: dict[int, tuple[Path, Stored]] = {}
    for number, task in enumerate(tasks):
        if _CAN_ADVISE and number + 1 < len(tasks):
            _read_ahead(f"{settings.source}/{tasks[number + 1].path}")
        draft = drafts / f"{batch}-{number}"
        results.append(result := attempt(partial(_store, settings, draft), task))
        if isinstance(result, Stored) and result.is_new:
            waiting[number] = draft, result
        else:
            draft.unlink(missing_ok=True)

    # Together, as the first fsync then does most of the work of the others.
    folders: set[str] = set()
    for number, (draft, stored) in waiting.items():
        commit = partial(_commit, settings.archive, draft, stored, folders)
        results[number] = attempt(commit, tasks[number])
    for folder in folders:
        sync(settings.archive / folder)
    return results
