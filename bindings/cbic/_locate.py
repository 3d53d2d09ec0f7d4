"""Finds libraries by name or by id."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cbic._errors import LibraryError, MissingLibraryError
from cbic._library import Library, PathLike, format_id
from cbic._native import ffi

SUFFIX = ".cbl"


def library_folders() -> list[Path]:
    """Where libraries are looked for: `CBIC_LIBRARY_PATH`, then the user's data."""
    from platformdirs import user_data_path

    listed = os.environ.get("CBIC_LIBRARY_PATH", "").split(os.pathsep)
    folders = [Path(entry).expanduser() for entry in listed if entry]
    return [*folders, user_data_path("cbic") / "libraries"]


def open_library(library: Library | PathLike) -> Library:
    """Open a path, or the bare name of a library here or in the usual folders."""
    if isinstance(library, Library):
        return library
    path = Path(library)
    if path.name == os.fspath(library) and not path.is_file():
        for folder in [Path(), *library_folders()]:
            named = folder / (path.name.removesuffix(SUFFIX) + SUFFIX)
            if named.is_file():
                return Library(named)
    return Library(path)


def _claimed_id(path: Path) -> str | None:
    """The id in a file's header, which even a damaged library usually has."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                file.seek(ffi.offsetof("cbic_library_header", "id"))
                return format_id(int.from_bytes(file.read(8), "little"))
    return None


def find_library(library_id: str, first: Iterable[PathLike] = ()) -> Library:
    """The library with this id: built in, in a `first` folder, or in the usual ones.

    Raises:
        MissingLibraryError: There is none.
        LibraryError: No copy opens. Only when there are several is one verified.
    """
    with suppress(MissingLibraryError):
        return Library.builtin(library_id)
    folders = [*map(Path, first), *library_folders()]
    files = (path for folder in folders for path in sorted(folder.glob("*" + SUFFIX)))
    copies = [path for path in files if _claimed_id(path) == library_id]
    if not copies:
        raise MissingLibraryError(
            f"the stream needs library {library_id}, which is not in "
            f"{' or '.join(map(str, folders))}; pass the library, or add its folder "
            "to CBIC_LIBRARY_PATH"
        )
    for path in copies[:-1]:
        with suppress(LibraryError):
            library = Library(path)
            library.verify()
            return library
    return Library(copies[-1])
