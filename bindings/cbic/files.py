"""Writes files whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

DRAFT_PREFIX, DRAFT_SUFFIX = ".cbic-", ".part"
"""Around the name of a file that is being written. Only a kill leaves one behind."""


def _exists(path: Path) -> FileExistsError:
    return FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))


def check_writable(path: Path, *, overwrite: bool = False) -> None:
    """Raise now what `new_file` would raise only after the work is done."""
    if not overwrite and os.path.lexists(path):
        raise _exists(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path.parent))
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "Not an ordinary file", str(path))


def _rename_unless_taken(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, it never replaces a file
    except FileExistsError:
        raise _exists(path) from None
    except OSError:  # exFAT and some network drives have no hard links
        check_writable(path)
        draft.rename(path)


def sync(path: Path) -> None:
    """Put a file's content, or the names in a folder, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def new_file(path: Path, *, overwrite: bool = False, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that appears at `path` only once it is complete and on the disk.

    It has the permissions `mode`, less the umask, from its first byte on.

    Raises:
        FileExistsError: Something is at `path`, and `overwrite` is false.
    """
    check_writable(path, overwrite=overwrite)
    draft = path.with_name(DRAFT_PREFIX + secrets.token_hex(8) + DRAFT_SUFFIX)
    try:
        with open(draft, "x+b", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            draft.replace(path)
        else:
            _rename_unless_taken(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)
