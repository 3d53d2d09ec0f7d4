/* Compresses a frame with the built-in library, and gets it back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cbic.h>

enum { HEIGHT = 240, WIDTH = 320 };

static void check(cbic_status status)
{
    if (status != CBIC_OK) {
        fprintf(stderr, "cbic: %s\n", cbic_status_text(status));
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    static uint16_t frame[HEIGHT][WIDTH], restored[HEIGHT][WIDTH];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            frame[y][x] = x * y / 32 + rand() % 8;

    cbic_format format = {.type = CBIC_UINT16, .ndim = 2, .shape = {HEIGHT, WIDTH}};
    size_t capacity, size;
    check(cbic_encode_bound(&format, NULL, &capacity));
    void *stream = malloc(capacity);
    check(stream ? CBIC_OK : CBIC_ERR_MEMORY);

    check(cbic_encode(NULL, &format, frame, NULL, NULL, stream, capacity, &size));
    check(cbic_decode(NULL, stream, size, NULL, NULL, restored, sizeof restored));
    printf("%zu bytes in %zu\n", sizeof frame, size);
    free(stream);
    return memcmp(frame, restored, sizeof frame) ? EXIT_FAILURE : EXIT_SUCCESS;
}
