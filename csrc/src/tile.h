/* A tile: its planes, one after another, each stored or modelled. */
#ifndef CBIC_TILE_H
#define CBIC_TILE_H

#include "workspace.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint32_t checksum; /* of its keys */
} coded_tile;

/* The result lies in the workspace, and is at most one byte a plane larger
 * than the samples. */
coded_tile cbic_encode_tile(workspace *space, const tile *tile);

cbic_status cbic_decode_tile(workspace *space, const tile *tile, coded_tile coded);

#endif
