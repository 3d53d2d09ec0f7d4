/* Row-by-row coding: each block of rows is one segment. */
#include <stdlib.h>

#include "codec.h"

/* A block holds enough rows for good tiles, within a bound on its size. */
enum { USUAL_ROWS = 256, LEAST_BLOCK_SAMPLES = 1 << 18, MOST_BLOCK_BYTES = 16 << 20 };

struct cbic_row_encoder {
    const cbic_library *library;
    cbic_options options;
    cbic_format block; /* shape[0] counts the rows gathered */
    size_t block_rows, row_bytes;
    uint64_t rows_coded, chain;
    bool has_ended;
    uint8_t *rows, *output;
    size_t output_capacity;
};

static size_t usual_block_rows(const layout *row)
{
    size_t samples = MAX(row->bytes / row->sample.size, 1);
    size_t rows = MAX(USUAL_ROWS, LEAST_BLOCK_SAMPLES / samples);
    return MAX(MIN(rows, MOST_BLOCK_BYTES / MAX(row->bytes, 1)), 1);
}

cbic_status cbic_row_encoder_open(const cbic_library *library, const cbic_format *format,
                                  const cbic_options *options, cbic_row_encoder **out)
{
    cbic_row_encoder encoder = {.library = library,
                                .options = options ? *options : (cbic_options){0},
                                .block = *format};
    layout layout;
    *out = NULL;
    if (format->ndim < 1 || encoder.options.reference)
        return CBIC_ERR_ARGUMENT;
    encoder.block.shape[0] = 1;
    TRY(cbic_layout_choose(&layout, &encoder.block, encoder.options.axes));
    encoder.row_bytes = layout.bytes;
    encoder.block.shape[0] = encoder.block_rows =
        format->shape[0] ? format->shape[0] : usual_block_rows(&layout);
    TRY(cbic_layout_choose(&layout, &encoder.block, encoder.options.axes));
    encoder.block.shape[0] = 0;

    *out = malloc(sizeof encoder + layout.bytes);
    if (!*out)
        return CBIC_ERR_MEMORY;
    encoder.rows = (uint8_t *)(*out + 1);
    **out = encoder;
    return CBIC_OK;
}

static cbic_status reserve(uint8_t **buffer, size_t *capacity, size_t needed)
{
    if (needed <= *capacity)
        return CBIC_OK;
    needed = MAX(needed, 2 * *capacity);
    uint8_t *larger = realloc(*buffer, needed);
    if (!larger)
        return CBIC_ERR_MEMORY;
    *buffer = larger;
    *capacity = needed;
    return CBIC_OK;
}

cbic_status cbic_row_encoder_flush(cbic_row_encoder *encoder, int last, const void **bytes,
                                   size_t *size)
{
    *bytes = encoder->rows;
    *size = 0;
    if (encoder->has_ended)
        return CBIC_ERR_ARGUMENT;
    if (!last && !encoder->block.shape[0])
        return CBIC_OK;

    size_t bound;
    TRY(cbic_encode_bound(&encoder->block, &encoder->options, &bound));
    TRY(reserve(&encoder->output, &encoder->output_capacity, bound));
    stream_writer writer = {
        .bytes = encoder->output, .capacity = bound, .chain = encoder->chain};
    segment_source source = {&encoder->block, encoder->rows, NULL, encoder->rows_coded, !last};
    TRY(cbic_encode_segment(encoder->library, source, &encoder->options, &writer));

    encoder->chain = writer.chain;
    encoder->rows_coded += encoder->block.shape[0];
    encoder->block.shape[0] = 0;
    encoder->has_ended = last;
    *bytes = writer.bytes;
    *size = writer.size;
    return CBIC_OK;
}

cbic_status cbic_row_encoder_push(cbic_row_encoder *encoder, const void *rows, size_t count,
                                  size_t *taken, const void **bytes, size_t *size)
{
    uint64_t *gathered = &encoder->block.shape[0];
    *bytes = encoder->rows;
    *taken = *size = 0;
    if (encoder->has_ended)
        return CBIC_ERR_ARGUMENT;
    /* Past the limit, the stream could not be decoded as a whole. */
    if (count > MAX_ARRAY_BYTES / MAX(encoder->row_bytes, 1) - encoder->rows_coded - *gathered)
        return CBIC_ERR_TOO_LARGE;
    /* Rows of no bytes fill no block, however many there are. */
    if (!encoder->row_bytes) {
        *gathered += *taken = count;
        return CBIC_OK;
    }
    *taken = MIN(count, encoder->block_rows - *gathered);
    if (*taken)
        memcpy(encoder->rows + *gathered * encoder->row_bytes, rows,
               *taken * encoder->row_bytes);
    *gathered += *taken;
    return *gathered < encoder->block_rows
               ? CBIC_OK
               : cbic_row_encoder_flush(encoder, false, bytes, size);
}

size_t cbic_row_encoder_gathered(const cbic_row_encoder *encoder)
{
    return encoder->block.shape[0];
}

void cbic_row_encoder_close(cbic_row_encoder *encoder)
{
    if (encoder)
        free(encoder->output);
    free(encoder);
}

struct cbic_row_decoder {
    segment_cursor cursor; /* within the buffer */
    uint8_t *buffer;
    size_t capacity;
};

cbic_status cbic_row_decoder_open(cbic_row_decoder **out)
{
    *out = calloc(1, sizeof **out);
    return *out ? CBIC_OK : CBIC_ERR_MEMORY;
}

cbic_status cbic_row_decoder_push(cbic_row_decoder *decoder, const void *bytes, size_t size)
{
    segment_cursor *cursor = &decoder->cursor;
    if (!size)
        return CBIC_OK;
    if (cursor->next != decoder->buffer)
        cursor->next = memmove(decoder->buffer, cursor->next, cursor->left);
    TRY(reserve(&decoder->buffer, &decoder->capacity, cursor->left + size));
    memcpy(decoder->buffer + cursor->left, bytes, size);
    cursor->next = decoder->buffer;
    cursor->left += size;
    return CBIC_OK;
}

static cbic_status read_block(segment_cursor *cursor, tile_reader *tiles)
{
    if (stream_has_ended(cursor))
        return cursor->left ? CBIC_ERR_DAMAGED_STREAM : CBIC_ERR_TRUNCATED;
    return cbic_next_segment(cursor, tiles);
}

cbic_status cbic_row_decoder_peek(const cbic_row_decoder *decoder, cbic_info *info)
{
    segment_cursor cursor = decoder->cursor;
    tile_reader tiles;
    TRY(read_block(&cursor, &tiles));
    return cbic_describe(&cursor.last, cursor.last.layout.shape[0],
                         cursor.last.layout.tile_count, info);
}

cbic_status cbic_row_decoder_take(cbic_row_decoder *decoder, const cbic_library *library,
                                  const cbic_options *options, void *samples, size_t capacity)
{
    segment_cursor cursor = decoder->cursor;
    tile_reader tiles;
    TRY(read_block(&cursor, &tiles));
    TRY(cbic_decode_segment(library, &cursor.last, tiles, NULL, options, samples, capacity));
    decoder->cursor = cursor;
    return CBIC_OK;
}

cbic_status cbic_row_decoder_finish(const cbic_row_decoder *decoder)
{
    if (!stream_has_ended(&decoder->cursor))
        return CBIC_ERR_TRUNCATED;
    return decoder->cursor.left ? CBIC_ERR_DAMAGED_STREAM : CBIC_OK;
}

void cbic_row_decoder_close(cbic_row_decoder *decoder)
{
    if (decoder)
        free(decoder->buffer);
    free(decoder);
}
