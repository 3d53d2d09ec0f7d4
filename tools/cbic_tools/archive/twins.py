"""The two copies of each library."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cbic
from cbic.files import new_file
from cbic_tools.archive import layout
from cbic_tools.archive.entry import Entry
from cbic_tools.archive.manifest import Manifest
from cbic_tools.errors import UsageError
from cbic_tools.extents import sha256


def copies(archive: Path, library_id: str) -> list[Path]:
    return [folder / f"{library_id}.cbl" for folder in layout.library_folders(archive)]


def _is_sound(path: Path, entry: Entry) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return sha256(file).hex() == entry.sha256
    return False


def flawed_copies(archive: Path, entry: Entry) -> list[Path]:
    return [path for path in copies(archive, entry.library) if not _is_sound(path, entry)]


def _write(paths: list[Path], library: cbic.Library) -> None:
    for path in paths:
        path.parent.mkdir(layout.FOLDER_MODE, exist_ok=True)
        with new_file(path, overwrite=True, mode=layout.FILE_MODE) as file:
            file.write(library.content)


def sound_copy(archive: Path, entry: Entry) -> cbic.Library:
    """From the archive, or else from wherever libraries are looked for."""
    for path in copies(archive, entry.library):
        if _is_sound(path, entry):
            return cbic.Library(path)
    with suppress(cbic.LibraryError):
        library = cbic.find_library(entry.library)
        library.verify()
        return library
    raise UsageError(
        f"both copies of library {entry.library} are damaged or missing; "
        "put a sound one on CBIC_LIBRARY_PATH"
    )


def repair(archive: Path, entry: Entry) -> None:
    if flawed := flawed_copies(archive, entry):
        _write(flawed, sound_copy(archive, entry))


def adopt(
    archive: Path,
    manifest: Manifest,
    library: cbic.Library,
    considered: int = 0,
    *,
    families: bool = False,
) -> cbic.Library:
    """Store a library, for new files to be coded with; with `families`, beside the others.

    Returns the archive's copy.
    """
    library.verify()
    digest = hashlib.sha256(library.content).hexdigest()
    entry = Entry(
        "library",
        library=library.id,
        size=library.size,
        sha256=digest,
        considered=considered,
        families=families,
    )
    _write(flawed_copies(archive, entry), library)
    last = manifest.libraries[-1] if manifest.libraries else None
    if not last or replace(last, number=0, archived=0) != entry:
        manifest.append([entry])
    return cbic.Library(copies(archive, library.id)[0])
