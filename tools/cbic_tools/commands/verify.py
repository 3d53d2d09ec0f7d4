import argparse
from pathlib import Path

from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.source import check_source
from cbic_tools.archive.verify import Verification
from cbic_tools.archive.workers import Workers
from cbic_tools.arguments import add_jobs_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="ARCHIVE")
    parser.add_argument(
        "--against",
        type=Path,
        metavar="SOURCE",
        help="also decode the archived version of everything in SOURCE, and compare",
    )
    add_jobs_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    source = arguments.against
    if source:
        check_source(source)
    with Manifest(arguments.archive) as manifest, Workers(arguments.jobs) as workers:
        verification = Verification(arguments.archive, workers)
        verification.check(manifest)
        if source:
            verification.compare(manifest, source)
    print(f"checked {verification.checked:,} stored files, the libraries and the manifest")
    if verification.problems:
        advice = "; do not delete the originals" if source else ""
        print(f"FAILED: {verification.problems:,} problems{advice}")
        return 1
    if source:
        print(
            f"all {verification.compared:,} files of {source} can be restored from the archive"
        )
        if count := verification.recompressed:
            print(f"{count:,} of them with the same samples and metadata, but other bytes")
    else:
        print("the archive is sound")
    return 0
