import argparse
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cbic.files import check_writable, new_file
from cbic_analysis.similarity import ChangeMap, change_map
from cbic_tools import likeness_plots, plots
from cbic_tools.comparing import check_not_input, read_picture
from cbic_tools.errors import UsageError, refusals
from cbic_tools.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="BEFORE")
    parser.add_argument("after", type=Path, metavar="AFTER")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PICTURE",
        help="PNG, SVG or PDF (default: AFTER's stem and .changes.png, here)",
    )
    parser.add_argument(
        "--map", type=Path, metavar="FILE.npy", help="also save each pixel's extra bits"
    )
    parser.add_argument(
        "--no-align", action="store_true", help="lay the images corner to corner, as they are"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as an object")
    parser.add_argument("-f", "--force", action="store_true", help="replace the outputs")


def _summary(found: ChangeMap) -> str:
    text = f"{found.share:.2%} changed; score {found.score:.3f} extra bits a pixel"
    if found.placement.is_resized:
        text += "; the earlier image was resized"
    if any(found.placement.shift):
        text += "; the scene moved {} down and {} right".format(*found.placement.shift)
    return text


def run(arguments: argparse.Namespace) -> None:
    inputs = arguments.before, arguments.after
    picture = arguments.output or Path(f"{arguments.after.stem}.changes.png")
    plots.check_picture(picture, overwrite=arguments.force)
    if arguments.map:
        if arguments.map.suffix.lower() != ".npy":
            raise UsageError(f"{arguments.map}: a map's name must end in .npy")
        check_writable(arguments.map, overwrite=arguments.force)
    for output in (picture, arguments.map):
        check_not_input(output, *inputs)
    before, after = map(read_picture, inputs)
    with refusals():
        found = change_map(before, after, align=not arguments.no_align)

    if arguments.map:
        with new_file(arguments.map, overwrite=arguments.force) as file:
            np.save(file, found.bits)
    named = (arguments.before, before), (arguments.after, after)
    figure = likeness_plots.change_figure(_summary(found), named, found)
    plots.save(figure, picture, overwrite=arguments.force)
    if arguments.json:
        print(
            json.dumps({"score": found.score, "share": found.share, **asdict(found.placement)})
        )
    else:
        print(printable(f"{_summary(found)}; drawn in {picture}"))
