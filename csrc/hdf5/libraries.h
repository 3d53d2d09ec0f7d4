#ifndef CBIC_HDF5_LIBRARIES_H
#define CBIC_HDF5_LIBRARIES_H

#include "cbic.h"

/* The library with this id: built in, on CBIC_LIBRARY_PATH, or in the user's
 * data folder. 0 is the default built-in one. It stays open; NULL if there is
 * no sound copy. */
const cbic_library *cbic_library_by_id(uint64_t id);

#endif
