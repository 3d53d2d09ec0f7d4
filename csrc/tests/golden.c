/* golden OUTPUT_FOLDER LIBRARY... -- STREAM...
 *
 * Decodes each stream with every set of kernels, into a file named for both. */
#include <libgen.h>

#include "subjects.h"

enum { MOST_LIBRARIES = 16, MOST_PATH = 4096 };

static cbic_library *libraries[MOST_LIBRARIES];

/* NULL if there is no such file. */
static uint8_t *decode_file(const char *path, cbic_options options, size_t *decoded_size)
{
    static uint8_t stream[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    size_t size = fread(stream, 1, sizeof stream, file);
    EXPECT(feof(file) && !fclose(file));

    cbic_info info;
    EXPECT(cbic_inspect(stream, size, &info) == CBIC_OK);
    cbic_library **library = libraries;
    while (*library && cbic_library_id(*library) != info.library_id)
        library++;
    uint8_t *samples = malloc(info.decoded_size + 1);
    EXPECT(cbic_decode(*library, stream, size, NULL, &options, samples, info.decoded_size) ==
           CBIC_OK);
    *decoded_size = info.decoded_size;
    return samples;
}

static void write_decoded(const char *folder, char *stream, cbic_kernels kernels)
{
    char path[MOST_PATH];
    size_t size;
    snprintf(path, sizeof path, "%.*s.reference.cbic", (int)(strrchr(stream, '.') - stream),
             stream);
    uint8_t *reference = decode_file(path, (cbic_options){.kernels = kernels}, &size);
    uint8_t *samples =
        decode_file(stream, (cbic_options){.kernels = kernels, .reference = reference}, &size);
    snprintf(path, sizeof path, "%s/%s.%d", folder, basename(stream), kernels);
    FILE *file = fopen(path, "wb");
    EXPECT(samples && file && fwrite(samples, 1, size, file) == size && !fclose(file));
    free(reference);
    free(samples);
}

int main(int count, char **words)
{
    int word = 2;
    for (; word < count && strcmp(words[word], "--"); word++)
        EXPECT(word <= MOST_LIBRARIES &&
               cbic_library_open(words[word], libraries + word - 2) == CBIC_OK);
    while (++word < count)
        for (cbic_kernels kernels = CBIC_KERNELS_PORTABLE; kernels <= CBIC_KERNELS_NEON;
             kernels++)
            if (cbic_kernels_available(kernels))
                write_decoded(words[1], words[word], kernels);
    for (cbic_library **library = libraries; *library; library++)
        cbic_library_close(*library);
    return EXIT_SUCCESS;
}
