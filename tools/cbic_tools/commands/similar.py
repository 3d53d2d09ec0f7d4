import argparse
import json
from pathlib import Path

from cbic_analysis.similarity import rank_similar
from cbic_tools.arguments import positive
from cbic_tools.comparing import (
    FolderImages,
    add_measure_arguments,
    check_not_input,
    read_picture,
)
from cbic_tools.errors import refusals
from cbic_tools.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument(
        "-n", "--top", type=positive, default=10, metavar="N", help="how many (default: 10)"
    )
    add_measure_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print an object for each image")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw them: PNG, SVG or PDF")
    parser.add_argument("-f", "--force", action="store_true", help="replace the picture")


def run(arguments: argparse.Namespace) -> int:
    if arguments.plot:
        from cbic_tools import likeness_plots, plots

        plots.check_picture(arguments.plot, overwrite=arguments.force)
        check_not_input(arguments.plot, arguments.image)
    query = read_picture(arguments.image)
    images = FolderImages(arguments.folder, leave_out=[arguments.image, arguments.plot])
    with refusals():
        ranking = rank_similar(
            query, images, arguments.measure, compressor=arguments.compressor
        )
    best = [
        (images.paths[number], float(ranking.distances[place]))
        for place, number in enumerate(ranking.order[: arguments.top])
    ]
    if arguments.plot:
        figure = likeness_plots.ranking_figure(arguments.image, best)
        plots.save(figure, arguments.plot, overwrite=arguments.force)
    for path, distance in best:
        if arguments.json:
            print(json.dumps({"path": str(path), "distance": distance}))
        else:
            print(f"{distance:8.4f}  {printable(str(path))}")
    return 1 if images.failures else 0
