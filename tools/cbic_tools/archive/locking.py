"""Opens an archive for its one writer."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cbic.files import DRAFT_PREFIX, DRAFT_SUFFIX, sync
from cbic_tools.archive import layout
from cbic_tools.archive.manifest import Manifest
from cbic_tools.errors import UsageError
from cbic_tools.terminal import warn

# What a kill during the first moments leaves, and what an empty disk has.
_HARMLESS = (layout.LOCK, layout.TWINS, DRAFT_PREFIX, "lost+found")


class BusyError(UsageError):
    """Another process holds the archive's lock."""


def is_within(path: Path, folder: Path) -> bool:
    path = path.resolve()
    return folder.exists() and any(
        p.exists() and p.samefile(folder) for p in [path, *path.parents]
    )


@contextmanager
def locked(archive: Path) -> Iterator[None]:
    """The system releases the lock when its holder dies, however it dies."""
    lock = os.open(archive / layout.LOCK, os.O_RDWR | os.O_CREAT, layout.FILE_MODE)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"another ingest or verify is using {archive}") from None
        yield
    finally:
        os.close(lock)


def _remove_drafts(archive: Path) -> None:
    shutil.rmtree(archive / layout.DRAFTS, ignore_errors=True)
    for folder in [archive, *layout.library_folders(archive)]:
        for draft in folder.glob(f"{DRAFT_PREFIX}*{DRAFT_SUFFIX}"):
            draft.unlink(missing_ok=True)


@contextmanager
def open_for_ingest(archive: Path) -> Iterator[Manifest]:
    """Creates the archive if there is none, and clears up after an interrupted run."""
    archive.mkdir(layout.FOLDER_MODE, parents=True, exist_ok=True)
    has_strangers = any(not path.name.startswith(_HARMLESS) for path in archive.iterdir())
    if has_strangers and not layout.is_archive(archive):
        raise UsageError(f"{archive} is not empty, and is not a cbic archive")
    with locked(archive):
        (archive / layout.TWINS).mkdir(layout.FOLDER_MODE, exist_ok=True)
        if not layout.is_archive(archive):
            Manifest.create(archive)
            sync(archive.resolve().parent)
        with Manifest(archive) as manifest:
            if manifest.has_lost_entries:
                warn(f"{archive}: some entries are damaged in both manifests, and are dropped")
            _remove_drafts(archive)
            manifest.repair()
            for name in (layout.FILES, layout.LIBRARIES, layout.DRAFTS):
                (archive / name).mkdir(layout.FOLDER_MODE, exist_ok=True)
            sync(archive)
            try:
                yield manifest
            finally:
                _remove_drafts(archive)
