import argparse
from pathlib import Path

import cbic
from cbic_tools.arguments import byte_size
from cbic_tools.images import images_under


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", type=Path, nargs="+", metavar="DIR", help="folders or files of frames"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="NAME.cbl",
        help="never replaced if it exists",
    )
    parser.add_argument(
        "-e",
        "--effort",
        choices=cbic.EFFORTS,
        action="append",
        help="an effort to serve; may be repeated",
    )
    parser.add_argument(
        "--max-size",
        type=byte_size,
        metavar="SIZE",
        help="a cap such as 2MB (default: the frames' own size)",
    )
    parser.add_argument("--axes", help="a letter for each dimension, such as YXC or ZYX")


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    # Libraries are found by this suffix.
    path = output if output.suffix == ".cbl" else Path(f"{output}.cbl")
    library = cbic.build_library(
        (image.pixels for image in images_under(arguments.paths)),
        path,
        **({"efforts": arguments.effort} if arguments.effort else {}),
        axes=arguments.axes,
        max_size=arguments.max_size,
    )
    notes = library.notes
    print(f"{path}: library {library.id}, {library.size:,} bytes, {notes['frames']} frames")
    for search, bits in notes["held_out_bits_per_sample"].items():
        chosen = " (chosen)" if search == notes["search"] else ""
        print(f"  search {search:8}{bits:8.4f} bits per sample, held out{chosen}")
