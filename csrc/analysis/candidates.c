#include "candidates.h"

enum { LEAF_SIZE = 8 };

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15u;
    value = (value ^ value >> 29) * 0xBF58476D1CE4E5B9u;
    return value ^ value >> 32;
}

uint32_t cbic_random_below(generator *random, size_t count)
{
    random->state += 0x9E3779B97F4A7C15u;
    return (uint32_t)((mix(random->state) >> 32) * count >> 32);
}

void cbic_draw(generator *random, size_t count, size_t reach, int size, uint32_t *places)
{
    size_t seed = places[0] = cbic_random_below(random, count);
    size_t first = seed - MIN(seed, reach), end = MIN(seed + reach + 1, count);
    for (int i = 1; i < size; i++)
        places[i] = (uint32_t)first + cbic_random_below(random, end - first);
}

void cbic_draw_uniformly(uint64_t seed, size_t points, int size, size_t count, uint32_t *rows)
{
    generator random = {seed};
    EACH (row, count)
        cbic_draw(&random, points, points, size, rows + row * size);
}

ptrdiff_t cbic_draw_distinct(uint64_t seed, const double *rows, size_t count, int dimensions,
                             size_t most, uint32_t *chosen)
{
    int bits = bit_length(2 * MIN(most, count));
    size_t mask = ((size_t)1 << bits) - 1, found = 0;
    uint32_t *order = malloc(count * sizeof *order), *seen = calloc(mask + 1, sizeof *seen);
    bool allocated = order && seen;
    generator random = {seed};
    for (size_t i = 0; allocated && i < count; i++)
        order[i] = (uint32_t)i;
    for (size_t left = count; allocated && left && found < most; left--) {
        uint32_t *drawn = order + cbic_random_below(&random, left), index = *drawn;
        *drawn = order[left - 1];
        const double *row = rows + (size_t)index * dimensions;
        uint64_t slot = 0;
        EACH (j, dimensions)
            slot = mix(slot + load_uint(8, &(double){row[j] + 0.0})); /* -0 is 0 */
        bool repeat = false;
        for (; !repeat && seen[slot & mask]; slot++) {
            repeat = true;
            EACH (j, dimensions)
                repeat &= row[j] == rows[(size_t)(seen[slot & mask] - 1) * dimensions + j];
        }
        if (!repeat)
            seen[slot & mask] = 1 + (chosen[found++] = index);
    }
    free(order);
    free(seen);
    return allocated ? (ptrdiff_t)found : -1;
}

/* Splits at the mean of the coordinate that varies most, as a k-d tree does. */
void cbic_order_by_place(const cbic_cloud *cloud, uint32_t *indices, size_t count)
{
    while (count > LEAF_SIZE) {
        const double *widest = NULL;
        double cut = 0, spread = 0;
        EACH (j, cloud->dimensions) {
            const double *x = column(cloud, j);
            double sum = 0, squares = 0;
            EACH (i, count) {
                double off = x[indices[i]] - x[indices[0]];
                sum += off;
                squares += off * off;
            }
            if (squares - sum * sum / count > spread) {
                spread = squares - sum * sum / count;
                cut = x[indices[0]] + sum / count;
                widest = x;
            }
        }
        size_t below = 0;
        for (size_t i = 0; widest && i < count; i++) {
            uint32_t index = indices[i];
            indices[i] = indices[below];
            indices[below] = index;
            below += widest[index] < cut;
        }
        if (below == 0 || below == count)
            return;
        /* Recursion takes the smaller side, which bounds its depth. */
        bool lower = below < count - below;
        cbic_order_by_place(cloud, lower ? indices : indices + below,
                            MIN(below, count - below));
        indices += lower ? below : 0;
        count = MAX(below, count - below);
    }
}
