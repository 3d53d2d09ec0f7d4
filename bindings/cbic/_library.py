"""An open patch library."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any, Self

from cbic._native import EFFORT_CODES, check, ffi, lib

PathLike = str | os.PathLike[str]


class Library:
    """A read-only patch library, mapped from its file. Threads may share it.

    While it is open, replace the file only by rename.

    Raises:
        MissingLibraryError, NotALibraryError, DamagedLibraryError, VersionError
    """

    path: Path | None
    """None for a built-in library."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self._open(lib.cbic_library_open, os.fsencode(path))

    def _open(self, opener: Any, *arguments: object) -> None:
        opened = ffi.new("cbic_library **")
        check(opener(*arguments, opened), self)
        self._handle = ffi.gc(opened[0], lib.cbic_library_close)

    @classmethod
    def _without_file(cls, opener: Any, *arguments: object) -> Self:
        library = cls.__new__(cls)
        library.path = None
        library._borrowed = arguments  # type: ignore[attr-defined]
        library._open(opener, *arguments)
        return library

    @staticmethod
    @cache
    def builtin(library_id: str | None = None) -> "Library":
        """The built-in library with this id, or the one that encodes by default."""
        return Library._without_file(lib.cbic_library_builtin, int(library_id or "0", 16))

    @property
    def id(self) -> str:
        """A hash of the content, as 16 hexadecimal digits."""
        return format_id(lib.cbic_library_id(self._handle))

    @property
    def name(self) -> str:
        """The file's stem."""
        return self.path.stem if self.path else "builtin"

    @property
    def size(self) -> int:
        """In bytes."""
        return len(self.content)

    @property
    def efforts(self) -> tuple[str, ...]:
        """The efforts that it was built for."""
        built = {model.effort for model in self._models()}
        return tuple(name for name, code in EFFORT_CODES.items() if code in built)

    @property
    def notes(self) -> dict[str, Any]:
        """What the build measured, and any credits."""
        self.verify()
        size = ffi.new("size_t *")
        text = lib.cbic_library_notes(self._handle, size)
        return dict(json.loads(ffi.unpack(text, size[0])))

    def verify(self) -> None:
        """Check the content against the id. Encoding does this once by itself."""
        check(lib.cbic_library_verify(self._handle), self)

    @property
    def content(self) -> memoryview:
        """The whole file, read-only and not copied."""
        size = ffi.new("size_t *")
        start = lib.cbic_library_bytes(self._handle, size)
        # The destructor's reference keeps the mapping for as long as the view.
        return memoryview(ffi.buffer(ffi.gc(start, lambda _: self), size[0])).toreadonly()

    def _models(self) -> Any:
        header = ffi.cast("cbic_library_header *", ffi.from_buffer(self.content))
        return ffi.cast("cbic_model *", header + 1)[0 : header.model_count]

    def __reduce__(self) -> tuple[Any, tuple[object]]:
        return (Library, (self.path,)) if self.path else (Library.builtin, (self.id,))

    def __str__(self) -> str:
        return str(self.path or "the built-in library")

    def __repr__(self) -> str:
        return f"<cbic.Library {self.name} {self.id}>"


def format_id(number: int) -> str:
    return f"{number:016x}"
