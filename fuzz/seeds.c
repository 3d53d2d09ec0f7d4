/* Runs a harness on its seeds, and writes them to the folder given, if any. */
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

static const char *folder;

static void keep(const void *bytes, size_t size)
{
    static int count;
    char path[4096];
    LLVMFuzzerTestOneInput(bytes, size);
    if (!folder)
        return;
    snprintf(path, sizeof path, "%s/seed%d", folder, count++);
    FILE *file = fopen(path, "wb");
    EXPECT(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

int main(int count, char **words)
{
    folder = count > 1 ? words[1] : NULL;
    make_seeds(keep);
    return EXIT_SUCCESS;
}
