import argparse
import sys

from cbic_tools.container import KEPT_AS
from cbic_tools.errors import UsageError, about
from cbic_tools.extents import size_of
from cbic_tools.file_options import (
    add_file_arguments,
    add_packing_arguments,
    chosen_coder,
    new_output,
)
from cbic_tools.packing import looks_broken, open_source, pack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, "the built-in one")
    add_packing_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.file.is_dir():
        raise UsageError(f"{arguments.file} is a folder; `cbic ingest` takes a whole tree")
    scratch = arguments.output.parent
    with (
        chosen_coder(arguments, [], arguments.effort) as coder,
        new_output(arguments) as output,
        about(arguments.file),
        open_source(arguments.file) as source,
    ):
        summary = pack(source, output, coder, scratch, identical=arguments.identical)
        size = size_of(output)
    print(
        f"{arguments.output}: {source.facts.st_size:,} to {size:,} bytes; "
        + KEPT_AS[summary.kept]
    )
    if summary.reason:
        warning = "warning: " if looks_broken(summary) else ""
        print(f"{warning}{arguments.file}: {summary.reason}", file=sys.stderr)
