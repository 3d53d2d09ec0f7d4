import argparse
from pathlib import Path

from cbic_tools.archive.locking import is_within
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.restore import Restoration, Selection
from cbic_tools.archive.workers import Workers
from cbic_tools.arguments import add_jobs_argument, positive
from cbic_tools.container import KEPT_AS
from cbic_tools.errors import UsageError
from cbic_tools.terminal import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="ARCHIVE")
    parser.add_argument("target", type=Path, metavar="TARGET")
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="as `cbic list` shows them (default: all)"
    )
    parser.add_argument(
        "--as-of",
        type=positive,
        metavar="ENTRY",
        help="the versions up to this entry of `cbic list --all`",
    )
    parser.add_argument(
        "-f", "--force", "--overwrite", action="store_true", help="replace files that exist"
    )
    add_jobs_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    archive, target = arguments.archive, arguments.target.resolve()
    if is_within(target, archive):
        raise UsageError(f"the target {target} is inside the archive")
    with Manifest(archive) as manifest, Workers(arguments.jobs) as workers:
        selection = Selection(manifest, arguments.paths, arguments.as_of)
        job = Restoration(
            archive, target, manifest, selection, arguments.as_of, arguments.force
        )
        job.run(workers)
        if is_incomplete := manifest.has_lost_entries:
            warn(
                "some entries are damaged in both copies of the manifest, and were not restored"
            )
    print(f"restored {job.restored:,} files and links to {target}")
    if job.recompressed:
        print(f"{job.recompressed:9,} recompressed: {KEPT_AS['recompressed']}")
    if job.failed:
        print(f"{job.failed:9,} FAILED, not restored")
    return 1 if job.failed or is_incomplete else 0
