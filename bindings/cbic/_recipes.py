"""The contexts and mixer sizes that new libraries get.

Libraries carry all of this, so it can change without touching the decoder.
"""

from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import Any

from cbic._model import Model
from cbic._native import EFFORT_CODES, ffi, lib

Offset = tuple[int, int]
Tap = tuple[int, int, int]
Group = tuple[int, list[Tap]]

LAG = 3
EARLIER_PLANES = range(lib.CBIC_MAX_EARLIER_PLANES + 1)

LEVEL, LEVEL_1, LEVEL_2 = LEVELS = range(lib.CBIC_FIELD_LEVEL, lib.CBIC_FIELD_LEVEL_2 + 1)
ERROR, ERROR_1 = lib.CBIC_FIELD_ERROR, lib.CBIC_FIELD_ERROR_1
TREND, NOISE = lib.CBIC_FIELD_TREND, lib.CBIC_FIELD_NOISE

HERE, W, N, E, S = (0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)
NW, NE, WW, NN = (-1, -1), (1, -1), (-2, 0), (0, -2)

# Every neighbour that is coded before a pixel, nearest first. Rows lag, so some
# lie below it.
NEAREST = sorted(
    ((x, y) for y in range(-4, 5) for x in range(-8, 9) if x + LAG * y < 0),
    key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, -offset[1], offset[0]),
)


class Search(Enum):
    """Where a model looks for exact contexts, from fastest to slowest."""

    NONE = "none"
    IMAGE = "image"
    LIBRARY = "library"


@dataclass(frozen=True)
class _Effort:
    hidden: tuple[int, ...]
    hidden_with_search: tuple[int, ...]
    neighbours: int  # whose levels and errors are inputs
    components: int = 1
    learning_rate: float = 0
    local_fits: tuple[tuple[int, float], ...] = ()  # terms and decay
    seen_neighbours: tuple[Offset, ...] | None = None
    widest_context: tuple[Search, ...] = ()  # the searches that take it
    past_reach: Offset = (0, 0)


MIXER_EFFORTS = {
    "fast": _Effort((16, 8), (16, 16), neighbours=6),
    "high": _Effort(
        (32, 32),
        (32, 32),
        neighbours=10,
        components=3,
        learning_rate=0.0015,
        local_fits=((12, 0.9),),
        seen_neighbours=(),
        widest_context=(Search.LIBRARY,),
    ),
    "max": _Effort(
        (64, 48, 32),
        (64, 48, 32),
        neighbours=20,
        components=4,
        learning_rate=0.002,
        widest_context=(Search.IMAGE, Search.LIBRARY),
        past_reach=(10, 4),
        local_fits=((8, 0.75), (18, 0.92), (32, 0.985)),
        seen_neighbours=(W, N),
    ),
}


def taps(field: int, *offsets: Offset) -> list[Tap]:
    return [(field, x, y) for x, y in offsets]


def _across(earlier: int, *offsets: Offset) -> list[Tap]:
    """Each offset in this plane and the earlier ones."""
    return [(field, x, y) for x, y in offsets for field in LEVELS[: earlier + 1]]


def _earlier_here(earlier: int) -> list[Tap]:
    return _across(earlier, HERE)[1:]


def _prediction_groups(earlier: int, neighbours: int) -> list[Group]:
    # Sensors are read out by rows, so their noise is most alike along one.
    linear = NEAREST[:12] if earlier else NEAREST[:18] + [(-x, 0) for x in range(4, 9)]
    near, is_wide = NEAREST[:neighbours], neighbours > 6
    groups = [
        (lib.CBIC_GROUP_LINEAR, taps(LEVEL, *linear)),
        # The same neighbours in each plane let the fit form their differences.
        *(
            (lib.CBIC_GROUP_LINEAR, taps(f, HERE, *linear, E, S))
            for f in LEVELS[1 : earlier + 1]
        ),
        (lib.CBIC_GROUP_SPREAD, taps(ERROR, *NEAREST[:6])),
        (lib.CBIC_GROUP_LEVELS, taps(LEVEL, *near) + taps(TREND, W)),
        (lib.CBIC_GROUP_ERRORS, taps(ERROR, *near)),
        (lib.CBIC_GROUP_MAGNITUDE, taps(ERROR, W, N, NW, NE)),
        (lib.CBIC_GROUP_MAGNITUDE, taps(NOISE, W, NE)),
    ]
    if is_wide:
        groups += [(lib.CBIC_GROUP_MAGNITUDE, taps(ERROR, *NEAREST[6:18]))]
    if earlier:
        around = (HERE, W, N, E, S, NW, NE) if is_wide else (HERE, W, N)
        groups += [
            (lib.CBIC_GROUP_ERRORS, taps(ERROR_1, *around)),
            (lib.CBIC_GROUP_MAGNITUDE, taps(ERROR_1, HERE, E, S)),
            (lib.CBIC_GROUP_MAGNITUDE, taps(ERROR_1, W, N, NW, NE)),
        ]
    return groups


def _search_groups(earlier: int, search: Search, widest: bool) -> list[Group]:
    """A higher effort only adds contexts, so that all can share a library's index."""
    pairs = taps(LEVEL, W, NW, N, NW, N, NE, W, WW, N, NN)
    for field in LEVELS[1 : earlier + 1]:
        pairs += taps(field, HERE, W, HERE, N)

    orders = (2, 6, 12, 24) if search is Search.LIBRARY else (4, 16)
    if earlier:
        orders = (0, 2, 6, 14) if search is Search.LIBRARY else (2, 12)
    contexts = [taps(LEVEL, *NEAREST[start:end]) for start, end in pairwise((0, *orders))]
    contexts[0] += _earlier_here(earlier)
    contexts[-1] += taps(LEVEL_1, E, S) if earlier else []
    if widest:
        ends = (40, len(NEAREST)) if search is Search.LIBRARY else (len(NEAREST),)
        contexts += [taps(LEVEL, *NEAREST[a:b]) for a, b in pairwise((orders[-1], *ends))]
    return [
        (lib.CBIC_GROUP_EQUAL, pairs),
        (lib.CBIC_GROUP_CANDIDATES, taps(LEVEL, W, N) + _earlier_here(earlier)[:1]),
        *((lib.CBIC_GROUP_CONTEXT, context) for context in contexts),
    ]


def _seen_groups(earlier: int, neighbours: tuple[Offset, ...]) -> list[Group]:
    """Relative contexts learn a lattice's shape before each colour has been seen."""
    here = _earlier_here(earlier)
    contexts = [
        here,
        *(here + _across(earlier, offset) for offset in neighbours if earlier == 1),
    ]
    kinds = [lib.CBIC_GROUP_SEEN, lib.CBIC_GROUP_SEEN_RELATIVE][: 1 + bool(earlier)]
    return [(kind, context) for kind in kinds for context in contexts]


def model_header(groups: list[Group], **fields: object) -> Any:
    groups = sorted(groups, key=lambda group: group[0])
    fields |= {
        "group_count": len(groups),
        "groups": [(kind, len(its_taps)) for kind, its_taps in groups],
        "taps": [tap for _, its_taps in groups for tap in its_taps],
    }
    return ffi.new("cbic_model *", fields)


# For each of the thesis's contexts, the squared distances at which tiers end.
THESIS_CONTEXTS = {"3x5": (1, 2, 8), "4x7": (1, 2, 5, 18), "5x9": (1, 2, 5, 10, 17, 32)}

# Planes with a larger mean error are scaled down to meet the patches.
_MOST_PATCH_ERROR = 32


def thesis_model(context: str, earlier: int) -> Model:
    """A model with an empty tree. After another plane, it codes their difference."""
    reach = int(context[0]) - 1
    window = [(x, y) for y in range(-reach, 1) for x in range(-reach, reach + 1) if y or x < 0]
    tiers = [
        [(x, y) for x, y in window if inner < x * x + y * y <= outer]
        for inner, outer in pairwise((0, *THESIS_CONTEXTS[context]))
    ]
    # The linear fit only measures the plane's contrast, and the earlier plane's use.
    groups = [(lib.CBIC_GROUP_LINEAR, taps(LEVEL, W, N, NW))]
    groups += [(lib.CBIC_GROUP_LINEAR, taps(LEVEL_1, HERE, W, N, NW))] * earlier
    groups += [(lib.CBIC_GROUP_TIER, _across(earlier, *tier)) for tier in tiers]
    header = model_header(
        groups,
        effort=EFFORT_CODES["thesis"],
        earlier_planes=earlier,
        must_help=earlier,
        lag=reach + 1,
        components=1,
        spread_range=[0, _MOST_PATCH_ERROR],
        tree={"node_count": 1, "element_size": 1, "neighbours": 200, "beam": 1},
    )
    return Model.untrained(header)


def new_model(effort: str, earlier: int, search: Search, index_slots: int = 0) -> Model:
    """An untrained model for a plane that follows `earlier` others."""
    recipe, searches = MIXER_EFFORTS[effort], search is not Search.NONE
    neighbours = min(recipe.neighbours, 12) if searches else recipe.neighbours
    groups = _prediction_groups(earlier, neighbours)
    if searches:
        groups += _search_groups(earlier, search, search in recipe.widest_context)
    # Where search pays, pixels are copies rather than sums of their neighbours.
    local_fits = () if searches else recipe.local_fits
    for terms, _ in local_fits:
        groups += [(lib.CBIC_GROUP_LOCAL, _across(earlier, *NEAREST)[: terms + 2 * earlier])]
    # An index already knows which levels occur.
    if recipe.seen_neighbours is not None and search is not Search.LIBRARY:
        groups += _seen_groups(earlier, recipe.seen_neighbours)

    past_reach = (0, 0) if searches else recipe.past_reach
    if any(past_reach):
        context = taps(LEVEL, *NEAREST[:11]) + (
            taps(LEVEL_1, HERE, W, N, E, S) if earlier else []
        )
        groups += [(lib.CBIC_GROUP_PAST, context)]

    unlimited = [-1e9, 1e9]
    header = model_header(
        groups,
        effort=EFFORT_CODES[effort],
        earlier_planes=earlier,
        lag=LAG,
        past_reach=past_reach,
        hidden=recipe.hidden_with_search if searches else recipe.hidden,
        components=recipe.components,
        # Copies differ less from image to image than textures do.
        learning_rate=recipe.learning_rate / (4 if searches else 1),
        local_decay=[decay for _, decay in local_fits],
        index_slots=index_slots if search is Search.LIBRARY else 0,
        spread_range=unlimited,
        brightness_range=unlimited,
    )
    return Model.untrained(header)
