/* One plane of a tile: stored, copied, of one level, or modelled. */
#ifndef CBIC_PLANE_H
#define CBIC_PLANE_H

#include "workspace.h"

/* A plane's first byte. A model's may have PLANE_USES_REFERENCE added. */
enum {
    PLANE_STORED,
    PLANE_ONE_LEVEL,
    PLANE_COPIED,
    PLANE_FIRST_MODEL,
    PLANE_USES_REFERENCE = 128
};

static inline bool is_modelled(uint8_t first_byte)
{
    return first_byte >= PLANE_FIRST_MODEL;
}

static inline size_t plane_bytes(const workspace *space)
{
    return space->plane.count * space->plane.type.size;
}

/* Writes the workspace's keys at `start`, and returns the end. */
uint8_t *cbic_encode_plane(workspace *space, uint8_t *start);

/* Returns the plane's keys, or NULL if it is damaged. */
const void *cbic_decode_plane(workspace *space, bit_reader *reader);

#endif
