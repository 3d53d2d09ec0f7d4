/* Any bytes as an array. It must come back exactly, within the promised bound. */
#include "harness.h"

typedef struct {
    uint8_t type, effort, choices, planes, columns, kernels;
} recipe;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const size_t SIZES[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16};
    recipe r;
    if (size < sizeof r)
        return 0;
    memcpy(&r, bytes, sizeof r);
    bool has_reference = r.choices & 1;
    size_t planes = 1 + r.planes % 5, columns = 1 + r.columns, type = r.type % COUNT_OF(SIZES);
    size_t row = planes * columns * SIZES[type],
           rows = (size - sizeof r) / (1 + has_reference) / row;
    subject s = {{type, r.choices >> 1 & 1, 3, {rows, columns, planes}}, SIZES[type], NOISY};
    const uint8_t *samples = bytes + sizeof r;
    /* The slower efforts get fewer turns. */
    cbic_options options = {.effort = r.effort < 224 ? CBIC_EFFORT_FAST
                                                     : r.effort % (size < 300 ? 4 : 3),
                            .axes = r.choices & 4 ? "ZYX" : NULL,
                            .kernels = any_kernels(r.kernels),
                            .reference = has_reference ? samples + rows * row : NULL};
    size_t stream_size;
    uint8_t *stream = encode_subject(NULL, &s, samples, &options, &stream_size);
    uint8_t *restored = malloc(rows * row);
    options.kernels = any_kernels(r.kernels / 8);
    EXPECT(cbic_decode(NULL, stream, stream_size, NULL, &options, restored, rows * row) ==
           CBIC_OK);
    EXPECT(!memcmp(samples, restored, rows * row));
    free(stream);
    free(restored);
    return 0;
}

void make_seeds(void (*keep)(const void *, size_t))
{
    for (size_t number = 0; number < 4 * COUNT_OF(SUBJECTS); number++) {
        subject s = cropped(SUBJECTS[number / 4], 10, 24);
        size_t bytes = subject_bytes(&s);
        uint8_t input[MOST_BYTES];
        recipe r = {s.format.type,
                    number & 2 ? 225 : 0,
                    number % 2 + 2 * s.format.big_endian,
                    s.format.ndim > 2 ? s.format.shape[2] - 1 : 0,
                    s.format.shape[1] - 1,
                    number};
        memcpy(input, &r, sizeof r);
        for (int variant = 0; variant < 2; variant++) {
            uint8_t *samples = make_samples(&s, variant);
            memcpy(input + sizeof r + variant * bytes, samples, bytes);
            free(samples);
        }
        keep(input, sizeof r + (1 + number % 2) * bytes);
    }
}
