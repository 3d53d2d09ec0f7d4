#include "stream.h"

#include "hash.h"

static const uint8_t MAGIC[4] = {0x89, 'C', 'B', 'I'};

enum { VERSION = 1, FLAG_BIG_ENDIAN = 1, ROLE_BITS = 2 };

static uint64_t extend_chain(uint64_t chain, uint32_t checksum)
{
    return cbic_hash(&checksum, sizeof checksum, chain);
}

static cbic_status append(stream_writer *stream, const void *bytes, size_t size)
{
    if (size > stream->capacity - stream->size)
        return CBIC_ERR_CAPACITY;
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
    return CBIC_OK;
}

cbic_status cbic_write_header(stream_writer *stream, const job *job)
{
    const layout *layout = &job->layout;
    uint8_t header[MAX_HEADER_BYTES + WRITER_SLACK];
    bit_writer writer = {.next = header};

    put_bytes(&writer, MAGIC, sizeof MAGIC);
    put_bits(&writer, VERSION, 8);
    put_bits(&writer, layout->format.big_endian ? FLAG_BIG_ENDIAN : 0, 8);
    put_bits(&writer, layout->format.type, 8);
    put_bits(&writer, job->effort, 8);
    put_bits(&writer, cbic_library_id(job->library), 64);
    put_bits(&writer, layout->format.ndim, 8);
    for (int axis = 0; axis < layout->format.ndim; axis++)
        put_varint(&writer, layout->shape[axis] << ROLE_BITS | layout->roles[axis]);
    for (int role = 0; role < ROLES; role++)
        put_varint(&writer, layout->tile_size[role]);
    stream->chain = cbic_hash(header, writer.next - header, 0);
    put_bits(&writer, (uint32_t)stream->chain, 32);
    return append(stream, header, writer.next - header);
}

cbic_status cbic_write_tile(stream_writer *stream, coded_tile tile)
{
    uint8_t record[MAX_RECORD_BYTES + WRITER_SLACK];
    bit_writer writer = {.next = record};
    put_varint(&writer, tile.size);
    put_bits(&writer, tile.checksum, 32);
    stream->chain = extend_chain(stream->chain, tile.checksum);
    TRY(append(stream, record, writer.next - record));
    return append(stream, tile.bytes, tile.size);
}

cbic_status cbic_write_trailer(stream_writer *stream)
{
    return append(stream, &stream->chain, TRAILER_BYTES);
}

static cbic_status read_header(bit_reader *reader, job *job, uint64_t *library_id,
                               uint64_t *chain)
{
    layout *layout = &job->layout;
    if (!reader->size || memcmp(reader->bytes, MAGIC, MIN(reader->size, sizeof MAGIC)))
        return CBIC_ERR_NOT_STREAM;
    if (!get_bytes(reader, sizeof MAGIC + 1))
        return CBIC_ERR_TRUNCATED;
    if (reader->bytes[sizeof MAGIC] != VERSION)
        return CBIC_ERR_STREAM_VERSION;

    unsigned flags = get_bits(reader, 8);
    layout->format = (cbic_format){.big_endian = flags & FLAG_BIG_ENDIAN};
    layout->format.type = get_bits(reader, 8);
    job->effort = get_bits(reader, 8);
    *library_id = get_bits(reader, 64);
    layout->format.ndim = get_bits(reader, 8);
    if (layout->format.ndim > CBIC_MAX_DIMS)
        return CBIC_ERR_DAMAGED_STREAM;
    for (int axis = 0; axis < layout->format.ndim; axis++) {
        uint64_t field = get_varint(reader);
        layout->format.shape[axis] = field >> ROLE_BITS;
        layout->roles[axis] = field & ((1 << ROLE_BITS) - 1);
    }
    for (int role = 0; role < ROLES; role++)
        layout->tile_size[role] = get_varint(reader);

    const uint8_t *checksum = get_bytes(reader, 4);
    if (!checksum)
        return CBIC_ERR_TRUNCATED;
    *chain = cbic_hash(reader->bytes, checksum - reader->bytes, 0);
    if (load_uint(4, checksum) != (uint32_t)*chain)
        return CBIC_ERR_DAMAGED_STREAM;
    /* The header is as it was written, so what we cannot read is newer than us. */
    bool is_known = !(flags & ~FLAG_BIG_ENDIAN) && job->effort <= CBIC_EFFORT_FAST &&
                    cbic_layout_complete(layout) == CBIC_OK;
    return is_known ? CBIC_OK : CBIC_ERR_STREAM_VERSION;
}

coded_tile cbic_read_tile(bit_reader *tiles)
{
    coded_tile tile = {.size = get_varint(tiles)};
    tile.checksum = get_bits(tiles, 32);
    tile.bytes = get_bytes(tiles, tile.size);
    return tile;
}

cbic_status cbic_read_stream(const void *bytes, size_t size, job *job, uint64_t *library_id,
                             bit_reader *tiles)
{
    bit_reader reader = {.bytes = bytes, .size = size};
    uint64_t chain;
    TRY(read_header(&reader, job, library_id, &chain));
    *tiles = reader;

    for (uint64_t i = 0; i < job->layout.tile_count; i++) {
        coded_tile tile = cbic_read_tile(&reader);
        if (!tile.bytes)
            return CBIC_ERR_TRUNCATED;
        chain = extend_chain(chain, tile.checksum);
    }
    const uint8_t *trailer = get_bytes(&reader, TRAILER_BYTES);
    if (!trailer)
        return CBIC_ERR_TRUNCATED;
    bool is_sound =
        load_uint(TRAILER_BYTES, trailer) == (uint32_t)chain && reader.position == 8 * size;
    return is_sound ? CBIC_OK : CBIC_ERR_DAMAGED_STREAM;
}
