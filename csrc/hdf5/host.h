/* The little of HDF5's interface that the filter uses, as it has been since 1.10.
 *
 * The plug-in neither links HDF5 nor needs its headers: a process may hold any
 * release, or several, as Python wheels each bring their own. */
#ifndef CBIC_HDF5_HOST_H
#define CBIC_HDF5_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t hid_t;

enum {
    H5PL_TYPE_FILTER = 0,
    H5Z_CLASS_VERSION = 1,
    H5Z_FLAG_REVERSE = 0x100,
    H5_MAX_RANK = 32
};
enum { H5T_INTEGER = 0, H5T_FLOAT = 1, H5T_COMPOUND = 6, H5T_ENUM = 8, H5T_ARRAY = 10 };
enum { H5T_COMPLEX = 11, H5T_ORDER_BE = 1, H5T_SGN_NONE = 0 };

typedef struct {
    int version, id;
    unsigned encoder_present, decoder_present;
    const char *name;
    int (*can_apply)(hid_t properties, hid_t type, hid_t space);
    int (*set_local)(hid_t properties, hid_t type, hid_t space);
    size_t (*filter)(unsigned flags, size_t count, const unsigned values[], size_t size,
                     size_t *capacity, void **buffer);
} H5Z_class2_t;

typedef struct {
    int (*H5Pget_chunk)(hid_t properties, int most, uint64_t extents[]);
    int (*H5Pget_filter_by_id2)(hid_t properties, int id, unsigned *flags, size_t *count,
                                unsigned values[], size_t name_size, char name[],
                                unsigned *config);
    int (*H5Pmodify_filter)(hid_t properties, int id, unsigned flags, size_t count,
                            const unsigned values[]);
    int (*H5Tclose)(hid_t type);
    int (*H5Tget_class)(hid_t type);
    hid_t (*H5Tget_member_type)(hid_t type, unsigned member);
    int (*H5Tget_order)(hid_t type);
    int (*H5Tget_sign)(hid_t type);
    size_t (*H5Tget_size)(hid_t type);
    hid_t (*H5Tget_super)(hid_t type);
} hdf5_host;

/* Finds the functions of the HDF5 whose code `caller` points into. */
bool cbic_find_host(const void *caller, hdf5_host *host);

#endif
