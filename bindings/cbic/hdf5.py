"""The HDF5 filter. Importing this lets h5py find it.

`python -m cbic.hdf5` prints the folder to put on `HDF5_PLUGIN_PATH` for other programs.
"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from cbic import _cffi
from cbic import _chunks as chunks
from cbic._errors import MissingLibraryError
from cbic._library import Library, PathLike, format_id
from cbic._native import EFFORT_CODES, code_of

FILTER_ID = 0xCB1C
"""Provisional: from the range that The HDF Group does not assign."""

PLUGIN_PATH = str(Path(_cffi.__file__).parent / "hdf5_plugin")

_GROUP = "cbic_libraries"

if find_spec("h5py"):
    import h5py

    h5py.h5pl.append(os.fsencode(PLUGIN_PATH))


def options(library: Library | PathLike | None = None, effort: str = "fast") -> dict[str, Any]:
    """Keywords for `create_dataset`. `library` is as for `cbic.zarr.CbicCodec`."""
    code = code_of("effort", effort, EFFORT_CODES)
    number = int(chunks.id_for_settings(library, effort) or "0", 16)
    return {"compression": FILTER_ID, "compression_opts": (code, *divmod(number, 1 << 32))}


def _ids_in(file: Any) -> list[str]:
    import h5py

    numbers = set()

    def note(_: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            found = node.id.get_create_plist().get_filter_by_id(FILTER_ID)
            if found and len(values := found[1]) >= 3:
                numbers.add(values[1] << 32 | values[2])

    file.visititems(note)
    return [format_id(number) for number in sorted(numbers - {0})]


def store_libraries(data: Any) -> list[str]:
    """Store in a file a copy of each library that it uses, and return the ids.

    Whoever can read the file can then read the libraries, and any pixels in them.

    Args:
        data: The file's path, or the open file or anything in it.
    """
    import h5py

    if isinstance(data, str | os.PathLike):
        with h5py.File(data, "r+") as file:
            return store_libraries(file)
    ids = _ids_in(data.file)
    for library_id in ids:
        library = chunks.library_with_id(library_id)
        library.verify()
        content = np.frombuffer(library.content, np.uint8)
        group = data.file.require_group(_GROUP)
        group.require_dataset(library_id, content.shape, content.dtype)[:] = content
    return ids


def install_libraries(data: Any) -> list[Library]:
    """Make the libraries that are stored in a file available to this user.

    Raises:
        MissingLibraryError: A dataset needs a library that is not stored in the file.
    """
    import h5py

    if isinstance(data, str | os.PathLike):
        with h5py.File(data) as file:
            return install_libraries(file)
    installed = []
    for library_id in _ids_in(data.file):
        stored = data.file.get(f"{_GROUP}/{library_id}")
        if stored is None:
            raise MissingLibraryError(
                f"library {library_id} is not stored in the file; "
                "call cbic.hdf5.store_libraries where it was written"
            )
        installed.append(chunks.install_content(stored[:].tobytes(), library_id))
    return installed


if __name__ == "__main__":
    print(PLUGIN_PATH)
