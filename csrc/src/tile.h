/* A tile: its planes, one after another, and their checksum. */
#ifndef CBIC_TILE_H
#define CBIC_TILE_H

#include "workspace.h"

/* The result lies in the workspace, and is at most one byte a plane larger
 * than the samples. */
coded_tile cbic_encode_tile(workspace *space, const tile *tile);

cbic_status cbic_decode_tile(workspace *space, const tile *tile, coded_tile coded);

/* Zeroes what a failed decoding wrote. */
void cbic_erase_tile(workspace *space, const tile *tile);

#endif
