import argparse
import stat
from pathlib import Path

import cbic
from cbic_tools.arguments import byte_size, positive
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
        help="an effort to serve; may be repeated (default: fast, high and max)",
    )
    parser.add_argument(
        "--context",
        choices=["3x5", "4x7", "5x9"],
        default="4x7",
        help="for thesis (default: 4x7)",
    )
    parser.add_argument(
        "--patches",
        type=positive,
        default=20_000_000,
        help="for thesis: the most to keep (default: 20 million)",
    )
    parser.add_argument(
        "--max-size",
        type=byte_size,
        metavar="SIZE",
        help="a cap such as 2MB",
    )
    parser.add_argument("--axes", help="a letter for each dimension, such as YXC or ZYX")


def _everyone_may_read(paths: list[Path]) -> bool:
    """A library can hold pixels of its frames, so it is no more readable than they are."""
    inside = [entry for path in paths for entry in (path, *path.rglob("*"))]
    parts = {
        part
        for entry in inside
        if entry.exists()
        for part in (entry.resolve(), *entry.resolve().parents)
    }
    return all(
        part.stat().st_mode & (stat.S_IXOTH if part.is_dir() else stat.S_IROTH)
        for part in parts
    )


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
        context=arguments.context,
        patches=arguments.patches,
        mode=0o666 if _everyone_may_read(arguments.paths) else 0o600,
    )
    notes = library.notes
    print(f"{path}: library {library.id}, {library.size:,} bytes, {notes['frames']} frames")
    for search, bits in notes.get("held_out_bits_per_sample", {}).items():
        efforts = [e for e, chosen in notes["search_by_effort"].items() if chosen == search]
        chosen = f" (chosen for {', '.join(efforts)})" if efforts else ""
        print(f"  search {search:8}{bits:8.4f} bits per sample, held out{chosen}")
