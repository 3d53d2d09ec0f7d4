/* A stream's framing: the header, a record for each tile, and a last checksum
 * that ties them together. */
#ifndef CBIC_STREAM_H
#define CBIC_STREAM_H

#include "tile.h"

enum {
    MAX_HEADER_BYTES = 24 + (CBIC_MAX_DIMS + ROLES) * MAX_VARINT_BYTES,
    MAX_RECORD_BYTES = MAX_VARINT_BYTES + 4, /* beside the tile's own */
    TRAILER_BYTES = 4,
};

typedef struct {
    uint8_t *bytes;
    size_t capacity, size;
    uint64_t chain;
} stream_writer;

cbic_status cbic_write_header(stream_writer *stream, const job *job);
cbic_status cbic_write_tile(stream_writer *stream, coded_tile tile);
cbic_status cbic_write_trailer(stream_writer *stream);

/* Fills in the job's layout and effort, checks all the framing, and leaves
 * `tiles` at the first record. */
cbic_status cbic_read_stream(const void *bytes, size_t size, job *job, uint64_t *library_id,
                             bit_reader *tiles);

/* The bytes are NULL if the record is cut short. */
coded_tile cbic_read_tile(bit_reader *tiles);

#endif
