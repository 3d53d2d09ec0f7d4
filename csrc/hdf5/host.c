#include "host.h"

#include <dlfcn.h>

#define FIND(name) (*(void **)&host->name = dlsym(scope, #name))

bool cbic_find_host(const void *caller, hdf5_host *host)
{
    Dl_info place;
    void *library =
        dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    /* Without a library of its own, HDF5 is part of the program. */
    void *scope = library ? library : RTLD_DEFAULT;
    bool found = FIND(H5Pget_chunk) && FIND(H5Pget_filter_by_id2) && FIND(H5Pmodify_filter) &&
                 FIND(H5Tclose) && FIND(H5Tget_class) && FIND(H5Tget_member_type) &&
                 FIND(H5Tget_order) && FIND(H5Tget_sign) && FIND(H5Tget_size) &&
                 FIND(H5Tget_super);
    if (library)
        dlclose(library);
    return found;
}
