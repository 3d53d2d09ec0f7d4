"""The thesis's estimate of a source's entropy rate: cost against library size."""

from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

import cbic
from cbic._frames import middle
from cbic._recipes import THESIS_CONTEXTS
from cbic_tools.errors import UsageError
from cbic_tools.images import Image

_SIZES = 5
_GROWTH = 4
_TEST_SAMPLES = 1 << 18  # each point takes a quarter of a minute


def sweep(
    training: Callable[[], Iterable[Image]], tests: Iterable[Image], most_patches: int
) -> list[dict[str, Any]]:
    """`training` is called once for each library."""
    images = list(tests)
    each = max(_TEST_SAMPLES // len(images), 1 << 12)
    parts = [middle(image.pixels, each) for image in images]
    samples = sum(part.size for part in parts)
    available = min(sum(image.pixels.size for image in training()), most_patches)
    if not samples or not available:
        raise UsageError("the images hold no samples")
    sizes = sorted({max(available // _GROWTH**step, 1) for step in range(_SIZES)})

    rows = []
    for context, patches in tqdm(
        list(product(THESIS_CONTEXTS, sizes)), unit=" libraries", disable=None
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
