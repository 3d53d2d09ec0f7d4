"""The numcodecs codec `cbic`, for Zarr format 2 and whatever else uses numcodecs."""

from typing import Any, Self

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ndarray_copy

from cbic._chunks import decode_chunk, encode_chunk, id_for_settings, stored_settings
from cbic._library import Library, PathLike


class Cbic(Codec):  # type: ignore[misc]
    """Takes the same arguments as `cbic.zarr.CbicCodec`."""

    codec_id = "cbic"

    def __init__(
        self,
        library: Library | PathLike | None = None,
        effort: str = "fast",
        axes: str | None = None,
    ) -> None:
        self.library = id_for_settings(library, effort)
        self.effort = effort
        self.axes = axes

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**stored_settings(config))

    def encode(self, buf: Any) -> bytes:
        chunk = buf if isinstance(buf, np.ndarray) else np.asarray(memoryview(buf))
        axes = self.axes
        # A codec's caller expects the bytes back in the order that they had in memory.
        if chunk.flags.f_contiguous and not chunk.flags.c_contiguous:
            chunk, axes = chunk.T, axes and axes[::-1]
        return encode_chunk(chunk, self.library, self.effort, axes)

    def decode(self, buf: Any, out: Any = None) -> Any:
        """The same bytes in the same order, so a Fortran array comes back transposed."""
        return ndarray_copy(decode_chunk(ensure_contiguous_ndarray(buf).data), out)
