import argparse
import json
import math
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

import cbic
from cbic_tools.arguments import positive
from cbic_tools.coder import name_for_daemon, named_library
from cbic_tools.errors import UsageError
from cbic_tools.images import images_under
from cbic_tools.peers import all_peers
from cbic_tools.replay import Contender, replay
from cbic_tools.sweep import sweep

_COLUMNS = {
    "bits_per_sample": ("bits/sample", 4),
    "size_over_best_jpeg_xl": ("/ best XL", 3),
    "encode_megasamples_per_second": ("encode MS/s", 2),
    "decode_megasamples_per_second": ("decode MS/s", 2),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", type=Path, nargs="+", metavar="DIR", help="folders or files of test images"
    )
    parser.add_argument("-l", "--library", help="a path or a name (default: the built-in one)")
    parser.add_argument(
        "-e",
        "--effort",
        choices=cbic.EFFORTS,
        action="append",
        help="may be repeated (default: fast)",
    )
    parser.add_argument(
        "--daemon",
        metavar="ENDPOINT",
        help="send the images through a daemon; -l then names one of its libraries, or `auto`",
    )
    parser.add_argument(
        "--threads", type=positive, default=1, help="for cbic and JPEG XL (default: 1)"
    )
    parser.add_argument(
        "--repeats",
        type=positive,
        default=3,
        help="the fastest of this many calls counts (default: 3)",
    )
    parser.add_argument("--peers", nargs="*", choices=all_peers(1), help="default: all of them")
    parser.add_argument(
        "--plot", type=Path, metavar="PICTURE", help="draw the result as PNG, SVG or PDF"
    )
    parser.add_argument(
        "--sweep",
        type=Path,
        metavar="TRAINING_DIR",
        help="measure thesis with libraries of these frames, by context and size",
    )
    parser.add_argument(
        "--patches", type=positive, default=20_000_000, help="the largest library of a sweep"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace the picture")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


class _InProcess:
    def __init__(self, library: str | None, threads: int) -> None:
        self.own = named_library(library) if library else None
        self.threads = threads

    def describe(self) -> dict[str, Any]:
        library = self.own or cbic.Library.builtin()
        return {"name": library.name, "id": library.id, "bytes": library.size}

    def contender(self, name: str, effort: str, *, builtin: bool) -> Contender:
        library = None if builtin else self.own
        return Contender(
            name,
            lambda image: cbic.encode(
                image.pixels, library, effort, axes=image.axes, threads=self.threads
            ),
            lambda stream: cbic.decode(stream, library, threads=self.threads),
        )


class _ThroughDaemon:
    def __init__(self, library: str | None, endpoint: str, cleanup: ExitStack) -> None:
        from cbic_protocol import Client

        self.own = name_for_daemon(library)
        self.client = cleanup.enter_context(Client(endpoint))

    def describe(self) -> dict[str, Any]:
        libraries = self.client.libraries()
        if self.own == "auto":  # any of them may be chosen, so all have to be kept
            size = sum(each["size"] for each in libraries if each["name"] != "builtin")
            return {"name": "auto", "id": None, "bytes": size}
        for library in libraries:
            if library["name"] == (self.own or "builtin"):
                return {"name": library["name"], "id": library["id"], "bytes": library["size"]}
        raise UsageError(f"the daemon has no library named {self.own}")

    def contender(self, name: str, effort: str, *, builtin: bool) -> Contender:
        library = None if builtin else self.own
        return Contender(
            name,
            lambda image: self.client.encode(
                image.pixels, library=library, effort=effort, axes=image.axes
            ),
            self.client.decode,
        )


def _frames_to_repay(report: dict[str, Any], own: int, builtin: int) -> int | None:
    """How many such frames save the library's size, against the built-in library."""
    saved = report["codecs"][builtin]["bytes"] - report["codecs"][own]["bytes"]
    return (
        math.ceil(report["library"]["bytes"] * report["frames"] / saved) if saved > 0 else None
    )


def _print_table(report: dict[str, Any]) -> None:
    print(f"{report['frames']} frames, {report['samples']:,} samples; every round trip checked")
    print(f"{'':22}" + "".join(f"{title:>13}" for title, _ in _COLUMNS.values()))
    for row in report["codecs"]:
        cells = (
            f"{row[key]:13.{digits}f}" if key in row else " " * 13
            for key, (_, digits) in _COLUMNS.items()
        )
        print(f"{row['codec']:22}{row.get('failure') or ''.join(cells)}")
    library = report["library"]
    line = f"library {library['name']}: {library['bytes']:,} bytes"
    if "frames_to_repay" in library:
        frames = library["frames_to_repay"]
        line += f", repaid after {frames:,} frames" if frames else ", never repaid"
        line += " by what it saves over the built-in one"
    print(line)


def _compare(arguments: argparse.Namespace) -> dict[str, Any]:
    efforts = arguments.effort or ["fast"]
    peers = all_peers(arguments.threads)
    with ExitStack() as cleanup:
        codec = (
            _ThroughDaemon(arguments.library, arguments.daemon, cleanup)
            if arguments.daemon
            else _InProcess(arguments.library, arguments.threads)
        )
        library = codec.describe()
        contenders = [codec.contender(f"cbic {e}", e, builtin=False) for e in efforts]
        if arguments.library:
            contenders.append(
                codec.contender(f"cbic {efforts[0]}, built-in", efforts[0], builtin=True)
            )
        images = tqdm(images_under(arguments.paths), unit=" frames", leave=False, disable=None)
        chosen = peers if arguments.peers is None else arguments.peers
        report = replay(images, contenders, [peers[name] for name in chosen], arguments.repeats)

    report["library"] = library
    if arguments.library:
        library["frames_to_repay"] = _frames_to_repay(report, 0, len(efforts))
    return report


def _print_sweep(report: dict[str, Any]) -> None:
    print(f"{'context':8}{'patches':>12}{'bits/sample':>13}")
    for row in report["sweep"]:
        print(f"{row['context']:8}{row['patches']:12,}{row['bits_per_sample']:13.4f}")


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        from cbic_tools import plots

        plots.check_picture(arguments.plot, overwrite=arguments.force)
    if arguments.sweep:
        training = partial(images_under, [arguments.sweep])
        report = {"sweep": sweep(training, images_under(arguments.paths), arguments.patches)}
    else:
        report = _compare(arguments)

    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        (_print_sweep if arguments.sweep else _print_table)(report)
    if arguments.plot:
        title = ", ".join(map(str, arguments.paths)).encode(errors="replace").decode()
        figure = (
            plots.sweep_figure(title, report["sweep"])
            if arguments.sweep
            else plots.speed_figure(
                title, report["codecs"], "bits_per_sample", "bits per sample"
            )
        )
        plots.save(figure, arguments.plot, overwrite=arguments.force)
