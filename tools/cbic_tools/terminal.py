"""Text for the user's terminal."""

import sys
from typing import Any


def printable(text: str) -> str:
    """A file's name may hold line breaks, escape sequences and bytes that are no text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def warn(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(printable(text), file=sys.stderr)


def progress_bar(total: int | None = None, unit: str = "B") -> Any:
    """Drawn only on a terminal."""
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, unit_scale=unit == "B", leave=False, disable=None)
