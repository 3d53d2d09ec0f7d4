import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cbic_analysis
from cbic.files import check_writable
from cbic_tools import image_groups
from cbic_tools.errors import UsageError, about, refusals
from cbic_tools.points.reading import Points, read_depth, read_points
from cbic_tools.raster import Array
from cbic_tools.terminal import printable

_LISTED_SHAPES = 30


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _intrinsics(text: str) -> tuple[float, ...]:
    try:
        fx, fy, cx, cy = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not FX,FY,CX,CY") from None
    return fx, fy, cx, cy


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return [_value(word) for word in _words(text)] if "," in text else text


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.replace("-", "_"), _value(value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        metavar="FILE|FOLDER",
        help="points as CSV, NPY or PLY; a depth frame; or a folder of images",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="CSV; for a file, JSON or NPY too"
    )
    parser.add_argument("--plot", type=Path, metavar="PICTURE", help="PNG, SVG or PDF")
    parser.add_argument("-f", "--force", action="store_true", help="replace what exists")
    points = parser.add_argument_group("for a file")
    points.add_argument(
        "-m", "--method", choices=cbic_analysis.METHODS, help="default: structures"
    )
    points.add_argument(
        "--shapes",
        "--shape",
        type=_value,
        metavar="SHAPE,...",
        help="point, line, plane or circle (default: plane in 3-D, point in 1-D, or else line)",
    )
    points.add_argument(
        "--set",
        type=_setting,
        action="append",
        metavar="NAME=VALUE",
        help="a parameter of the method, such as lam=50 or omega=1,4",
    )
    points.add_argument("--seed", type=int, help="default: 0")
    points.add_argument(
        "--columns",
        type=_words,
        metavar="NAME,...",
        help="names, or numbers from 1 (default: x, y and z, or else all with numbers)",
    )
    points.add_argument(
        "--intrinsics",
        type=_intrinsics,
        metavar="FX,FY,CX,CY",
        help="FILE is a depth frame, from a camera with these in pixels",
    )
    image_groups.add_arguments(parser.add_argument_group("for a folder"))


def _parameters(arguments: argparse.Namespace, method: str, dimensions: int) -> dict[str, Any]:
    known = cbic_analysis.METHODS[method].build().get_params()
    shapes = "shape" if "shape" in known else "shapes"
    parameters: dict[str, Any] = {}
    if arguments.shapes is not None:
        parameters[shapes] = arguments.shapes
    elif known.get(shapes):
        parameters[shapes] = {1: "point", 3: "plane"}.get(dimensions, "line")
    if arguments.groups:
        counts = (name for name in known if name.startswith("n_") and name != "n_init")
        parameters[next(counts, "n_clusters")] = arguments.groups
    if "random_state" in known:
        parameters["random_state"] = arguments.seed or 0
    return parameters | dict(arguments.set or ())


def _check_outputs(arguments: argparse.Namespace, method: str) -> None:
    from cbic_tools.points.writing import files_of

    with_shapes = "shapes" in cbic_analysis.METHODS[method].results
    outputs = files_of(arguments.output, with_shapes=with_shapes) if arguments.output else []
    for output in filter(None, [*outputs, arguments.plot]):
        if output.exists() and output.samefile(arguments.path):
            raise UsageError(f"{output} is the input; choose another name")
    for output in outputs:
        check_writable(output, overwrite=arguments.force)
    if arguments.plot:
        from cbic_tools import plots

        plots.check_picture(arguments.plot, overwrite=arguments.force)


def _summary(points: Points, labels: Array) -> str:
    count, outliers = len(np.unique(labels[labels >= 0])), int(np.sum(labels < 0))
    columns = f" ({', '.join(points.names)})" if points.names else ""
    return (
        f"{len(labels):,} points{columns}: {count:,} cluster{'s' * (count != 1)}, "
        f"{outliers:,} outlier{'s' * (outliers != 1)}"
    )


def _list_shapes(shapes: "Sequence[cbic_analysis.Shape]") -> None:
    def listed(vector: Array, digits: int) -> str:
        return f"({', '.join(f'{value:.{digits}g}' for value in vector[:6])})"

    for label, shape in enumerate(shapes[:_LISTED_SHAPES]):
        facts = [f"center {listed(shape.center, 6)}"]
        if shape.radius:
            facts.append(f"radius {shape.radius:.4g}")
        elif len(shape.axes) == 1:
            facts.append(f"direction {listed(shape.axes[0].round(4), 4)}")
        elif 0 < len(shape.axes) == len(shape.center) - 1:
            facts.append(f"normal {listed(shape.normal.round(4), 4)}")
        if len(shape.extent):
            facts.append(
                f"extent {' x '.join(f'{high - low:.4g}' for low, high in shape.extent)}"
            )
        facts.append(f"noise {shape.noise:.2g}")
        print(f"{label:3}  {shape.kind} of {shape.size:,}: {', '.join(facts)}")


def _cluster_file(arguments: argparse.Namespace) -> None:
    from cbic_tools.points.writing import write

    path, method = arguments.path, arguments.method or "structures"
    _check_outputs(arguments, method)
    points = (
        read_depth(path, arguments.intrinsics)
        if arguments.intrinsics
        else read_points(path, arguments.columns or ())
    )
    parameters = _parameters(arguments, method, points.values.shape[-1])
    with about(path), refusals():
        results = cbic_analysis.cluster(points.values, method, parameters)
    labels, fields = results["labels"], results.get("shapes")
    shapes = None if fields is None else [cbic_analysis.Shape(**shape) for shape in fields]
    summary = printable(f"{path.name}: {_summary(points, labels)}")
    if arguments.output:
        write(arguments.output, points, results, shapes, overwrite=arguments.force)
    if arguments.plot:
        from cbic_tools import plots
        from cbic_tools.points.drawing import figure_of

        figure = figure_of(summary, points, labels, shapes or [])
        plots.save(figure, arguments.plot, overwrite=arguments.force)
    print(summary)
    _list_shapes(shapes or [])


def run(arguments: argparse.Namespace) -> int:
    if not arguments.path.is_dir():
        _cluster_file(arguments)
        return 0
    for option in ("method", "shapes", "set", "seed", "columns", "intrinsics"):
        if getattr(arguments, option) is not None:
            raise UsageError(
                f"--{option} is for a file of points; {arguments.path} is a folder"
            )
    return image_groups.run(arguments)
