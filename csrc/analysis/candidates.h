/* Draws the points that candidate shapes pass through. */
#ifndef CBIC_CANDIDATES_H
#define CBIC_CANDIDATES_H

#include "shape.h"

typedef struct {
    uint64_t state;
} generator;

/* `count` is at most 2^32. */
uint32_t cbic_random_below(generator *random, size_t count);

/* `size` places among `count`, all within `reach` of the first. They may repeat. */
void cbic_draw(generator *random, size_t count, size_t reach, int size, uint32_t *places);

/* Orders indices so that those near each other in the list are near in space. */
void cbic_order_by_place(const cbic_cloud *cloud, uint32_t *indices, size_t count);

#endif
