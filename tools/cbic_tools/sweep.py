"""The thesis's estimate of a source's entropy rate: cost against library size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

import cbic
from cbic_tools.errors import UsageError
from cbic_tools.images import Image
from cbic_tools.peers import Array

CONTEXTS = ("3x5", "4x7", "5x9")

_SIZES = 5
_GROWTH = 4
_TEST_SAMPLES = 1 << 18  # each point takes a quarter of a minute


def _middles(images: Sequence[Image]) -> Iterator[Array]:
    """A part of each image, so that all together are affordable."""
    for image in images:
        part = image.pixels
        while part.size > max(_TEST_SAMPLES // len(images), 1 << 12):
            axis = part.shape.index(max(part.shape))
            margin = max(part.shape[axis] // 8, 1)
            part = part.take(range(margin, max(part.shape[axis] - margin, margin + 1)), axis)
        yield part


def sweep(
    training: Callable[[], Iterable[Image]], tests: Iterable[Image], most_patches: int
) -> list[dict[str, Any]]:
    """`training` is called once for each library."""
    parts = list(_middles(list(tests)))
    samples = sum(part.size for part in parts)
    available = min(sum(image.pixels.size for image in training()), most_patches)
    if not samples or not available:
        raise UsageError("the images hold no samples")
    sizes = sorted({max(available // _GROWTH**step, 1) for step in range(_SIZES)})

    rows = []
    for context, patches in tqdm(
        list(product(CONTEXTS, sizes)), unit=" libraries", disable=None
    ):
        with TemporaryDirectory() as folder:
            frames = (image.pixels for image in training())
            library = cbic.build_library(
                frames,
                Path(folder, "sweep.cbl"),
                ["thesis"],
                context=context,
                patches=patches,
                progress=False,
            )
            size = sum(len(cbic.encode(part, library, "thesis")) for part in parts)
            rows.append(
                {
                    "context": context,
                    "patches": library.notes["patches"],
                    "bits_per_sample": 8 * size / samples,
                }
            )
    return rows
