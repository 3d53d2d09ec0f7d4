"""A tile's payload: its planes, of each kind."""

import numpy as np

from .bits import require
from .canvas import Canvas
from .diagonals import PlaneDecoder
from .fields import fields_of_reference
from .level_map import LevelMap

STORED, ONE_LEVEL, UNCHANGED, MODELLED, MODELLED_ON_REFERENCE = 0, 1, 2, 3, 131


def coding_order(count):
    return [1, 0, *range(2, count)] if count in (3, 4) else range(count)


def decode_tile(reader, library, sample_type, keys, reference_keys):
    """Fills in `keys`, which is planes by rows by columns."""
    earlier = []
    for number in coding_order(len(keys)):
        plane = keys[number]
        kind = reader.integer(1)
        reference = None
        if kind == UNCHANGED or kind >= MODELLED_ON_REFERENCE:
            require(reference_keys is not None, "a plane uses a reference that is not there")
            reference = reference_keys[number]

        if kind == STORED:
            plane.flat = reader.integers(plane.size, sample_type.key_size)
            earlier = []
        elif kind == UNCHANGED:
            plane[:] = reference
        elif kind == ONE_LEVEL:
            level_map = LevelMap(reader, sample_type)
            plane.flat = level_map.keys_of(np.zeros(plane.shape, int), None)
        else:
            model = library.model(
                kind - (MODELLED if reference is None else MODELLED_ON_REFERENCE)
            )
            fields = decode_modelled(reader, model, sample_type, plane, earlier, reference)
            earlier = [fields, *earlier[:1]]
    require(reader.at_end(), "something follows a tile's last plane")


def decode_modelled(reader, model, sample_type, plane, earlier, reference):
    """Fills in `plane`, and returns its fields for the planes after it."""
    level_map = LevelMap(reader, sample_type)
    canvas = Canvas(plane.shape, model.lag)
    if reference is not None:
        earlier = [fields_of_reference(canvas, level_map.levels_of(reference)), *earlier]
    require(len(earlier) >= model.earlier_planes, "the model lacks its earlier planes")
    fields = PlaneDecoder(reader, model, level_map, canvas, earlier).decode()
    plane.flat = level_map.keys_of(canvas.to_plane(fields.levels()), reference)
    return fields
