/* A stream's framing. A stream is one segment, or several that follow one
 * another along the first axis. Each has a header, a record for each tile, and
 * a last checksum that ties them to all that came before. */
#ifndef CBIC_STREAM_H
#define CBIC_STREAM_H

#include "bits.h"
#include "layout.h"

enum {
    MAX_HEADER_BYTES = 24 + (CBIC_MAX_DIMS + ROLES + 1) * MAX_VARINT_BYTES,
    MAX_RECORD_BYTES = 2 * MAX_VARINT_BYTES + 10, /* beside the tile's own */
    TRAILER_BYTES = 4,
};

typedef struct {
    layout layout;
    cbic_effort effort;
    uint64_t library_id;
    uint64_t first_row;
    bool has_reference, is_continued;
} segment_header;

typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint64_t number;
    uint32_t checksum, reference_checksum;
} coded_tile;

typedef struct {
    uint8_t *bytes;
    size_t capacity, size;
    uint64_t chain; /* 0 at the start of a stream */
    uint64_t header_hash;
    bool has_reference;
} stream_writer;

cbic_status cbic_write_header(stream_writer *stream, const segment_header *header);
cbic_status cbic_write_tile(stream_writer *stream, coded_tile tile);
cbic_status cbic_write_trailer(stream_writer *stream);

typedef struct {
    bit_reader bits;
    uint64_t header_hash;
    bool has_reference;
} tile_reader;

/* Reads the header at the start of `bytes`, and leaves `tiles` after it. */
cbic_status cbic_read_header(const uint8_t *bytes, size_t size, segment_header *header,
                             tile_reader *tiles);

cbic_status cbic_read_tile(tile_reader *tiles, coded_tile *tile);

/* Whether `next` can be a later segment of the same stream as `first`. */
bool cbic_segments_agree(const segment_header *first, const segment_header *next);

/* A place between segments. All zeros, with the bytes, is the start. */
typedef struct {
    const uint8_t *next;
    size_t left;
    uint64_t segments, rows, chain;
    segment_header last;
} segment_cursor;

static inline bool stream_has_ended(const segment_cursor *cursor)
{
    return cursor->segments && !cursor->last.is_continued;
}

/* Checks all of the next segment's framing. On success only, it moves past it,
 * keeps its header as `last`, and leaves `tiles` at its first record. */
cbic_status cbic_next_segment(segment_cursor *cursor, tile_reader *tiles);

#endif
