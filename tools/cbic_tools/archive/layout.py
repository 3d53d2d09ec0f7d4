"""What lies where in an archive."""

from pathlib import Path

MANIFEST = "manifest.jsonl"
FILES, LIBRARIES, TWINS, DRAFTS, LOCK = "files", "libraries", "twins", "drafts", "lock"

# An archive gathers files that had different readers, so it starts as its owner's alone.
FILE_MODE, FOLDER_MODE = 0o600, 0o700


def manifests(archive: Path) -> list[Path]:
    return [archive / MANIFEST, archive / TWINS / MANIFEST]


def is_archive(folder: Path) -> bool:
    return any(path.is_file() for path in manifests(folder))


def library_folders(archive: Path) -> list[Path]:
    return [archive / LIBRARIES, archive / TWINS]


def library_folders_near(file: Path) -> list[Path]:
    """The file's own folder, then those of the archive that it is in."""
    around = (folder.parent for folder in file.absolute().parents if folder.name == FILES)
    archive = next(filter(is_archive, around), None)
    return [file.parent, *(library_folders(archive) if archive else [])]
