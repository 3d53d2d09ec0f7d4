"""Types of values on the command line."""

import argparse
import re

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_BINARY_UNITS = {"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}


def byte_size(text: str) -> int:
    """Such as 500000, 200KB or 1.5GiB."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]i?|)b?", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 200KB or 1.5GB")
    return int(float(match[1]) * (_UNITS | _BINARY_UNITS)[match[2]])


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text)


def add_jobs_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j",
        "--jobs",
        "--workers",
        type=positive,
        metavar="N",
        help="files to work on at once (default: every core)",
    )
