"""Where arrays are coded: in this process, or by a daemon."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import cbic
from cbic_tools.raster import Array

if TYPE_CHECKING:
    from cbic_protocol import Client


class Coder(Protocol):
    def encode(self, array: Array, axes: str | None) -> bytes: ...

    def decode(self, stream: bytes) -> Array: ...


def named_library(name: str) -> cbic.Library:
    """A library as the user gives it: a path, a name, or `builtin`."""
    return cbic.Library.builtin() if name == "builtin" else cbic.open_library(name)


def name_for_daemon(library: str | None) -> str | None:
    """A daemon knows a library by its file's stem."""
    return library and Path(library).name.removesuffix(".cbl")


@dataclass
class LocalCoder:
    """With no library given, it decodes with those that it finds in `folders`."""

    library: cbic.Library | None = None
    effort: str = "fast"
    threads: int | None = None
    folders: Iterable[Path] = ()
    _found: dict[str, cbic.Library] = field(default_factory=dict)

    def encode(self, array: Array, axes: str | None) -> bytes:
        return cbic.encode(array, self.library, self.effort, axes=axes, threads=self.threads)

    def decode(self, stream: bytes) -> Array:
        return cbic.decode(stream, self._library_of(stream), threads=self.threads)

    def salvage(self, stream: bytes) -> tuple[Array, list[tuple[slice, ...]]]:
        try:
            return cbic.salvage(stream, self.library)
        except cbic.MissingLibraryError:
            # A damaged stream does not tell its library's id, so each is tried.
            for path in (path for folder in self.folders for path in folder.glob("*.cbl")):
                with suppress(cbic.LibraryError):
                    return cbic.salvage(stream, path)
            raise

    def _library_of(self, stream: bytes) -> cbic.Library:
        if self.library:
            return self.library
        library_id = cbic.info(stream).library_id
        if library_id not in self._found:
            self._found[library_id] = cbic.find_library(library_id, self.folders)
        return self._found[library_id]


@dataclass
class DaemonCoder:
    client: "Client"
    library: str | None = None
    effort: str = "fast"

    def encode(self, array: Array, axes: str | None) -> bytes:
        return self.client.encode(array, library=self.library, effort=self.effort, axes=axes)

    def decode(self, stream: bytes) -> Array:
        return self.client.decode(stream)
