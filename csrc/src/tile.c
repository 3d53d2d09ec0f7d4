#include "tile.h"

#include "hash.h"
#include "plane.h"

static void gather_reference(workspace *space, const tile *tile, int plane)
{
    if (space->job->header.has_reference)
        cbic_gather_keys(&space->job->reference, tile, plane, space->reference.keys);
}

static uint32_t reference_checksum(workspace *space, const tile *tile)
{
    uint64_t checksum = tile->number;
    if (!space->job->header.has_reference)
        return 0;
    for (int plane = 0; plane < tile->size[PLANES]; plane++) {
        gather_reference(space, tile, plane);
        checksum = cbic_hash(space->reference.keys, plane_bytes(space), checksum);
    }
    return (uint32_t)checksum;
}

coded_tile cbic_encode_tile(workspace *space, const tile *tile)
{
    uint8_t *next = space->output;
    uint64_t checksum = tile->number;
    cbic_workspace_start_tile(space, tile);

    for (int plane = 0; plane < tile->size[PLANES] && !space->front.cancelled; plane++) {
        cbic_gather_keys(&space->job->view, tile, plane, space->plane.keys);
        gather_reference(space, tile, plane);
        checksum = cbic_hash(space->plane.keys, plane_bytes(space), checksum);
        next = cbic_encode_plane(space, next);
    }
    /* The bytes count too, so that even harmless damage is reported. */
    checksum = cbic_hash(space->output, next - space->output, checksum);
    return (coded_tile){.bytes = space->output,
                        .size = next - space->output,
                        .number = tile->number,
                        .checksum = (uint32_t)checksum,
                        .reference_checksum = reference_checksum(space, tile)};
}

cbic_status cbic_decode_tile(workspace *space, const tile *tile, coded_tile coded)
{
    bit_reader reader = {.bytes = coded.bytes, .size = coded.size};
    uint64_t checksum = tile->number;
    cbic_workspace_start_tile(space, tile);
    if (reference_checksum(space, tile) != coded.reference_checksum)
        return CBIC_ERR_WRONG_REFERENCE;

    for (int plane = 0; plane < tile->size[PLANES]; plane++) {
        gather_reference(space, tile, plane);
        const void *keys = cbic_decode_plane(space, &reader);
        if (!keys)
            return CBIC_ERR_DAMAGED_STREAM;
        checksum = cbic_hash(keys, plane_bytes(space), checksum);
        cbic_scatter_keys(&space->job->view, tile, plane, keys);
    }
    checksum = cbic_hash(coded.bytes, coded.size, checksum);
    bool is_sound =
        (uint32_t)checksum == coded.checksum && CEIL_DIV(reader.position, 8) == coded.size;
    return is_sound ? CBIC_OK : CBIC_ERR_DAMAGED_STREAM;
}

void cbic_erase_tile(workspace *space, const tile *tile)
{
    sample_type type = space->plane.type;
    for (size_t i = 0; i < space->plane.count; i++)
        store_uint(type.size, (uint8_t *)space->plane.keys + i * type.size, key_of_zero(type));
    for (int plane = 0; plane < tile->size[PLANES]; plane++)
        cbic_scatter_keys(&space->job->view, tile, plane, space->plane.keys);
}
