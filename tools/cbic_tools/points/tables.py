"""Reads points from a table of text, as spreadsheets and scripts save it."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from cbic_tools.errors import UsageError
from cbic_tools.raster import Array
from cbic_tools.terminal import printable

Row = tuple[int, list[str]]
"""A line's number, and its cells."""

_SURVEYED_LINES = 200
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_ROW_NUMBER_NAMES = {"", "id", "index", "unnamed: 0"}


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _delimiter(lines: Sequence[str]) -> str:
    """Commas come last, because beside any other delimiter they are decimal."""
    numeric = [line for line in lines if re.search(r"\d", line)]
    for mark in "\t;":
        if 2 * sum(mark in line for line in numeric) > len(numeric):
            return mark
    spaced = sum(
        bool(re.search(r"\d +[-+.\d]", line)) and None not in map(_number, line.split())
        for line in numeric
    )
    return " " if 2 * spaced > len(numeric) else ","


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _numeric_columns(cells: Sequence[str]) -> tuple[int, ...]:
    return tuple(place for place, cell in enumerate(cells) if _number(cell) is not None)


def _is_numbered_header(rows: Sequence[Row]) -> bool:
    """Such as 0,1,2, which pandas writes for columns without names."""
    first, *rest = ([cell for cell in cells if cell] for _, cells in rows)
    counts_up = first == [str(place) for place in range(len(first))]
    return (
        counts_up and bool(rest) and not any(all(map(str.isdecimal, cells)) for cells in rest)
    )


def _survey(rows: Sequence[Row]) -> tuple[int, list[str], tuple[int, ...], int]:
    """Where the data starts, its columns' names, which hold numbers, and how many there are."""
    kinds = [() if cells[0].startswith("#") else _numeric_columns(cells) for _, cells in rows]
    if not any(kinds):
        raise UsageError("holds no rows of numbers")
    # Of two kinds of row that are as common, the later is the data.
    numeric = Counter(filter(None, reversed(kinds))).most_common(1)[0][0]
    width = max(
        len(cells) for (_, cells), kind in zip(rows, kinds, strict=True) if kind == numeric
    )
    # A row that may be damaged data counts as data, so that it is reported and not skipped.
    first = next(
        place
        for place, ((_, cells), kind) in enumerate(zip(rows, kinds, strict=True))
        if kind == numeric
        or numeric[0] in kind
        or (len(cells) == width and set(kind) & set(numeric))
    )
    first += _is_numbered_header(rows[first:])
    header = [cell.strip("# \t").lower() for cell in rows[first - 1][1]] if first else []
    names = header[1:] if header[:1] == [""] and len(header) > width else header
    return first, names if len(names) >= width else [], numeric, max(width, len(names))


def _coordinates(
    names: list[str], numeric: tuple[int, ...], wanted: Sequence[str]
) -> list[int]:
    if wanted:
        return [column_number(name, names) for name in wanted]
    # A unit may follow, as in "x (mm)" or "x_mm", unless "x_error" stands beside a plain "x".
    for ending in (r" *[(\[]", r"[ (\[_]"):
        stems = [re.split(ending, name)[0] for name in names]
        if all(stems.count(axis) == 1 for axis in "xy") and stems.count("z") <= 1:
            return [stems.index(axis) for axis in "xyz" if axis in stems]
    numbered = bool(names) and names[0] in _ROW_NUMBER_NAMES and len(numeric) > 1
    return [place for place in numeric if place or not numbered]


def column_number(name: str, names: Sequence[str]) -> int:
    """From 0, of a column given by its name or by its number from 1."""
    if name.lower() in names:
        return names.index(name.lower())
    if not name.isdecimal() or not int(name):
        known = f"; the columns are {', '.join(names)}" if names else ""
        raise UsageError(printable(f"no column is named {name!r}{known}"))
    return int(name) - 1


def _stray_mark(rows: Sequence[Row], columns: Sequence[int]) -> str:
    """The one of the comma and the point that is not these rows' decimal mark."""
    cells = [cell.strip() for _, row in rows for k, cell in enumerate(row) if k in columns]
    with_comma = [cell for cell in cells if "," in cell]
    if with_comma and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)) and with_comma != cells:
        raise UsageError(
            f"the comma in {with_comma[0]} may mark thousands or decimals; "
            "save it without thousands separators, or with decimal points"
        )
    return "." if with_comma else ","


def _values(rows: Iterable[Row], columns: Sequence[int], width: int, stray: str) -> Array:
    values, needed = array("d"), max(columns) + 1
    for line, cells in rows:
        if cells[0].startswith("#"):
            continue
        if not needed <= len(cells) <= width:
            raise UsageError(f"line {line} has {len(cells)} values, where others have {width}")
        for place in columns:
            value = _number(cells[place])
            if value is None or value - value:
                text = f"line {line}, column {place + 1}: {cells[place][:40]!r}"
                raise UsageError(printable(f"{text} is not a finite number"))
            if stray in cells[place]:
                raise UsageError(
                    f"line {line}: its numbers have both commas and points, or a decimal "
                    "comma only far down; save it with decimal points"
                )
            values.append(value)
    return np.reshape(values, (-1, len(columns)))


def read_table(path: Path, wanted: Sequence[str] = ()) -> tuple[Array, list[str]]:
    """The points, and their coordinates' names or column numbers."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = list(islice(file, _SURVEYED_LINES))
        if any("\0" in line for line in lines):
            raise UsageError("is not UTF-8 text; save it as CSV in UTF-8")
        rows = _rows(chain(lines, file), _delimiter(lines))
        try:
            surveyed = list(islice(rows, _SURVEYED_LINES))
            first, names, numeric, width = _survey(surveyed)
            columns = _coordinates(names, numeric, wanted)
            if max(columns) >= width:
                raise UsageError(f"has {width} columns, and so no column {max(columns) + 1}")
            stray = _stray_mark(surveyed[first:], columns)
            points = _values(chain(surveyed[first:], rows), columns, width, stray)
        except csv.Error as error:
            raise UsageError(f"is not a table: {error}") from None
    return points, [names[k] if names else f"column {k + 1}" for k in columns]
