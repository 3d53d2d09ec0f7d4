"""Looks into an encoding: where its bits go, and what the model expected."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbic._codec import LibraryLike, library_to_encode, matching_reference
from cbic._errors import ArgumentError, EffortError
from cbic._library import Library
from cbic._model import Model
from cbic._native import Array, Options, as_array, check, chosen_kernels, describe, ffi, lib


@dataclass(frozen=True)
class Explanation:
    """`bits` and `most_probable` have the image's shape.

    `values` and `probabilities` are the chosen sample's distribution, over up
    to 256 values around its mean. A sample that merely repeats a neighbour has
    one value, and one in a plane that needed no model has none.
    """

    bits: Array
    most_probable: Array
    values: Array
    probabilities: Array


def _values_of(keys: Array, dtype: np.dtype[Any]) -> Array:
    bits = keys.astype(f"u{dtype.itemsize}")
    if dtype.kind in "if":
        sign = bits.dtype.type(1 << (8 * dtype.itemsize - 1))
        bits = np.where((bits < sign) & (dtype.kind == "f"), ~bits, bits ^ sign)
    return bits.view(dtype.newbyteorder("="))


_TRIALS = 16
"""About how many times each pixel is coded, to find its most probable value."""


def explain(
    image: ArrayLike,
    library: LibraryLike = None,
    effort: str = "fast",
    reference: ArrayLike | None = None,
    axes: str | None = None,
    *,
    sample: tuple[int, ...] | None = None,
) -> Explanation:
    """What `encode` with these arguments spends on each sample, and expects of it.

    `sample` is the index of the one whose distribution is wanted.
    """
    array, library = as_array(image), library_to_encode(library)
    if array.dtype.kind == "c" or not array.size:
        raise ArgumentError("an empty or complex image cannot be explained")
    options = Options(effort, axes, 1, matching_reference(reference, array, ArgumentError))
    costs, modes = np.zeros(array.shape, np.uint32), np.empty(array.shape, array.dtype)
    if sample is not None:
        if len(sample) != array.ndim or not all(
            0 <= i < n for i, n in zip(sample, array.shape, strict=True)
        ):
            raise ArgumentError(f"sample {sample} is outside an image of {array.shape}")
        costs[tuple(sample)] = 1

    found = ffi.new(
        "cbic_explanation *", (ffi.from_buffer("uint32_t[]", costs), ffi.from_buffer(modes))
    )
    arguments = library._handle, *describe(array), options.c, found
    check(options.run(array.nbytes * _TRIALS, lib.cbic_explain, *arguments), library)
    keys = np.array(list(found.traced_keys[0 : found.traced]), np.uint64)
    bits = np.array(list(found.traced_bits[0 : found.traced]))
    return Explanation(
        costs / np.float32(lib.CBIC_COST_UNIT), modes, _values_of(keys, array.dtype), 2**-bits
    )


@dataclass(frozen=True)
class Neighbours:
    """Patches as small pictures, less their context's mean.

    The target is in the middle of the last row, and what follows it is NaN.
    """

    query: Array
    patches: Array
    distances: Array


class PatchIndex:
    """A library's patches, and the codec's own search of them."""

    def __init__(self, library: Library) -> None:
        library.verify()
        headers = [h for h in library._models() if h.tree.node_count and not h.earlier_planes]
        if not headers:
            raise EffortError(f"{library} holds no patches; build it with the effort thesis")
        self._library, self.header = library, ffi.addressof(headers[0])
        shape, tree = Model.untrained(self.header).shape, self.header.tree

        tiers = self.header.groups[
            shape.first_group[lib.CBIC_GROUP_TIER] : self.header.group_count
        ]
        first = shape.first_tap[lib.CBIC_GROUP_TIER]
        taps = self.header.taps[first : first + shape.patch_size]
        self.offsets = np.array([(tap.dy, tap.dx) for tap in taps] + [(0, 0)])
        self.tiers = np.repeat(np.arange(len(tiers)), [tier.taps for tier in tiers])
        count = -(-tree.patch_count // 16) * 16 * len(self.offsets)
        elements = np.frombuffer(
            library.content, f"i{tree.element_size}", count, tree.patches_offset
        )
        self._blocks = elements.reshape(-1, len(self.offsets), 16)

    def __len__(self) -> int:
        return int(self.header.tree.patch_count)

    def __getitem__(self, numbers: Array) -> Array:
        """Each patch's context, then its target."""
        return np.asarray(self._blocks[numbers // 16, :, numbers % 16], np.float32)

    def centred(self, plane: Array, y: int, x: int) -> Array:
        """The patch at a pixel. Beyond the plane, its edges repeat."""
        rows, columns = np.clip(
            self.offsets + np.array([y, x]), 0, np.subtract(plane.shape, 1)
        ).T
        patch = plane[rows, columns].astype(np.float64)
        mean = np.average(patch[:-1], weights=self.tiers.max() + 1 - self.tiers)
        return np.asarray(patch - np.rint(mean), np.float32)

    def search(self, patch: Array, falloff: float) -> tuple[Array, Array]:
        """The numbers and distances of the nearest patches, nearest first."""
        numbers = np.empty(lib.CBIC_MAX_NEIGHBOURS, np.uint32)
        distances = np.empty(lib.CBIC_MAX_NEIGHBOURS, np.float32)
        count = lib.cbic_find_patches(
            self._library._handle,
            self.header,
            ffi.from_buffer("float[]", patch),
            round(8 * falloff),
            chosen_kernels(),
            ffi.from_buffer("uint32_t[]", numbers),
            ffi.from_buffer("float[]", distances),
        )
        order = np.lexsort((numbers[:count], distances[:count]))
        return numbers[order], distances[order]

    def pictures(self, patches: Array) -> Array:
        reach = -self.offsets.min()
        pictures = np.full((len(patches), reach + 1, 2 * reach + 1), np.nan, np.float32)
        pictures[:, *(self.offsets + reach).T] = patches
        return pictures


def nearest_patches(
    plane: ArrayLike, y: int, x: int, library: LibraryLike = None, falloff: float = 1.5
) -> Neighbours:
    """The library's patches whose contexts are nearest to a pixel's.

    `falloff` is the thesis's r: tier b of the context weighs b to the power -r.

    Raises:
        EffortError: The library was not built for `thesis`.
    """
    array, index = as_array(plane), PatchIndex(library_to_encode(library))
    if array.ndim != 2 or not (0 <= y < array.shape[0] and 0 <= x < array.shape[1]):
        raise ArgumentError(f"pixel ({y}, {x}) is not in a plane of {array.shape}")
    query = index.centred(array, y, x)
    numbers, distances = index.search(query, falloff)
    return Neighbours(index.pictures(query[None])[0], index.pictures(index[numbers]), distances)
