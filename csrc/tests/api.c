/* The C interface's own promises, and damage, for running under sanitizers. */
#include "subjects.h"

static void bad_arguments_are_refused(void)
{
    const subject *s = SUBJECTS;
    size_t size, unused, bytes = subject_bytes(s);
    uint8_t *samples = make_samples(s, 0),
            *stream = encode_subject(NULL, s, samples, NULL, &size);
    const size_t capacities[] = {1, 30, 40, size - 5, size - 1};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        uint8_t *small = malloc(capacities[i]);
        EXPECT(cbic_encode(NULL, &s->format, samples, NULL, NULL, small, capacities[i],
                           &unused) == CBIC_ERR_CAPACITY);
        free(small);
    }
    EXPECT(cbic_decode(NULL, stream, size, NULL, NULL, samples, bytes - 1) ==
           CBIC_ERR_CAPACITY);
    const cbic_options unknown_effort = {.effort = (cbic_effort)EFFORT_COUNT};
    EXPECT(cbic_encode(NULL, &s->format, samples, NULL, &unknown_effort, stream, size,
                       &unused) == CBIC_ERR_ARGUMENT);
    const cbic_range outside[] = {{0, 1, 1}, {60, 2, 1}};
    EXPECT(cbic_decode(NULL, stream, size, outside, NULL, samples, bytes) == CBIC_ERR_ARGUMENT);
    free(samples);
    free(stream);
}

static void libraries_name_their_faults(void)
{
    cbic_library *library;
    EXPECT(cbic_library_open("absent.cbl", &library) == CBIC_ERR_MISSING_LIBRARY && !library);
    EXPECT(cbic_library_builtin(1, &library) == CBIC_ERR_MISSING_LIBRARY);
    EXPECT(cbic_library_borrow("some text", 9, &library) == CBIC_ERR_NOT_LIBRARY);
    cbic_library_close(NULL);
}

/* Tiles are checked after they are decoded, so this damage reaches every stage. */
static void damage_is_an_error(const subject *s, cbic_effort effort, bool has_reference,
                               int trials)
{
    size_t size, bytes = subject_bytes(s);
    uint8_t *samples = make_samples(s, 0),
            *reference = has_reference ? make_samples(s, 1) : NULL;
    cbic_options options = {.effort = effort, .reference = reference};
    uint8_t *stream = encode_subject(NULL, s, samples, &options, &size);
    for (int trial = 1; trial <= trials; trial++) {
        size_t place = scramble(trial) % (trial % 2 ? size : MIN(size, 120));
        uint8_t harm = 1 + scramble(~trial) % 255;
        stream[place] ^= harm;
        EXPECT(cbic_decode(NULL, stream, size, NULL, &options, samples, bytes) != CBIC_OK);
        stream[place] ^= harm;
    }
    free(samples);
    free(reference);
    free(stream);
}

static void rows_pass_through(void)
{
    const subject *s = SUBJECTS;
    const size_t height = s->format.shape[0], row_bytes = subject_bytes(s) / height;
    uint8_t *samples = make_samples(s, 0), *restored = malloc(subject_bytes(s));
    cbic_format block = s->format;
    cbic_row_encoder *encoder;
    cbic_row_decoder *decoder;
    block.shape[0] = 10;
    EXPECT(cbic_row_encoder_open(NULL, &block, NULL, &encoder) == CBIC_OK);
    EXPECT(cbic_row_decoder_open(&decoder) == CBIC_OK);

    size_t received = 0, taken, size;
    for (size_t sent = 0; cbic_row_decoder_finish(decoder) != CBIC_OK; sent += taken) {
        const void *bytes;
        cbic_info info;
        if (sent < height)
            EXPECT(cbic_row_encoder_push(encoder, samples + sent * row_bytes, height - sent,
                                         &taken, &bytes, &size) == CBIC_OK);
        else
            EXPECT(cbic_row_encoder_flush(encoder, 1, &bytes, &size) == CBIC_OK);
        EXPECT(cbic_row_decoder_push(decoder, bytes, size) == CBIC_OK);
        for (; cbic_row_decoder_peek(decoder, &info) == CBIC_OK; received += info.decoded_size)
            EXPECT(cbic_row_decoder_take(decoder, NULL, NULL, restored + received,
                                         subject_bytes(s) - received) == CBIC_OK);
    }
    EXPECT(received == subject_bytes(s) && !memcmp(samples, restored, received));
    cbic_row_encoder_close(encoder);
    cbic_row_decoder_close(decoder);
    free(samples);
    free(restored);
}

int main(void)
{
    bad_arguments_are_refused();
    libraries_name_their_faults();
    rows_pass_through();
    for (const subject *s = SUBJECTS; s < SUBJECTS + COUNT_OF(SUBJECTS); s++) {
        damage_is_an_error(s, CBIC_EFFORT_FAST, false, 300);
        damage_is_an_error(s, CBIC_EFFORT_FAST, true, 100);
        damage_is_an_error(s, CBIC_EFFORT_HIGH, false, 40);
        damage_is_an_error(s, CBIC_EFFORT_MAX, true, 10);
        damage_is_an_error(s, CBIC_EFFORT_THESIS, false, 4);
    }
    return EXIT_SUCCESS;
}
