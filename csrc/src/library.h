#ifndef CBIC_LIBRARY_H
#define CBIC_LIBRARY_H

#include <stdatomic.h>

#include "common.h"
#include "model.h"

struct cbic_library {
    const uint8_t *bytes;
    size_t size;
    bool mapped;
    atomic_bool verified;
    const cbic_library_header *header;
    const cbic_model *models;
};

typedef struct {
    const void *bytes;
    size_t size;
} builtin_library;

/* Generated from csrc/builtin: newest first, ended by NULL bytes. */
extern const builtin_library cbic_builtin_libraries[];

/* Fills `library`, which then needs no closing. */
cbic_status cbic_library_find_builtin(uint64_t id, cbic_library *library);

/* The model that codes a tile's first plane when no other applies, or NULL.
 * All models of one effort share its lag. */
const cbic_model *cbic_library_base_model(const cbic_library *library, cbic_effort effort);

#endif
