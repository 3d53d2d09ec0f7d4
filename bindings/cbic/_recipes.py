"""The contexts and mixer sizes that new libraries get.

Libraries carry all of this, so it can change without touching the decoder.
"""

from enum import Enum
from typing import Any

from cbic._model import Model
from cbic._native import ffi, lib

Offset = tuple[int, int]
Tap = tuple[int, int, int]
Group = tuple[int, list[Tap]]

LAG = 2
EARLIER_PLANES = range(lib.CBIC_MAX_EARLIER_PLANES + 1)

LEVEL, LEVEL_1, LEVEL_2 = (lib.CBIC_FIELD_LEVEL, lib.CBIC_FIELD_LEVEL_1, lib.CBIC_FIELD_LEVEL_2)
ERROR, ERROR_1 = lib.CBIC_FIELD_ERROR, lib.CBIC_FIELD_ERROR_1
TREND, NOISE = lib.CBIC_FIELD_TREND, lib.CBIC_FIELD_NOISE

HERE, W, N, E, S = (0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)
NW, NE, WW, NN = (-1, -1), (1, -1), (-2, 0), (0, -2)

# Every neighbour that is coded before a pixel, nearest first.
NEAREST = sorted(
    ((x, y) for y in range(-4, 1) for x in range(-8, 9) if x + LAG * y < 0),
    key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, -offset[1], offset[0]),
)


class Search(Enum):
    """Where a model looks for exact contexts, from fastest to slowest."""

    NONE = "none"
    IMAGE = "image"
    LIBRARY = "library"


def _taps(field: int, *offsets: Offset) -> list[Tap]:
    return [(field, x, y) for x, y in offsets]


def _prediction_groups(earlier: int) -> list[Group]:
    # Sensors are read out by rows, so their noise is most alike along one.
    linear = NEAREST[:12] if earlier else NEAREST[:18] + [(-x, 0) for x in range(4, 9)]
    groups = [
        (lib.CBIC_GROUP_LINEAR, _taps(LEVEL, *linear)),
        (lib.CBIC_GROUP_SPREAD, _taps(ERROR, *NEAREST[:6])),
        (lib.CBIC_GROUP_LEVELS, _taps(LEVEL, *NEAREST[:6]) + _taps(TREND, W)),
        (lib.CBIC_GROUP_ERRORS, _taps(ERROR, *NEAREST[:6])),
        (lib.CBIC_GROUP_MAGNITUDE, _taps(ERROR, W, N, NW, NE)),
        (lib.CBIC_GROUP_MAGNITUDE, _taps(NOISE, W, NE)),
    ]
    # The same neighbours in each plane let the fit form their differences.
    if earlier >= 1:
        groups += [
            (lib.CBIC_GROUP_LINEAR, _taps(LEVEL_1, HERE, *linear, E, S)),
            (lib.CBIC_GROUP_ERRORS, _taps(ERROR_1, HERE, W, N)),
            (lib.CBIC_GROUP_MAGNITUDE, _taps(ERROR_1, HERE, E, S)),
            (lib.CBIC_GROUP_MAGNITUDE, _taps(ERROR_1, W, N, NW, NE)),
        ]
    if earlier >= 2:
        groups += [(lib.CBIC_GROUP_LINEAR, _taps(LEVEL_2, HERE, *linear, E, S))]
    return groups


def _search_groups(earlier: int, search: Search) -> list[Group]:
    pairs = _taps(LEVEL, W, NW, N, NW, N, NE, W, WW, N, NN)
    first: list[Tap] = []
    last: list[Tap] = []
    for field in [LEVEL_1, LEVEL_2][:earlier]:
        pairs += _taps(field, HERE, W, HERE, N)
        first += _taps(field, HERE)
    if earlier:
        last += _taps(LEVEL_1, E, S)

    orders = (2, 6, 12, 24) if search is Search.LIBRARY else (4, 16)
    if earlier:
        orders = (0, 2, 6, 14) if search is Search.LIBRARY else (2, 12)
    contexts = [
        _taps(LEVEL, *NEAREST[start:end])
        for start, end in zip((0, *orders), orders, strict=False)
    ]
    contexts[0] += first
    contexts[-1] += last
    return [
        (lib.CBIC_GROUP_EQUAL, pairs),
        (lib.CBIC_GROUP_CANDIDATES, _taps(LEVEL, W, N) + first[:1]),
        *((lib.CBIC_GROUP_CONTEXT, taps) for taps in contexts),
    ]


def _header(groups: list[Group], **fields: object) -> Any:
    groups = sorted(groups, key=lambda group: group[0])
    fields |= {
        "group_count": len(groups),
        "groups": [(kind, len(taps)) for kind, taps in groups],
        "taps": [tap for _, taps in groups for tap in taps],
    }
    return ffi.new("cbic_model *", fields)


def fast_model(earlier: int, search: Search, index_slots: int = 0) -> Model:
    """An untrained model for a plane that follows `earlier` others."""
    groups = _prediction_groups(earlier)
    if search is not Search.NONE:
        groups += _search_groups(earlier, search)
    unlimited = [-1e9, 1e9]
    header = _header(
        groups,
        effort=lib.CBIC_EFFORT_FAST,
        earlier_planes=earlier,
        lag=LAG,
        hidden=[16, 8 if search is Search.NONE else 16],
        index_slots=index_slots if search is Search.LIBRARY else 0,
        spread_range=unlimited,
        brightness_range=unlimited,
    )
    return Model.untrained(header)
