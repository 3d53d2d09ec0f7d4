import argparse
from pathlib import Path

from cbic_tools.archive.cluster import Cluster
from cbic_tools.archive.ingest import Ingest
from cbic_tools.archive.locking import is_within, open_for_ingest
from cbic_tools.archive.source import check_source
from cbic_tools.archive.stock import open_stock
from cbic_tools.archive.watching import Watch
from cbic_tools.archive.workers import Workers
from cbic_tools.arguments import add_jobs_argument, seconds
from cbic_tools.coder import named_library
from cbic_tools.container import KEPT_AS
from cbic_tools.errors import UsageError, explain
from cbic_tools.file_options import add_packing_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("archive", type=Path, metavar="ARCHIVE")
    libraries = parser.add_mutually_exclusive_group()
    libraries.add_argument(
        "-l",
        "--library",
        help="a path, a name or `builtin` (default: the archive's, or a new one if it pays)",
    )
    libraries.add_argument(
        "--families",
        action="store_true",
        help="for a mixed tree: a library for each family of images, where it pays",
    )
    add_packing_arguments(parser)
    add_jobs_argument(parser)
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on a Dask cluster whose workers see SOURCE and ARCHIVE at the same paths",
    )
    parser.add_argument(
        "--watch", action="store_true", help="keep archiving new files until interrupted"
    )
    parser.add_argument(
        "--settle",
        type=seconds,
        default=2.0,
        metavar="SECONDS",
        help="how long a watched file must stay unchanged (default: 2)",
    )


def _print_summary(ingest: Ingest) -> None:
    tally = ingest.tally
    line = f"archived {tally.kept.total():,} files"
    if tally.source_bytes:
        saved = tally.source_bytes - tally.stored_bytes
        line += f": {tally.source_bytes:,} to {tally.stored_bytes:,} bytes"
        line += f", {saved:,} saved ({saved / tally.source_bytes:.1%})"
    print(line)
    counts = {
        **{f"{kept}: {meaning}": tally.kept[kept] for kept, meaning in KEPT_AS.items()},
        "of these had changed; their earlier versions are kept": tally.new_versions,
        "links, kept as links and not followed": tally.links,
        "unchanged, archived before": tally.unchanged,
        "FAILED, not archived": len(tally.failed),
    }
    for what, count in counts.items():
        if count:
            print(f"{count:9,} {what}")
    for library in ingest.stock.libraries:
        line = f"library {library.id}: 2 copies of {library.size:,} bytes, besides"
        is_choice = len(ingest.stock.libraries) > 1
        print(line + f"; {tally.by_library[library.id]:,} of these files took it" * is_choice)
    if ingest.stock.drift and ingest.stock.drift.report:
        print("the frames have drifted away from this library")


def run(arguments: argparse.Namespace) -> int:
    check_source(arguments.source)
    source, archive = arguments.source.resolve(), arguments.archive.resolve()
    if is_within(archive, source):
        raise UsageError(f"the archive {archive} is inside its source, which is never altered")
    if is_within(source, archive):
        raise UsageError(f"the source {source} is inside the archive")
    library = named_library(arguments.library) if arguments.library else None
    with (
        Cluster(arguments.scheduler)
        if arguments.scheduler
        else Workers(arguments.jobs) as workers,
        open_for_ingest(archive) as manifest,
    ):
        ingest = Ingest(
            source,
            archive,
            manifest,
            workers,
            open_stock(
                archive, manifest, arguments.effort, library, families=arguments.families
            ),
            arguments.identical,
            threads=1 if arguments.scheduler else workers.width,
            watch=Watch(source, arguments.settle) if arguments.watch else None,
        )
        try:
            ingest.run()
        except (KeyboardInterrupt, SystemExit):
            if not arguments.watch:
                raise
        except OSError as error:
            raise UsageError(
                f"{archive}: {explain(error)}. What is archived is safe; a rerun does the rest"
            ) from error
        finally:
            _print_summary(ingest)
    return 1 if ingest.tally.failed else 0
