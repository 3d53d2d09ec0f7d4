/* The tree that nearest search walks: each node's children are the clusters of
 * its patches. */
#ifndef CBIC_PATCH_TREE_H
#define CBIC_PATCH_TREE_H

#include "common.h"
#include "model.h"

/* Vectors in blocks of 16, [block][dimension][16], so that lanes are vectors.
 * The last dimension of a patch is its target. */
typedef struct {
    const void *blocks;
    int element_size; /* signed integers of 1 or 2 bytes, or floats of 4 */
    int dimensions;
    uint32_t count;
} vector_set;

typedef struct {
    const cbic_node *nodes;
    vector_set centres, patches; /* a centre for each node */
    int beam, neighbours;
    uint32_t budget;
} patch_tree;

/* A centred context, and the weights of its pixels for nodes and for patches. */
typedef struct {
    float context[CBIC_MAX_PATCH], node_weights[CBIC_MAX_PATCH], patch_weights[CBIC_MAX_PATCH];
} patch_query;

/* The bits of a distance, then the number of a node or patch; so they sort by
 * distance, and ties are broken alike everywhere. */
typedef uint64_t match;

enum { MATCH_ROOM = 4 * CBIC_MAX_NEIGHBOURS };

static inline float match_distance(match found)
{
    float distance;
    uint32_t bits = found >> 32;
    memcpy(&distance, &bits, sizeof distance);
    return distance;
}

INLINE float element_at(int size, const void *elements, size_t i)
{
    return size == 1   ? ((const int8_t *)elements)[i]
           : size == 2 ? ((const int16_t *)elements)[i]
                       : ((const float *)elements)[i];
}

static inline float vector_element(const vector_set *set, uint32_t number, int dimension)
{
    return element_at(set->element_size, set->blocks,
                      ((size_t)number / 16 * set->dimensions + dimension) * 16 + number % 16);
}

patch_tree cbic_open_patch_tree(const uint8_t *file, const cbic_model *model,
                                const cbic_model_shape *shape);

/* Weighs the nodes' tiers B : B - 1 : ... : 1, and tier b of the patches by b
 * to the power of -falloff_eighths / 8; each set of weights sums to one. */
void cbic_weigh_tiers(const cbic_model *model, const cbic_model_shape *shape,
                      int falloff_eighths, patch_query *query);

#endif
