"""The Zarr 3 codec `cbic`, and a way to keep its library with the data."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import zarr
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer, default_buffer_prototype
from zarr.core.sync import sync

from cbic import _chunks as chunks
from cbic._codec import info
from cbic._errors import DamagedStreamError, MissingLibraryError
from cbic._library import Library, PathLike
from cbic._locate import SUFFIX
from cbic._native import Array
from cbic.cores import usable_cores

NAME = "cbic"


@cache
def _threads() -> ThreadPoolExecutor:
    """One for each core. Zarr's own pool has more, which evict each other's caches."""
    return ThreadPoolExecutor(usable_cores())


os.register_at_fork(after_in_child=_threads.cache_clear)


async def _off_the_loop(work: Callable[..., Any], *arguments: object) -> Any:
    """Zarr calls a codec on its event loop, which must not wait."""
    return await asyncio.get_running_loop().run_in_executor(_threads(), work, *arguments)


def _little_endian(spec: ArraySpec) -> np.dtype[Any]:
    """Zarr 3 records no byte order, so chunks always have this one."""
    return np.dtype(spec.dtype.to_native_dtype().newbyteorder("<"))


@dataclass(frozen=True)
class CbicCodec(ArrayBytesCodec):
    """Pass it as `serializer`, with `compressors=None`.

    Args:
        library: An open library, or its path, name or id. None is the built-in one.
            One that cannot be found by its id is copied to the user's data folder.
        axes: As for `cbic.encode`, for a chunk.
    """

    library: str | None
    effort: str
    axes: str | None

    is_fixed_size = False

    def __init__(
        self,
        library: Library | PathLike | None = None,
        effort: str = "fast",
        axes: str | None = None,
    ) -> None:
        object.__setattr__(self, "library", chunks.id_for_settings(library, effort))
        object.__setattr__(self, "effort", effort)
        object.__setattr__(self, "axes", axes)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**chunks.stored_settings(data.get("configuration", {})))

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": {k: v for k, v in vars(self).items() if v}}

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        chunks.as_numbers(np.zeros(1, dtype.to_native_dtype()))

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a stream depends on its samples")

    def _encode(self, chunk: Array, spec: ArraySpec) -> bytes:
        chunk = chunk.astype(_little_endian(spec), copy=False)
        return chunks.encode_chunk(chunk, self.library, self.effort, self.axes)

    def _decode(self, stream: Array, spec: ArraySpec) -> Array:
        facts, dtype = info(stream.data), _little_endian(spec)
        expected = chunks.as_numbers(np.empty(spec.shape, dtype))
        if (facts.shape, facts.dtype) != (expected.shape, expected.dtype):
            raise DamagedStreamError("a chunk has another shape or type than its array's")
        return chunks.decode_chunk(stream.data).view(dtype).reshape(spec.shape)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        stream = await _off_the_loop(self._encode, chunk_data.as_numpy_array(), chunk_spec)
        return chunk_spec.prototype.buffer.from_bytes(stream)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        chunk = await _off_the_loop(self._decode, chunk_data.as_numpy_array(), chunk_spec)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(chunk)


def _ids_in(metadata: Any) -> Iterator[str]:
    """In either format, at any depth of sharding."""
    if isinstance(metadata, dict):
        if NAME in (metadata.get("name"), metadata.get("id")):
            if library_id := chunks.stored_id(
                metadata.get("configuration", metadata).get("library")
            ):
                yield library_id
        else:
            yield from _ids_in([v for key, v in metadata.items() if key != "attributes"])
    elif isinstance(metadata, list | tuple):
        for each in metadata:
            yield from _ids_in(each)


def _places(data: Any, mode: Any) -> Iterator[tuple[str, Any]]:
    """Each library that an array needs, and the key beside its chunks for a copy."""
    if not isinstance(data, zarr.Array | zarr.Group):
        data = zarr.open(store=data, mode=mode)
    nodes = [data] if isinstance(data, zarr.Array) else dict(data.members(None)).values()
    for node in nodes:
        if isinstance(node, zarr.Array):
            for library_id in set(_ids_in(node.metadata.to_dict())):
                yield library_id, node.store_path / f"{library_id}{SUFFIX}"


def store_libraries(data: Any) -> list[str]:
    """Store a copy of its library with each array, and return the ids.

    Whoever can read the data can then read the library, and any pixels in it.

    Args:
        data: An array, a group, or the path or store of either.
    """
    stored = set()
    for library_id, place in _places(data, "r+"):
        library = chunks.library_with_id(library_id)
        library.verify()
        sync(place.set(default_buffer_prototype().buffer.from_bytes(bytes(library.content))))
        stored.add(library_id)
    return sorted(stored)


def install_libraries(data: Any) -> list[Library]:
    """Make the libraries that are stored with `data` available to this user.

    Raises:
        MissingLibraryError: An array needs a library that is not stored with it.
    """
    installed = {}
    for library_id, place in _places(data, "r"):
        if library_id not in installed:
            content = sync(place.get(default_buffer_prototype()))
            if content is None:
                raise MissingLibraryError(
                    f"library {library_id} is not stored with the data; "
                    "call cbic.zarr.store_libraries where it was written"
                )
            installed[library_id] = chunks.install_content(content.to_bytes(), library_id)
    return list(installed.values())
