"""What the commands that compare images share: their options, and reading their files."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from cbic_analysis.similarity.compressors import COMPRESSORS
from cbic_analysis.similarity.distances import MEASURES
from cbic_analysis.similarity.pixels import MOST_BANDS
from cbic_tools import formats
from cbic_tools.errors import UsageError, explain
from cbic_tools.images import axes_of, coloured, first_image
from cbic_tools.raster import Array
from cbic_tools.terminal import progress_bar, warn


def add_measure_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--measure",
        choices=MEASURES,
        default="codec",
        help="default: codec, the extra bits to code each image with the other's model",
    )
    parser.add_argument(
        "--compressor",
        choices=COMPRESSORS,
        help="for ncd and relative-entropy (default: zlib for small images, else zstd)",
    )


def check_not_input(output: Path | None, *inputs: Path) -> None:
    """Not even `--force` replaces an image that the command was given."""
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise UsageError(f"{output} is an image to compare; choose another name")


def read_picture(path: Path) -> Array:
    """A file's first image: any slices, then rows, columns and bands, in its own colours."""
    image = coloured(first_image(path))
    pixels, axes = image.pixels, axes_of(image)
    if pixels.dtype.kind not in "biufc":
        raise UsageError(f"{path}: holds {pixels.dtype}, which are not samples")
    has_bands = "C" in axes and pixels.shape[axes.index("C")] <= MOST_BANDS
    last = [axes.index(name) for name in ("YXC" if has_bands else "YX")]
    pixels = np.moveaxis(pixels, last, range(-len(last), 0))
    return pixels if has_bands else pixels[..., None]


class FolderImages:
    """The images under a folder, read one at a time. A bad file is reported and left out."""

    def __init__(self, folder: Path, leave_out: Iterable[Path | None]) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
        self.paths: list[Path] = []
        """Of the images that have been read."""
        self.failures = 0
        self._folder = folder
        self._unwanted = [path for path in leave_out if path and path.exists()]
        self._files = list(filter(self._is_wanted, sorted(folder.rglob("*"))))

    def _leave_out(self, error: Exception) -> None:
        self.failures += 1
        warn(f"{explain(error)}; left out")

    def _is_wanted(self, path: Path) -> bool:
        try:
            if not path.is_file() or any(map(path.samefile, self._unwanted)):
                return False
            with path.open("rb") as file:
                if formats.identify(file):
                    return True
            warn(f"skipping {path}: not an image in a format that cbic reads")
        except OSError as error:
            self._leave_out(error)
        return False

    def __length_hint__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[Array]:
        self.paths = []
        with progress_bar(len(self._files), unit=" images") as bar:
            for path in self._files:
                bar.update()
                try:
                    picture = read_picture(path)
                except (UsageError, OSError) as error:
                    self._leave_out(error)
                    continue
                self.paths.append(path)
                yield picture
        if not self.paths:
            raise UsageError(f"no images to compare in {self._folder}")
