#include "stream.h"

#include "hash.h"

static const uint8_t MAGIC[4] = {0x89, 'C', 'B', 'I'};

enum { VERSION = 1, ROLE_BITS = 2 };

enum { FLAG_BIG_ENDIAN = 1, FLAG_REFERENCE = 2, FLAG_CONTINUED = 4, KNOWN_FLAGS = 7 };

static uint64_t extend_chain(uint64_t chain, uint64_t link)
{
    return cbic_hash(&link, sizeof link, chain);
}

static uint64_t tile_link(coded_tile tile)
{
    return tile.checksum | (uint64_t)tile.reference_checksum << 32;
}

static cbic_status append(stream_writer *stream, const void *bytes, size_t size)
{
    if (size > stream->capacity - stream->size)
        return CBIC_ERR_CAPACITY;
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
    return CBIC_OK;
}

cbic_status cbic_write_header(stream_writer *stream, const segment_header *header)
{
    const layout *layout = &header->layout;
    uint8_t bytes[MAX_HEADER_BYTES + WRITER_SLACK];
    bit_writer writer = {.next = bytes};

    put_bytes(&writer, MAGIC, sizeof MAGIC);
    put_bits(&writer, VERSION, 8);
    put_bits(&writer,
             (layout->format.big_endian ? FLAG_BIG_ENDIAN : 0) |
                 (header->has_reference ? FLAG_REFERENCE : 0) |
                 (header->is_continued ? FLAG_CONTINUED : 0),
             8);
    put_bits(&writer, layout->format.type, 8);
    put_bits(&writer, header->effort, 8);
    put_bits(&writer, header->library_id, 64);
    put_varint(&writer, header->first_row);
    put_bits(&writer, layout->format.ndim, 8);
    for (int axis = 0; axis < layout->format.ndim; axis++)
        put_varint(&writer, layout->shape[axis] << ROLE_BITS | layout->roles[axis]);
    for (int role = 0; role < ROLES; role++)
        put_varint(&writer, layout->tile_size[role]);

    stream->has_reference = header->has_reference;
    stream->header_hash = cbic_hash(bytes, writer.next - bytes, 0);
    stream->chain = extend_chain(stream->chain, stream->header_hash);
    put_bits(&writer, (uint32_t)stream->header_hash, 32);
    return append(stream, bytes, writer.next - bytes);
}

/* A record names and checks itself, so that a scan can find it after damage. */
cbic_status cbic_write_tile(stream_writer *stream, coded_tile tile)
{
    uint8_t record[MAX_RECORD_BYTES + WRITER_SLACK];
    bit_writer writer = {.next = record};
    put_varint(&writer, tile.number);
    put_varint(&writer, tile.size);
    put_bits(&writer, tile_link(tile), stream->has_reference ? 64 : 32);
    put_bits(&writer, (uint16_t)cbic_hash(record, writer.next - record, stream->header_hash),
             16);
    stream->chain = extend_chain(stream->chain, tile_link(tile));
    TRY(append(stream, record, writer.next - record));
    return append(stream, tile.bytes, tile.size);
}

cbic_status cbic_write_trailer(stream_writer *stream)
{
    return append(stream, &stream->chain, TRAILER_BYTES);
}

cbic_status cbic_read_header(const uint8_t *bytes, size_t size, segment_header *header,
                             tile_reader *tiles)
{
    layout *layout = &header->layout;
    bit_reader reader = {.bytes = bytes, .size = size};
    if (size && memcmp(bytes, MAGIC, MIN(size, sizeof MAGIC)))
        return CBIC_ERR_NOT_STREAM;
    if (!get_bytes(&reader, sizeof MAGIC + 1))
        return CBIC_ERR_TRUNCATED;
    if (bytes[sizeof MAGIC] != VERSION)
        return CBIC_ERR_STREAM_VERSION;

    unsigned flags = get_bits(&reader, 8);
    header->has_reference = flags & FLAG_REFERENCE;
    header->is_continued = flags & FLAG_CONTINUED;
    layout->format = (cbic_format){.big_endian = flags & FLAG_BIG_ENDIAN};
    layout->format.type = get_bits(&reader, 8);
    header->effort = get_bits(&reader, 8);
    header->library_id = get_bits(&reader, 64);
    header->first_row = get_varint(&reader);
    layout->format.ndim = get_bits(&reader, 8);
    if (layout->format.ndim > CBIC_MAX_DIMS)
        return CBIC_ERR_DAMAGED_STREAM;
    for (int axis = 0; axis < layout->format.ndim; axis++) {
        uint64_t field = get_varint(&reader);
        layout->format.shape[axis] = field >> ROLE_BITS;
        layout->roles[axis] = field & ((1 << ROLE_BITS) - 1);
    }
    for (int role = 0; role < ROLES; role++)
        layout->tile_size[role] = get_varint(&reader);

    const uint8_t *checksum = get_bytes(&reader, 4);
    if (!checksum)
        return CBIC_ERR_TRUNCATED;
    *tiles =
        (tile_reader){reader, cbic_hash(bytes, checksum - bytes, 0), header->has_reference};
    if (load_uint(4, checksum) != (uint32_t)tiles->header_hash)
        return CBIC_ERR_DAMAGED_STREAM;

    /* The header is as it was written, so what we cannot read is newer than us. */
    bool is_part = header->is_continued || header->first_row;
    bool is_known = !(flags & ~KNOWN_FLAGS) && (int)header->effort < EFFORT_COUNT &&
                    (!is_part || (layout->format.ndim && !header->has_reference)) &&
                    header->first_row <= MAX_ARRAY_BYTES &&
                    cbic_layout_complete(layout) == CBIC_OK;
    return is_known ? CBIC_OK : CBIC_ERR_STREAM_VERSION;
}

cbic_status cbic_read_tile(tile_reader *tiles, coded_tile *tile)
{
    bit_reader *reader = &tiles->bits;
    const uint8_t *record = reader->bytes + reader->position / 8;
    tile->number = get_varint(reader);
    tile->size = get_varint(reader);
    tile->checksum = get_bits(reader, 32);
    tile->reference_checksum = tiles->has_reference ? get_bits(reader, 32) : 0;
    const uint8_t *check = get_bytes(reader, 2);
    if (!check)
        return CBIC_ERR_TRUNCATED;
    if (load_uint(2, check) != (uint16_t)cbic_hash(record, check - record, tiles->header_hash))
        return CBIC_ERR_DAMAGED_STREAM;
    tile->bytes = get_bytes(reader, tile->size);
    return tile->bytes ? CBIC_OK : CBIC_ERR_TRUNCATED;
}

bool cbic_segments_agree(const segment_header *first, const segment_header *next)
{
    cbic_format a = first->layout.format, b = next->layout.format;
    return a.ndim && a.type == b.type && a.big_endian == b.big_endian && a.ndim == b.ndim &&
           !memcmp(a.shape + 1, b.shape + 1, (a.ndim - 1) * sizeof *a.shape) &&
           first->effort == next->effort && first->library_id == next->library_id &&
           first->has_reference == next->has_reference;
}

cbic_status cbic_next_segment(segment_cursor *cursor, tile_reader *tiles)
{
    segment_header header;
    cbic_status status = cbic_read_header(cursor->next, cursor->left, &header, tiles);
    TRY(status == CBIC_ERR_NOT_STREAM && cursor->segments ? CBIC_ERR_DAMAGED_STREAM : status);
    if (header.first_row != cursor->rows ||
        (cursor->segments && !cbic_segments_agree(&cursor->last, &header)))
        return CBIC_ERR_DAMAGED_STREAM;

    tile_reader walker = *tiles;
    uint64_t chain = extend_chain(cursor->chain, tiles->header_hash);
    for (uint64_t number = 0; number < header.layout.tile_count; number++) {
        coded_tile tile;
        TRY(cbic_read_tile(&walker, &tile));
        if (tile.number != number)
            return CBIC_ERR_DAMAGED_STREAM;
        chain = extend_chain(chain, tile_link(tile));
    }
    const uint8_t *trailer = get_bytes(&walker.bits, TRAILER_BYTES);
    if (!trailer)
        return CBIC_ERR_TRUNCATED;
    if (load_uint(TRAILER_BYTES, trailer) != (uint32_t)chain)
        return CBIC_ERR_DAMAGED_STREAM;

    cursor->next += walker.bits.position / 8;
    cursor->left -= walker.bits.position / 8;
    cursor->segments++;
    cursor->rows += header.layout.shape[0];
    cursor->chain = chain;
    cursor->last = header;
    return CBIC_OK;
}
