/* Recovers what is sound in a damaged stream, by scanning for headers and
 * records that pass their own checks. */
#include "codec.h"

typedef struct {
    const uint8_t *bytes;
    size_t size, position;
    segment_header header; /* of the segment that the scan is in */
    tile_reader tiles;
    bool has_header;
} scan;

static uint64_t end_row(const segment_header *header)
{
    return header->first_row + header->layout.shape[0];
}

static bool header_is_here(const scan *scan, segment_header *header, tile_reader *tiles)
{
    if (cbic_read_header(scan->bytes + scan->position, scan->size - scan->position, header,
                         tiles) != CBIC_OK)
        return false;
    return !scan->has_header ||
           (scan->header.is_continued && cbic_segments_agree(&scan->header, header) &&
            header->first_row >= end_row(&scan->header));
}

static bool next_header(scan *scan)
{
    segment_header header;
    tile_reader tiles;
    for (; scan->position < scan->size; scan->position++)
        if (header_is_here(scan, &header, &tiles)) {
            scan->position += tiles.bits.position / 8;
            scan->header = header;
            scan->tiles = tiles;
            return scan->has_header = true;
        }
    return false;
}

/* Finds the segment's next record with a number of at least `least`. */
static bool next_record(scan *scan, uint64_t least, coded_tile *tile)
{
    segment_header header;
    tile_reader tiles;
    for (; scan->position < scan->size && !header_is_here(scan, &header, &tiles);
         scan->position++) {
        scan->tiles.bits = (bit_reader){scan->bytes, scan->size, 8 * scan->position};
        if (cbic_read_tile(&scan->tiles, tile) == CBIC_OK && tile->number >= least &&
            tile->number < scan->header.layout.tile_count)
            return true;
    }
    return false;
}

cbic_status cbic_inspect_damaged(const void *stream, size_t size, cbic_info *info,
                                 uint64_t *most_lost)
{
    scan scan = {.bytes = stream, .size = size};
    uint64_t tiles = 0, segments = 0;
    for (; next_header(&scan); segments++)
        tiles += scan.header.layout.tile_count;
    if (!segments)
        return cbic_inspect(stream, size, info);
    *most_lost = tiles + segments;
    return cbic_describe(&scan.header, end_row(&scan.header), tiles, info);
}

typedef struct {
    cbic_range *next;
    uint64_t count;
} loss_list;

static cbic_range *add_loss(loss_list *losses, const cbic_format *format)
{
    cbic_range *box = losses->next;
    for (int axis = 0; axis < format->ndim; axis++)
        *losses->next++ = (cbic_range){0, format->shape[axis], 1};
    losses->count++;
    return box;
}

static void lose_tile(loss_list *losses, const segment_header *header, uint64_t number)
{
    const layout *layout = &header->layout;
    cbic_range *box = add_loss(losses, &layout->format);
    tile tile = cbic_layout_tile(layout, number);
    uint64_t inner[ROLES] = {layout->sample.parts, 1, 1};
    for (int axis = layout->format.ndim - 1; axis >= 0; axis--) {
        role role = layout->roles[axis];
        uint64_t extent = layout->shape[axis], first = tile.first[role] / inner[role];
        uint64_t last = (tile.first[role] + tile.size[role] - 1) / inner[role];
        if (first / extent == last / extent)
            box[axis] = (cbic_range){first % extent, last - first + 1, 1};
        box[axis].start += axis ? 0 : header->first_row;
        inner[role] *= extent;
    }
}

static cbic_status salvage_tiles(scan *scan, workspace *space, loss_list *losses)
{
    const segment_header *header = &scan->header;
    uint64_t expected = 0;
    for (coded_tile coded; next_record(scan, expected, &coded);) {
        tile tile = cbic_layout_tile(&header->layout, coded.number);
        cbic_status status = cbic_decode_tile(space, &tile, coded);
        if (is_cancelled(&space->front))
            return CBIC_ERR_CANCELLED;
        if (status == CBIC_ERR_DAMAGED_STREAM) {
            cbic_erase_tile(space, &tile);
            scan->position++;
            continue;
        }
        TRY(status);
        for (; expected < coded.number; expected++)
            lose_tile(losses, header, expected);
        expected++;
        scan->position = coded.bytes + coded.size - scan->bytes;
    }
    for (; expected < header->layout.tile_count; expected++)
        lose_tile(losses, header, expected);
    return CBIC_OK;
}

static cbic_status salvage_segment(scan *scan, const cbic_library *library,
                                   const cbic_options *options, uint8_t *samples,
                                   loss_list *losses)
{
    cbic_library builtin;
    job job = {.header = scan->header};
    TRY(cbic_prepare_decoding(&job, library, &builtin, options));
    TRY(cbic_library_verify(job.library));
    TRY(cbic_view_init(&job.view, &job.header.layout, samples, NULL, NULL));
    if (!job.view.bytes)
        return CBIC_OK;
    job.view.base += job.header.first_row * job.view.strides[0];

    workspace space;
    TRY(cbic_workspace_open(&space, &job));
    fenv_t callers = use_default_arithmetic();
    cbic_status status = salvage_tiles(scan, &space, losses);
    fesetenv(&callers);
    cbic_workspace_close(&space);
    return status;
}

cbic_status cbic_salvage(const cbic_library *library, const void *stream, size_t size,
                         const cbic_options *options, void *samples, size_t capacity,
                         cbic_range *lost, uint64_t *lost_count)
{
    cbic_info info;
    uint64_t most_lost, rows = 0;
    TRY(cbic_inspect_damaged(stream, size, &info, &most_lost));
    if (capacity < info.decoded_size)
        return CBIC_ERR_CAPACITY;

    /* Headers are found as they were above, so that the bounds hold. */
    scan headers = {.bytes = stream, .size = size};
    loss_list losses = {.next = lost};
    while (next_header(&headers)) {
        scan tiles = headers;
        if (headers.header.first_row > rows)
            *add_loss(&losses, &info.format) =
                (cbic_range){rows, headers.header.first_row - rows, 1};
        rows = end_row(&headers.header);
        TRY(salvage_segment(&tiles, library, options, samples, &losses));
    }
    *lost_count = losses.count;
    return CBIC_OK;
}
