/* The published algorithm, in place of the mixer: a pixel's distribution is the
 * targets of its nearest patches, weighed by distance and smoothed by a
 * two-sided geometric kernel. Here lanes are one pixel's neighbours. */
#ifndef CBIC_THESIS_H
#define CBIC_THESIS_H

#include "nearest.h"
#include "symbols.h"

typedef struct {
    float decay;     /* -log2 p */
    float sharpness; /* log2(e) / T */
    int shift;       /* so that the kernel falls by an eighth of a bit a bin */
} kernel_shape;

static kernel_shape read_kernel(const int32_t *codes)
{
    float decay = exp2_of(splat(-codes[KERNEL_WIDTH] / 8.0f))[0];
    return (kernel_shape){decay, exp2_of(splat(-codes[KERNEL_TEMPERATURE] / 8.0f))[0],
                          MAX(CEIL_DIV(codes[KERNEL_WIDTH] + 64, 8) - 8 - 3, 0)};
}

/* Patches are stored at no more than a set contrast; a plane with more is
 * scaled down to meet them. */
static float patch_unit(const wavefront *front)
{
    float unit = 1;
    while (unit < 0x1p22f && front->first_error > unit * front->model->spread_range[1])
        unit *= 2;
    return unit;
}

/* Fills in the query's context, and returns the level that it is centred on.
 * With an earlier plane, taps come in pairs and patches hold differences. */
static float centre_context(const wavefront *front, diagonal d, const uint32_t *offsets, int at,
                            patch_query *query)
{
    const float *cells = front->cells + at, unit = patch_unit(front);
    const bool subtracts = front->model->earlier_planes;
    float mean = 0;
    offsets += front->shape.first_tap[CBIC_GROUP_TIER];
    for (int i = 0; i < front->shape.patch_size; i++, offsets += 1 + subtracts) {
        query->context[i] = cells[offsets[0]] - (subtracts ? cells[offsets[1]] : 0);
        mean += query->context[i] * query->node_weights[i];
    }
    mean = rintf(mean);
    for (int i = 0; i < front->shape.patch_size; i++)
        query->context[i] = (query->context[i] - mean) / unit;
    return mean + (subtracts ? own_cells(front, d, CBIC_FIELD_LEVEL_1)[at] : 0);
}

static void find_neighbours(const wavefront *front, const patch_query *query, float centre,
                            neighbour_list *list)
{
    match found[MATCH_ROOM];
    const float unit = patch_unit(front);
    int count = find_nearest(&front->tree, query, found);
    float nearest = INFINITY;
    for (int k = 0; k < count; k++)
        nearest = MIN(nearest, match_distance(found[k]));
    for (int k = 0; k < count; k++) {
        float level = centre + unit * vector_element(&front->tree.patches, (uint32_t)found[k],
                                                     front->shape.patch_size);
        list->levels[k] = MIN(MAX(level, 0), front->top);
        list->distances[k] = match_distance(found[k]) - nearest;
    }
    if (!count) { /* only in an empty or damaged library */
        list->levels[0] = MIN(MAX(centre, 0), front->top);
        list->distances[count++] = 0;
    }
    list->count = count;
    for (int k = count; k % GROUP; k++) {
        list->levels[k] = 0;
        list->distances[k] = INFINITY;
    }
}

/* Whole numbers, so that their sum does not depend on the neighbours' order. */
enum { NEAREST_WEIGHT = WHOLE_MASS / CBIC_MAX_NEIGHBOURS };

INLINE int32_t lane_sum(vi values)
{
    int32_t sum = 0;
    UNROLL (lane, LANES)
        sum += values[lane];
    return sum;
}

INLINE vf weights_at(const neighbour_list *list, int k, kernel_shape kernel)
{
    vf fall = clamp(load(list->distances + k) * kernel.sharpness, 0, 40);
    return to_float(to_int(exp2_of(-fall) * (float)NEAREST_WEIGHT));
}

/* The weight below `level`. Like the mixer's, it never falls from bin to bin. */
static int32_t weight_below(const neighbour_list *list, const float *weights,
                            kernel_shape kernel, int32_t level, int32_t top)
{
    const vf share = 1 / (1 + exp2_of(splat(-kernel.decay)));
    vi sum = {0};
    if (level <= 0)
        return 0;
    for (int k = 0; k < list->count; k += LANES) {
        vf beyond = (float)level - load(list->levels + k);
        vf tail =
            share *
            exp2_of(-smaller(choose(beyond > 0, beyond, 1 - beyond) * kernel.decay, splat(40)));
        sum += to_int(load(weights + k) *
                      (level > top ? splat(1) : choose(beyond > 0, 1 - tail, tail)));
    }
    return lane_sum(sum);
}

typedef struct {
    const neighbour_list *list;
    kernel_shape kernel;
    int32_t top, total;
    float weights[CBIC_MAX_NEIGHBOURS];
} kernel_bins;

static void weigh_neighbours(kernel_bins *bins)
{
    for (int k = 0; k < bins->list->count; k += LANES)
        store(bins->weights + k, weights_at(bins->list, k, bins->kernel));
    bins->total =
        weight_below(bins->list, bins->weights, bins->kernel, bins->top + 1, bins->top);
}

static int32_t first_kernel_slot(const kernel_bins *bins, int32_t bin)
{
    int64_t below = weight_below(bins->list, bins->weights, bins->kernel,
                                 bin << bins->kernel.shift, bins->top);
    return (below * BIN_SLOTS + bins->total / 2) / MAX(bins->total, 1);
}

/* Returns the raw bits that the level still needs. */
static int code_kernel_bin(direction direction, const kernel_bins *bins, int32_t slot,
                           float *level, int32_t *start, int32_t *end)
{
    int32_t bin = 0;
    if (direction == DECODING) {
        for (int32_t last = bins->top >> bins->kernel.shift; bin < last;) {
            int32_t middle = (bin + last + 1) / 2;
            if (first_kernel_slot(bins, middle) <= slot)
                bin = middle;
            else
                last = middle - 1;
        }
        *level = slot < BIN_SLOTS ? bin << bins->kernel.shift : 0;
    } else {
        bin = (int32_t)*level >> bins->kernel.shift;
    }
    *start = first_kernel_slot(bins, bin);
    *end = first_kernel_slot(bins, bin + 1);
    if (direction == DECODING ? slot < BIN_SLOTS : *start < *end)
        return bins->kernel.shift;
    *start = BIN_SLOTS;
    *end = SLOTS;
    return bit_length(bins->top);
}

/* Codes the level row, given each pixel's neighbours. */
static void code_by_kernel(direction direction, wavefront *front, int count)
{
    kernel_bins bins = {.kernel = read_kernel(front->kernel_codes), .top = front->top};
    int most_bits = 0;
    for (int at = 0; at < count; at += LANES) {
        int32_t start[LANES] = {0}, end[LANES] = {0};
        vi slots = direction == DECODING ? peek_slots(&front->coder, at) : splat_i(0),
           bits = {0};
        for (int lane = 0; lane < MIN(LANES, count - at); lane++) {
            bins.list = &front->neighbours[at + lane];
            weigh_neighbours(&bins);
            bits[lane] = code_kernel_bin(direction, &bins, slots[lane],
                                         front->batch + CBIC_ROW_LEVEL * ROW + at + lane,
                                         &start[lane], &end[lane]);
            most_bits = MAX(most_bits, bits[lane]);
        }
        take_step(direction, &front->coder, at, first_lanes(count - at),
                  (vi)load_u((uint32_t *)start), (vi)load_u((uint32_t *)end));
        store(front->batch + ROW_RAW_BITS * ROW + at, (vf)bits);
    }
    end_pass(direction, &front->coder, count);
    for (int lowest = 0; lowest < most_bits; lowest += SLOT_BITS)
        code_raw_bits(direction, front, count, lowest);
}

/* A patch is an example whose rows are its context and its target. */
static void offer_patches(wavefront *front, diagonal d, const uint32_t *offsets)
{
    const int size = front->shape.patch_size;
    patch_query query;
    cbic_weigh_tiers(front->model, &front->shape, 0, &query);
    for (int at = 0; at < d.count; at++) {
        float centre = centre_context(front, d, offsets, at, &query);
        for (int i = 0; i < size; i++)
            front->batch[i * ROW + at] = query.context[i];
        front->batch[size * ROW + at] =
            (own_cells(front, d, CBIC_FIELD_LEVEL)[at] - centre) / patch_unit(front);
    }
    cbic_offer_examples(front->examples, front->batch, size + 1, d.count);
}

/* Fills each pixel's list of neighbours, and its row of predictions. */
static void search_diagonal(wavefront *front, diagonal d, const uint32_t *offsets)
{
    patch_query query, last;
    cbic_weigh_tiers(front->model, &front->shape, front->kernel_codes[KERNEL_FALLOFF], &query);
    float *centres = front->batch + CBIC_ROW_PREDICTION * ROW;
    for (int at = 0; at < d.count; at++) {
        centres[at] = centre_context(front, d, offsets, at, &query);
        size_t bytes = front->shape.patch_size * sizeof(float);
        if (at && centres[at] == centres[at - 1] && !memcmp(query.context, last.context, bytes))
            front->neighbours[at] = front->neighbours[at - 1]; /* a flat area */
        else
            find_neighbours(front, &query, centres[at], &front->neighbours[at]);
        memcpy(last.context, query.context, bytes);
    }
}

#endif
