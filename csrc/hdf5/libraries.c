#include "libraries.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define DATA_UNDER_HOME "Library/Application Support"
#else
#define DATA_UNDER_HOME ".local/share"
#endif

typedef struct open_library {
    uint64_t id;
    cbic_library *library;
    struct open_library *next;
} open_library;

/* HDF5 gives a filter no state of its own, and a chunk must not cost a search. */
static open_library *opened;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static cbic_library *search_folder(const char *parent, const char *child, uint64_t id)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", parent, child);
    DIR *folder = length < PATH_MAX - NAME_MAX - 1 ? opendir(path) : NULL;
    if (!folder)
        return NULL;
    cbic_library *library = NULL;
    for (struct dirent *file; !library && (file = readdir(folder));) {
        strcpy(path + length, file->d_name);
        if (fnmatch("*.cbl", file->d_name, 0) || cbic_library_open(path, &library) != CBIC_OK)
            continue;
        if (cbic_library_id(library) != id || cbic_library_verify(library) != CBIC_OK) {
            cbic_library_close(library);
            library = NULL;
        }
    }
    closedir(folder);
    return library;
}

static cbic_library *search(uint64_t id)
{
    cbic_library *library;
    if (cbic_library_builtin(id, &library) == CBIC_OK)
        return library;

    const char *listed = getenv("CBIC_LIBRARY_PATH");
    char *folders = listed ? strdup(listed) : NULL, *rest = folders;
    while (!library && rest) {
        const char *folder = strsep(&rest, ":");
        library = *folder ? search_folder(folder, "", id) : NULL;
    }
    free(folders);
    if (library)
        return library;

    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data)
        return search_folder(data, "cbic/libraries/", id);
    return home ? search_folder(home, DATA_UNDER_HOME "/cbic/libraries/", id) : NULL;
}

const cbic_library *cbic_library_by_id(uint64_t id)
{
    pthread_mutex_lock(&lock);
    open_library *each = opened;
    while (each && each->id != id)
        each = each->next;
    cbic_library *library = each ? each->library : search(id);
    if (!each && library && (each = malloc(sizeof *each))) {
        *each = (open_library){id, library, opened};
        opened = each;
    }
    pthread_mutex_unlock(&lock);
    return library;
}
