/* Fits the published algorithm's p, r and T to a sample of the plane. */
#ifndef CBIC_KERNEL_FIT_H
#define CBIC_KERNEL_FIT_H

#include "thesis.h"

typedef struct {
    int count;
    float levels[KERNEL_SAMPLES];
} kernel_sample;

static void sample_neighbours(wavefront *front, int falloff_eighths, kernel_sample *sample)
{
    tap_table taps;
    uint32_t offsets[CBIC_MAX_TAPS];
    patch_query query;
    list_taps(front, &taps);
    cbic_weigh_tiers(front->model, &front->shape, falloff_eighths, &query);
    sample->count = MIN(front->width * front->height / 32 + 8, KERNEL_SAMPLES);
    for (int i = 0; i < sample->count; i++) {
        uint32_t draw = scramble(i + 1);
        int x = draw % front->width, y = scramble(draw) % front->height;
        diagonal d = diagonal_at(front, x + front->lag * y);
        locate_taps(front, &taps, d, offsets);
        float centre = centre_context(front, d, offsets, y - d.first_row, &query);
        find_neighbours(front, &query, centre, &front->neighbours[i]);
        sample->levels[i] = *cell(front, CBIC_FIELD_LEVEL, d.number, y);
    }
}

/* In bits, as the coder would spend them. */
static float sample_cost(const wavefront *front, const kernel_sample *sample,
                         const int32_t *codes)
{
    kernel_bins bins = {.kernel = read_kernel(codes), .top = front->top};
    float cost = 0;
    for (int i = 0; i < sample->count; i++) {
        float level = sample->levels[i];
        int32_t start, end;
        bins.list = &front->neighbours[i];
        weigh_neighbours(&bins);
        cost += code_kernel_bin(ENCODING, &bins, 0, &level, &start, &end) + SLOT_BITS;
        cost -= log2_of(splat(end - start))[0];
    }
    return cost;
}

/* Moves p and T, one at a time, until they settle. */
static float settle_kernel(const wavefront *front, const kernel_sample *sample, int32_t *codes)
{
    float best = sample_cost(front, sample, codes);
    for (int stride = 16; stride; stride /= 4)
        for (bool moved = true; moved;) {
            moved = false;
            for (int move = 0; move < 4; move++) {
                int32_t *code = &codes[move / 2 ? KERNEL_TEMPERATURE : KERNEL_WIDTH],
                        kept = *code;
                *code = MIN(MAX(kept + (move % 2 ? stride : -stride), MIN_KERNEL_CODE),
                            MAX_KERNEL_CODE);
                float cost = sample_cost(front, sample, codes);
                moved |= cost < best;
                *code = cost < best ? *code : kept;
                best = MIN(best, cost);
            }
        }
    return best;
}

static void fit_kernel(wavefront *front, int32_t *best_codes)
{
    kernel_sample sample;
    int32_t codes[KERNEL_CODES] = {
        [KERNEL_WIDTH] =
            MIN(8 * bit_length((uint64_t)front->first_error / 2), MAX_KERNEL_CODE)};
    float best = INFINITY;
    /* Each r needs a search of its own, so it takes coarse steps and stops early. */
    for (int falloff = 0; falloff <= MAX_FALLOFF; falloff += 4) {
        codes[KERNEL_FALLOFF] = falloff;
        sample_neighbours(front, falloff, &sample);
        float cost = settle_kernel(front, &sample, codes);
        if (cost < best)
            memcpy(best_codes, codes, sizeof codes);
        else if (falloff > best_codes[KERNEL_FALLOFF] + 4)
            break;
        best = MIN(best, cost);
    }
}

#endif
