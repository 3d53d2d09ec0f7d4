"""`cbic cluster FOLDER`: groups images, and draws their tree."""

import argparse
import csv
import io
import os
from pathlib import Path

import numpy as np

from cbic.files import check_writable, new_file
from cbic_analysis.similarity import Grouping, group_images
from cbic_tools.arguments import positive
from cbic_tools.comparing import FolderImages, add_measure_arguments
from cbic_tools.errors import UsageError, refusals
from cbic_tools.terminal import printable


def add_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "-k", "--groups", type=positive, metavar="N", help="how many (default: found)"
    )
    add_measure_arguments(group)


def _write_table(output: Path, paths: list[Path], grouping: Grouping, overwrite: bool) -> None:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["path", "group"])
    for path, label in zip(paths, grouping.labels, strict=True):
        # With a folder in front, a spreadsheet takes no name for a formula.
        table.writerow([path if path.is_absolute() else f"./{path}", label])
    with new_file(output, overwrite=overwrite) as file:
        file.write(os.fsencode(text.getvalue()))


def run(arguments: argparse.Namespace) -> int:
    from cbic_tools import likeness_plots, plots

    folder, output = arguments.path, arguments.output
    picture = arguments.plot or Path(f"{folder.resolve().name}.groups.png")
    plots.check_picture(picture, overwrite=arguments.force)
    if output:
        if output.suffix.lower() != ".csv":
            raise UsageError(f"{output}: the name of a table of groups must end in .csv")
        check_writable(output, overwrite=arguments.force)
    images = FolderImages(folder, leave_out=[picture, output])
    with refusals():
        grouping = group_images(
            images, arguments.groups, arguments.measure, compressor=arguments.compressor
        )

    if output:
        _write_table(output, images.paths, grouping, arguments.force)
    count = int(grouping.labels.max()) + 1
    summary = f"{len(images.paths):,} images in {count:,} group{'s' * (count != 1)}"
    figure = likeness_plots.tree_figure(f"{folder}: {summary}", folder, images.paths, grouping)
    plots.save(figure, picture, overwrite=arguments.force)
    for label in range(count):
        members = grouping.most_typical(np.flatnonzero(grouping.labels == label))
        print(f"group {label}: {len(members):,} of them, the most typical first")
        for member in members[:1] if output else members:
            print(f"  {printable(str(images.paths[member]))}")
    print(printable(f"{summary}; drawn in {picture}"))
    return 1 if images.failures else 0
