/* Nearest search: the library's patches closest to a context, by weighted L1
 * distance, within a fixed budget of work. */
#ifndef CBIC_NEAREST_H
#define CBIC_NEAREST_H

#include <stdlib.h>

#include "../wavefront.h"
#include "vector.h"

enum { MAX_TREE_ROUNDS = 16 };

/* The distances to the vectors from `first` on, which is a multiple of LANES. */
INLINE vf distances_from(int size, const vector_set *set, size_t first, int pixels,
                         const float *context, const float *weights)
{
    const uint8_t *row = (const uint8_t *)set->blocks +
                         (first / GROUP * set->dimensions * GROUP + first % GROUP) * size;
    vf sum = {0};
    for (int i = 0; i < pixels; i++, row += GROUP * size) {
        vf pixel = size == 4 ? load((const float *)row) : to_float(load_signed(size, row));
        sum = fused(magnitude(pixel - context[i]), splat(weights[i]), sum);
    }
    return sum;
}

static int closest(const vector_set *centres, const patch_query *query)
{
    vf least = splat(INFINITY);
    vi where = {0};
    for (uint32_t first = 0; first < centres->count; first += LANES) {
        vf distance = distances_from(4, centres, first, centres->dimensions, query->context,
                                     query->node_weights);
        vi is_closer = first_lanes(centres->count - first) & (distance < least);
        least = choose(is_closer, distance, least);
        where = choose_i(is_closer, LANE_INDEX + (int)first, where);
    }
    match best = UINT64_MAX;
    UNROLL (lane, LANES)
        best = MIN(best, (match)((vu)least)[lane] << 32 | where[lane]);
    return (uint32_t)best;
}

/* The best matches so far, among others that are thinned out when room runs short. */
typedef struct {
    match *matches; /* MATCH_ROOM */
    int count, wanted;
    float limit;
} shortlist;

/* Quickselect, without branches on the data. */
static void thin_out(shortlist *list)
{
    match *matches = list->matches;
    if (list->count <= list->wanted)
        return;
    for (int low = 0, high = list->count; low < high;) {
        int pick = low + scramble(low + high) % (high - low), split = low;
        match pivot = matches[pick];
        matches[pick] = matches[high - 1];
        for (int i = low; i < high - 1; i++) {
            match moved = matches[i];
            matches[i] = matches[split];
            matches[split] = moved;
            split += moved < pivot;
        }
        matches[high - 1] = matches[split];
        matches[split] = pivot;
        low = split < list->wanted ? split + 1 : low;
        high = split >= list->wanted - 1 ? split : high;
    }
    list->count = list->wanted;
    list->limit = match_distance(matches[list->wanted - 1]);
}

INLINE void offer(shortlist *list, match found)
{
    if (list->count == MIN(MATCH_ROOM, 4 * list->wanted))
        thin_out(list);
    list->matches[list->count++] = found;
}

INLINE void scan(int size, const vector_set *set, size_t first, size_t count, int pixels,
                 const float *context, const float *weights, shortlist *list)
{
    size_t end = MIN(first + count, set->count); /* the library may be damaged */
    for (size_t at = first / LANES * LANES; at < end; at += LANES) {
        vf distance = distances_from(size, set, at, pixels, context, weights);
        vi inside =
            first_lanes(MIN(end - at, LANES)) & ~first_lanes(at < first ? first - at : 0);
        for (unsigned near = lane_bits(inside & (distance <= list->limit)); near;
             near &= near - 1)
            offer(list, (match)((vu)distance)[__builtin_ctz(near)] << 32 |
                            (at + __builtin_ctz(near)));
    }
}

/* Replaces the beam's inner nodes by their children until only leaves are left. */
static int find_leaves(const patch_tree *tree, const patch_query *query, match *beam)
{
    match next[MATCH_ROOM];
    int count = 1;
    beam[0] = 0; /* the root */
    for (int round = 0, inner = 1; inner && round < MAX_TREE_ROUNDS; round++) {
        shortlist list = {.matches = next, .wanted = tree->beam, .limit = INFINITY};
        inner = 0;
        for (int i = 0; i < count; i++) {
            cbic_node node = tree->nodes[(uint32_t)beam[i]];
            inner += !node.is_leaf;
            if (node.is_leaf)
                offer(&list, beam[i]);
            else
                scan(4, &tree->centres, node.first, MIN(node.count, CBIC_MAX_NEIGHBOURS),
                     tree->centres.dimensions, query->context, query->node_weights, &list);
        }
        thin_out(&list);
        memcpy(beam, next, (count = list.count) * sizeof *beam);
    }
    qsort(beam, count, sizeof *beam, compare_uint64);
    return count;
}

static void prefetch_leaf(const vector_set *patches, cbic_node leaf)
{
    size_t patch_bytes = patches->dimensions * patches->element_size;
    const uint8_t *start = (const uint8_t *)patches->blocks +
                           MIN(leaf.first, patches->count) / GROUP * GROUP * patch_bytes;
    for (size_t at = 0; at < MIN(leaf.count, 256) * patch_bytes; at += 64)
        __builtin_prefetch(start + at);
}

/* Fills `found`, which has MATCH_ROOM, in no fixed order; returns how many. */
static int find_nearest(const patch_tree *tree, const patch_query *query, match *found)
{
    match leaves[CBIC_MAX_NEIGHBOURS];
    int count = find_leaves(tree, query, leaves), pixels = tree->centres.dimensions;
    shortlist list = {.matches = found, .wanted = tree->neighbours, .limit = INFINITY};
    size_t budget = tree->budget;
    for (int i = 0; i < count && budget; i++) {
        cbic_node leaf = tree->nodes[(uint32_t)leaves[i]];
        size_t patches = leaf.is_leaf ? MIN(leaf.count, budget) : 0;
        if (i + 1 < count)
            prefetch_leaf(&tree->patches, tree->nodes[(uint32_t)leaves[i + 1]]);
        if (tree->patches.element_size == 1)
            scan(1, &tree->patches, leaf.first, patches, pixels, query->context,
                 query->patch_weights, &list);
        else
            scan(2, &tree->patches, leaf.first, patches, pixels, query->context,
                 query->patch_weights, &list);
        budget -= patches;
    }
    thin_out(&list);
    return list.count;
}

#endif
