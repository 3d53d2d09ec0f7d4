/* One plane of a tile: stored, copied, of one level, or modelled. */
#ifndef CBIC_PLANE_H
#define CBIC_PLANE_H

#include "workspace.h"

static inline size_t plane_bytes(const workspace *space)
{
    return space->plane.count * space->plane.type.size;
}

/* Writes the workspace's keys at `start`, and returns the end. */
uint8_t *cbic_encode_plane(workspace *space, uint8_t *start);

/* Returns the plane's keys, or NULL if it is damaged. */
const void *cbic_decode_plane(workspace *space, bit_reader *reader);

#endif
