/* exchange write|read FILE LIBRARY
 *
 * Writes streams for another machine, or reads another's: each must decode with
 * every kernel, and equal what that kernel encodes. */
#include "subjects.h"

static void read_stream(FILE *file, const cbic_library *library, const subject *s,
                        const uint8_t *samples, cbic_options options)
{
    size_t size, own_size, bytes = subject_bytes(s);
    EXPECT(fread(&size, sizeof size, 1, file) == 1);
    uint8_t *stream = malloc(size), *restored = malloc(bytes);
    EXPECT(stream && restored && fread(stream, 1, size, file) == size);
    for (options.kernels = CBIC_KERNELS_PORTABLE; options.kernels <= CBIC_KERNELS_NEON;
         options.kernels++) {
        if (!cbic_kernels_available(options.kernels))
            continue;
        memset(restored, 0, bytes);
        EXPECT(cbic_decode(library, stream, size, NULL, &options, restored, bytes) == CBIC_OK);
        EXPECT(!memcmp(restored, samples, bytes));
        uint8_t *own = encode_subject(library, s, samples, &options, &own_size);
        EXPECT(own_size == size && !memcmp(own, stream, size));
        free(own);
    }
    free(stream);
    free(restored);
}

static void exchange(FILE *file, bool writes, const cbic_library *library, const subject *s,
                     cbic_effort effort, bool has_reference)
{
    uint8_t *samples = make_samples(s, 0),
            *reference = has_reference ? make_samples(s, 1) : NULL;
    cbic_options options = {.effort = effort, .reference = reference};
    if (writes) {
        size_t size;
        uint8_t *stream = encode_subject(library, s, samples, &options, &size);
        EXPECT(size < subject_bytes(s)); /* or the model was not used */
        EXPECT(fwrite(&size, sizeof size, 1, file) == 1 &&
               fwrite(stream, 1, size, file) == size);
        free(stream);
    } else {
        read_stream(file, library, s, samples, options);
    }
    free(samples);
    free(reference);
}

int main(int count, char **words)
{
    cbic_library *library;
    EXPECT(count == 4 && cbic_library_open(words[3], &library) == CBIC_OK);
    bool writes = !strcmp(words[1], "write");
    FILE *file = fopen(words[2], writes ? "wb" : "rb");
    EXPECT(file);
    for (const subject *s = SUBJECTS; s < SUBJECTS + COUNT_OF(SUBJECTS); s++) {
        for (cbic_effort effort = CBIC_EFFORT_FAST; effort <= CBIC_EFFORT_MAX; effort++) {
            exchange(file, writes, NULL, s, effort, false);
            exchange(file, writes, NULL, s, effort, true);
            if (s->texture == GLYPHS)
                exchange(file, writes, library, s, effort, false);
        }
        if (s->format.type == CBIC_UINT16 || s->texture == LATTICE)
            exchange(file, writes, NULL, s, CBIC_EFFORT_THESIS, false);
    }
    cbic_library_close(library);
    return fclose(file);
}
