"""Gathers patches from a stream of images, and indexes them for nearest search."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from cbic._errors import ArgumentError
from cbic._frames import halves
from cbic._model import Model, Tree
from cbic._native import Array, Options, as_array, check, ffi, lib
from cbic._recipes import THESIS_CONTEXTS, thesis_model
from cbic._training import study

MOST_PATCHES = 2**31

_BLOCK = 16
_MOST_PIECE_SAMPLES = 1 << 20
_PATCHES_PER_NODE = 96  # at the least
_BEAM = 32
_BUDGET = 8192


def _pieces(image: Array) -> Iterator[Array]:
    if image.size <= _MOST_PIECE_SAMPLES:
        yield image
    else:
        for half in halves(image):
            yield from _pieces(half)


def _whole_blocks(count: int) -> int:
    return count + -count % _BLOCK


class PatchPool:
    """A uniform sample of at most `capacity` of all the patches that it is given."""

    def __init__(self, context: str, capacity: int, axes: str | None) -> None:
        if context not in THESIS_CONTEXTS:
            raise ArgumentError(
                f"context is {context!r}, not one of {', '.join(THESIS_CONTEXTS)}"
            )
        if not 1 <= capacity <= MOST_PATCHES:
            raise ArgumentError(f"patches is {capacity}; it must be from 1 to {MOST_PATCHES}")
        self._models = [thesis_model(context, earlier) for earlier in (0, 1)]
        self._capacity, self._axes = capacity, axes
        self._random = np.random.default_rng(0)
        self._records = np.empty((0, self._models[0].shape.patch_size + 1), np.int8)
        self._offered = 0

    def add(self, image: ArrayLike) -> Array:
        """Take an image's patches, and hand the image on."""
        array = as_array(image)
        if not len(self._records):
            # Zeros cost no memory until they are written.
            shape = _whole_blocks(self._capacity), self._records.shape[1]
            self._records = np.zeros(shape, np.int8 if array.itemsize == 1 else np.int16)
        for piece in _pieces(array):
            # Folding a thin image pads it, by less than half.
            for found in study(self._models, [piece], self._axes, 2 * piece.size + 1)[0]:
                self._keep(found)
        return array

    def _keep(self, patches: Array) -> None:
        slots = np.arange(self._offered, self._offered + len(patches))
        self._offered += len(patches)
        late = slots >= self._capacity
        slots[late] = self._random.integers(slots[late] + 1)
        if late.any():
            kept = slots < self._capacity
            slots, patches = slots[kept], patches[kept]
        limit = np.iinfo(self._records.dtype).max
        self._records[slots] = np.rint(
            np.clip(patches, -limit, limit, out=patches), out=patches
        )

    def grow_tree(
        self, room: int | None = None, budget: int = _BUDGET
    ) -> tuple[list[Model], Tree]:
        """Index the patches, or as many as fit in `room` bytes. It empties the pool."""
        records, self._records = self._records, self._records[:0].copy()
        count, size = min(self._offered, self._capacity), records.shape[1] - 1
        patch_bytes = (
            records[0].nbytes + (4 * size + ffi.sizeof("cbic_node")) / _PATCHES_PER_NODE
        )
        if room is not None and count * patch_bytes > room:
            kept = self._random.choice(count, int(room / patch_bytes), replace=False)
            records, count = (
                records[np.resize(np.sort(kept), _whole_blocks(len(kept)))],
                len(kept),
            )

        most_nodes = 1 + count // _PATCHES_PER_NODE
        nodes = np.zeros((most_nodes, 3), np.uint32)
        centres = np.zeros((_whole_blocks(most_nodes), size), np.float32)
        records = records[: _whole_blocks(count)]
        header = self._models[0].header
        tree = header.tree
        tree.patch_count, tree.node_count, tree.element_size = (
            count,
            most_nodes,
            records.itemsize,
        )
        tree.beam, tree.budget = _BEAM, budget
        arrays = (
            ffi.from_buffer(records),
            ffi.from_buffer("cbic_node[]", nodes),
            ffi.from_buffer("float[]", centres),
        )
        options = Options("thesis")
        check(options.run(records.nbytes, lib.cbic_build_tree, header, *arrays, options.c))
        self._models[1].header.tree = tree
        used = tree.node_count
        return self._models, Tree(nodes[:used], centres[: _whole_blocks(used)], records)
