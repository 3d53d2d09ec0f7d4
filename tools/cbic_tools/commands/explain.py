import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import cbic
from cbic_tools import plots
from cbic_tools.errors import UsageError
from cbic_tools.images import axes_of, first_image
from cbic_tools.raster import Array


def _row_and_column(text: str) -> tuple[int, int]:
    try:
        row, column = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not ROW,COLUMN") from None
    return row, column


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PICTURE",
        help="PNG, SVG or PDF (default: IMAGE's stem and .explained.png, here)",
    )
    parser.add_argument("-l", "--library", help="a path or a name (default: the built-in one)")
    parser.add_argument("-e", "--effort", choices=cbic.EFFORTS, default="fast")
    parser.add_argument(
        "-r",
        "--reference",
        type=Path,
        metavar="IMAGE",
        help="code against this, to map what changed",
    )
    parser.add_argument(
        "--pixel", type=_row_and_column, metavar="ROW,COLUMN", help="default: the middle"
    )
    parser.add_argument(
        "--plane", type=int, default=0, help="which band or slice to draw, from 0"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace the picture")


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output or Path(f"{arguments.image.stem}.explained.png")
    plots.check_picture(output, overwrite=arguments.force)
    image = first_image(arguments.image)
    reference = first_image(arguments.reference).pixels if arguments.reference else None
    library = (
        cbic.open_library(arguments.library) if arguments.library else cbic.Library.builtin()
    )

    axes = axes_of(image)
    order = [i for i, name in enumerate(axes) if name not in "YX"] + [
        axes.index("Y"),
        axes.index("X"),
    ]
    *planes, height, width = (image.pixels.shape[axis] for axis in order)
    if not 0 <= arguments.plane < np.prod(planes):
        raise UsageError(f"--plane must be from 0 to {int(np.prod(planes)) - 1}")
    which = np.unravel_index(arguments.plane, planes)
    pixel = arguments.pixel or (height // 2, width // 2)
    sample = tuple(int((*which, *pixel)[order.index(axis)]) for axis in range(len(order)))

    def plane_of(array: Array) -> Array:
        return np.asarray(array.transpose(order)[which])

    found = cbic.explain(
        image.pixels, library, arguments.effort, reference, axes, sample=sample
    )
    plane, source = (
        plane_of(image.pixels),
        library if "thesis" in library.efforts else cbic.Library.builtin(),
    )
    summary = (
        f"{arguments.image.name}: {found.bits.mean():.3f} bits per sample at {arguments.effort}"
    )
    figure = plots.explanation_figure(
        summary.encode(errors="replace").decode()
        + (f"; plane {arguments.plane}, with the bits of all planes" if planes else ""),
        plane,
        replace(
            found,
            bits=found.bits.transpose(order).reshape(-1, height, width).sum(axis=0),
            most_probable=plane_of(found.most_probable),
        ),
        pixel,
        cbic.nearest_patches(np.nan_to_num(plane), pixel[0], pixel[1], source),
        f"library {source.name}",
        is_change=reference is not None,
    )
    plots.save(figure, output, overwrite=arguments.force)
    print(f"{summary}; drawn in {output}")
