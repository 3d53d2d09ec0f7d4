/* Any bytes as a stream: whole, in part, salvaged, and row by row. */
#include "harness.h"

static uint8_t reference[MOST_BYTES];

static void decode(const uint8_t *stream, size_t size, const cbic_options *options)
{
    cbic_info info;
    if (cbic_inspect(stream, size, &info) != CBIC_OK || info.decoded_size > MOST_BYTES)
        return;
    cbic_range region[CBIC_MAX_DIMS];
    for (int axis = 0; axis < info.format.ndim; axis++)
        region[axis] =
            (cbic_range){info.format.shape[axis] / 3, info.format.shape[axis] / 3, 2};
    uint8_t *samples = malloc(info.decoded_size);
    cbic_decode(NULL, stream, size, size % 4 ? NULL : region, options, samples,
                info.decoded_size);
    free(samples);
}

static void salvage(const uint8_t *stream, size_t size, const cbic_options *options)
{
    cbic_info info;
    uint64_t most_lost, lost_count;
    if (cbic_inspect_damaged(stream, size, &info, &most_lost) != CBIC_OK ||
        info.decoded_size > MOST_BYTES)
        return;
    uint8_t *samples = calloc(info.decoded_size, 1);
    cbic_range *lost = malloc(most_lost * info.format.ndim * sizeof *lost);
    if (cbic_salvage(NULL, stream, size, options, samples, info.decoded_size, lost,
                     &lost_count) == CBIC_OK)
        EXPECT(lost_count <= most_lost);
    free(samples);
    free(lost);
}

static void decode_rows(const uint8_t *stream, size_t size, const cbic_options *options)
{
    static uint8_t samples[MOST_BYTES];
    cbic_row_decoder *decoder;
    cbic_info info;
    EXPECT(cbic_row_decoder_open(&decoder) == CBIC_OK);
    for (int half = 0; half < 2; half++) {
        cbic_row_decoder_push(decoder, stream + half * (size / 2), (size + half) / 2);
        while (cbic_row_decoder_peek(decoder, &info) == CBIC_OK &&
               cbic_row_decoder_take(decoder, NULL, options, samples, MOST_BYTES) == CBIC_OK)
            continue;
    }
    cbic_row_decoder_finish(decoder);
    cbic_row_decoder_close(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!size)
        return 0;
    cbic_options options = {
        .threads = 1, .kernels = any_kernels(*bytes), .reference = reference};
    (*bytes / 8 % 4 == 1   ? salvage
     : *bytes / 8 % 4 == 2 ? decode_rows
                           : decode)(bytes + 1, size - 1, &options);
    return 0;
}

static void keep_stream(void (*keep)(const void *, size_t), const void *stream, size_t size)
{
    uint8_t *input = malloc(size + 1);
    memcpy(input + 1, stream, size);
    for (*input = 0; *input < 24; *input += 10)
        keep(input, size + 1);
    free(input);
}

static void keep_rows(void (*keep)(const void *, size_t), const subject *s, const uint8_t *rows)
{
    uint8_t stream[MOST_BYTES];
    cbic_format block = s->format;
    cbic_row_encoder *encoder;
    size_t used = 0, size, taken;
    block.shape[0] = 2;
    EXPECT(cbic_row_encoder_open(NULL, &block, NULL, &encoder) == CBIC_OK);
    for (int part = 0; part < 3; part++, used += size) {
        const void *bytes;
        EXPECT((part < 2 ? cbic_row_encoder_push(encoder, rows, 2, &taken, &bytes, &size)
                         : cbic_row_encoder_flush(encoder, 1, &bytes, &size)) == CBIC_OK);
        memcpy(stream + used, bytes, size);
    }
    cbic_row_encoder_close(encoder);
    keep_stream(keep, stream, used);
}

void make_seeds(void (*keep)(const void *, size_t))
{
    for (size_t number = 0; number < COUNT_OF(SUBJECTS); number++) {
        subject s = cropped(SUBJECTS[number], 12, 28);
        uint8_t *samples = make_samples(&s, 0), *before = make_samples(&s, 1);
        for (int variant = 0; variant < 2 * EFFORT_COUNT - 1; variant++) {
            cbic_options options = {.effort = variant / 2,
                                    .reference = variant % 2 ? before : NULL};
            if (options.effort == CBIC_EFFORT_THESIS)
                s = cropped(s, 6, 10);
            size_t size;
            uint8_t *stream = encode_subject(NULL, &s, samples, &options, &size);
            keep_stream(keep, stream, size);
            free(stream);
        }
        keep_rows(keep, &s, samples);
        free(samples);
        free(before);
    }
}
