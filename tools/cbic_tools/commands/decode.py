import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from cbic_tools.archive.layout import library_folders_near
from cbic_tools.arguments import positive
from cbic_tools.coder import Coder, LocalCoder
from cbic_tools.container import Reader, is_container
from cbic_tools.conversion import asks_for_conversion, convert
from cbic_tools.errors import UsageError, about
from cbic_tools.extents import File, named_scratch_file
from cbic_tools.file_options import add_file_arguments, chosen_coder, new_output
from cbic_tools.images import Image, read_images
from cbic_tools.salvage import name_box, salvage
from cbic_tools.unpacking import unpack

SALVAGED_IN_PART = 3
"""The exit status when OUT was written, but with parts of it lost."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, "found by its id")
    parser.add_argument(
        "--salvage",
        action="store_true",
        help="recover the sound tiles of a damaged file, and name the lost ones",
    )
    parser.add_argument(
        "--image",
        type=positive,
        metavar="N",
        help="convert only the Nth image of a file that has several",
    )


def _convert(images: list[Image], output: File, arguments: argparse.Namespace) -> None:
    if arguments.image:
        if arguments.image > len(images):
            raise UsageError(f"there is no image {arguments.image}; it has {len(images)}")
        images = [images[arguments.image - 1]]
    convert(images, output, arguments.output)
    for caveat in sorted({image.caveat for image in images} - {""}):
        print(f"{arguments.output}: {caveat}", file=sys.stderr)


def _decode_stream(
    file: File, output: File, coder: Coder, arguments: argparse.Namespace
) -> list[str]:
    file.seek(0)
    if arguments.salvage:
        assert isinstance(coder, LocalCoder)
        pixels, boxes = coder.salvage(file.read())
    else:
        pixels, boxes = coder.decode(file.read()), []
    _convert([Image(str(arguments.file), pixels)], output, arguments)
    return [f"samples {name_box(box)}" for box in boxes]


def _decode_container(
    file: File, output: File, coder: Coder, arguments: argparse.Namespace
) -> list[str]:
    scratch = arguments.output.parent
    restore: Callable[..., list[str] | None] = salvage if arguments.salvage else unpack
    summary = Reader(file, salvage=arguments.salvage).summary
    if not (arguments.image or (summary and asks_for_conversion(summary, arguments.output))):
        return restore(file, output, coder, scratch) or []
    with named_scratch_file(scratch) as original:
        lost = restore(file, original, coder, scratch) or []
        original.flush()
        try:
            images = read_images(Path(original.name))
        except UsageError as error:
            raise UsageError(str(error).removeprefix(f"{original.name}: ")) from error
        _convert(images, output, arguments)
    print(f"{arguments.output}: converted the pixels, without the metadata", file=sys.stderr)
    return lost


def run(arguments: argparse.Namespace) -> int:
    if arguments.salvage and arguments.daemon:
        raise UsageError("--salvage works in this process; leave out --daemon")
    with (
        arguments.file.open("rb") as file,
        chosen_coder(arguments, library_folders_near(arguments.file)) as coder,
        new_output(arguments) as output,
        about(arguments.file),
    ):
        decode = _decode_container if is_container(file) else _decode_stream
        lost = decode(file, output, coder, arguments)
    for place in lost:
        print(f"{arguments.file}: lost {place}", file=sys.stderr)
    return SALVAGED_IN_PART if lost else 0
