"""A model in memory, and the library file that holds models."""

import json
import mmap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, BinaryIO, Self

import numpy as np

from cbic._library import Library
from cbic._native import Array, ffi, lib

_ALIGNMENT = 64


@dataclass
class Model:
    """A `cbic_model` and its mixer's weights."""

    header: Any
    weights: Array

    @classmethod
    def untrained(cls, header: Any) -> Self:
        model = cls(header, np.empty(0, np.float32))
        shape = model.shape
        model.weights = np.zeros(shape.first_weight[shape.layers], np.float32)
        return model

    @classmethod
    def all_in(cls, library: Library) -> list[Self]:
        """Copies of a library's models."""
        models = [cls.untrained(ffi.new("cbic_model *", h)) for h in library._models()]
        for model in models:
            count, offset = model.weights.size, model.header.weights_offset
            model.weights[:] = np.frombuffer(library.content, np.float32, count, offset)
        return models

    @property
    def shape(self) -> Any:
        """Its `cbic_model_shape`."""
        shape = ffi.new("cbic_model_shape *")
        if not lib.cbic_model_measure(self.header, shape):
            raise ValueError("the codec cannot run this model")
        return shape

    def layers(self, weights: Array) -> list[Array]:
        """Views of each layer in `weights`: [inputs, then the bias][outputs]."""
        shape = self.shape
        bounds = pairwise(shape.first_weight[0 : shape.layers + 1])
        return [
            weights[start:end].reshape(shape.units[i] + 1, -1)[:, : shape.units[i + 1]]
            for i, (start, end) in enumerate(bounds)
        ]


@dataclass
class Tree:
    """The arrays of a patch tree."""

    nodes: Array
    centres: Array
    patches: Array


def _aligned(sizes: Sequence[int]) -> list[int]:
    """Where each part ends, and so where the next begins."""
    return list(accumulate(size + -size % _ALIGNMENT for size in sizes))


class Draft:
    """A library in memory. Its models share one index and one tree.

    The tree may take gigabytes, so it joins the rest only in `write`.
    """

    def __init__(
        self,
        models: Sequence[Model],
        index: Array | None = None,
        notes: Mapping[str, Any] | None = None,
        tree: Tree | None = None,
    ) -> None:
        text = json.dumps(dict(notes or {}), sort_keys=True).encode()
        slots = max(model.header.index_slots for model in models)
        headers = ffi.sizeof("cbic_library_header") + len(models) * ffi.sizeof("cbic_model")
        sizes = [headers, len(text), *(model.weights.nbytes for model in models), 4 * slots]
        notes_at, *weights_at, index_at, size = _aligned(sizes)
        self._tree_parts = [tree.nodes, tree.centres, tree.patches] if tree else []
        *tree_at, self.size = _aligned([size, *(part.nbytes for part in self._tree_parts)])

        self.content = np.zeros(size // 8, np.uint64).view(np.uint8)
        self.index = self.content[index_at : index_at + 4 * slots].view(np.uint32)
        if slots and index is not None:
            self.index[:] = index
        self.content[notes_at : notes_at + len(text)] = np.frombuffer(text, np.uint8)
        header = ffi.cast("cbic_library_header *", ffi.from_buffer(self.content))
        header.model_count = len(models)
        header.notes_offset, header.notes_size = notes_at, len(text)

        stored = ffi.cast("cbic_model *", header + 1)
        for i, (model, offset) in enumerate(zip(models, weights_at, strict=True)):
            stored[i] = model.header[0]
            stored[i].weights_offset = offset
            stored[i].index_offset = index_at if model.header.index_slots else 0
            self.content[offset : offset + model.weights.nbytes] = model.weights.view(np.uint8)
            if tree and model.shape.patch_size:
                place = stored[i].tree
                place.nodes_offset, place.centres_offset, place.patches_offset = tree_at

    def seal(self) -> Library:
        """Give it an id and open it, without the tree."""
        content = ffi.from_buffer(self.content)
        lib.cbic_library_seal(content, len(content))
        return Library._without_file(lib.cbic_library_borrow, content, len(content))

    def write(self, file: BinaryIO) -> None:
        """Write it to an empty file, letting go of the tree, and give it an id."""
        file.write(self.content.data)
        while self._tree_parts:
            size = file.write(self._tree_parts.pop(0).data)
            file.write(bytes(-size % _ALIGNMENT))
        file.flush()
        with mmap.mmap(file.fileno(), 0) as mapped, ffi.from_buffer(mapped) as content:
            lib.cbic_library_seal(content, len(content))
