/* Explains an encoding. A level's cost is read back from the coder's steps, so
 * it is what the stream really spends; other levels are tried and taken back. */
#ifndef CBIC_PROBE_H
#define CBIC_PROBE_H

#include "thesis.h"

enum { MODE_REACH = 6 };

/* Adds the bits of every pass since step `first` to each of `count` pixels. */
static void add_costs(const coder *coder, size_t first, int count, float *bits)
{
    for (; first < coder->turn; first += ROUND_UP(count, GROUP))
        for (int at = 0; at < count; at += LANES) {
            vi slots = (vi)(load_u(coder->steps + first + at) >> SLOT_BITS) + 1;
            store(bits + at, load(bits + at) + (float)SLOT_BITS - log2_of(to_float(slots)));
        }
}

static void cost_of_levels(wavefront *front, int count, const float *levels, float *bits)
{
    size_t turn = front->coder.turn;
    memcpy(front->batch + CBIC_ROW_LEVEL * ROW, levels, count * sizeof *levels);
    memset(bits, 0, MAX_DIAGONAL * sizeof *bits);
    if (front->shape.patch_size)
        code_by_kernel(ENCODING, front, count);
    else
        code_levels(ENCODING, false, front->shape.contexts, front, count);
    add_costs(&front->coder, turn, count, bits);
    front->coder.turn = turn;
}

static void find_means(const wavefront *front, int count, float *means)
{
    kernel_bins bins = {.kernel = read_kernel(front->kernel_codes), .top = front->top};
    for (int i = 0; i < count && front->shape.patch_size; i++) {
        double sum = 0;
        bins.list = &front->neighbours[i];
        weigh_neighbours(&bins);
        for (int k = 0; k < bins.list->count; k++)
            sum += (double)bins.weights[k] * bins.list->levels[k];
        means[i] = sum / MAX(bins.total, 1);
    }
    for (int at = 0; at < count && !front->shape.patch_size; at += LANES) {
        mixture m;
        read_mixture(front->batch + at, front->shape.components, &m);
        store(means + at, summarise(&m).mean);
    }
}

static float within_levels(const wavefront *front, float level)
{
    return rintf(fminf(fmaxf(level, 0), front->top));
}

/* The most probable level is sought near the mean, then among the candidates. */
static void find_modes(wavefront *front, int count, const float *means, float *modes)
{
    float tried[MAX_DIAGONAL], bits[MAX_DIAGONAL], least[MAX_DIAGONAL];
    for (int attempt = 0; attempt <= 2 * MODE_REACH + front->shape.candidates; attempt++) {
        int candidate = attempt - 2 * MODE_REACH - 1,
            offset = attempt % 2 ? -(attempt + 1) / 2 : attempt / 2;
        for (int i = 0; i < count; i++)
            tried[i] = within_levels(
                front, candidate < 0
                           ? means[i] + offset
                           : front->batch[(CBIC_ROW_CANDIDATES + candidate) * ROW + i]);
        cost_of_levels(front, count, tried, bits);
        for (int i = 0; i < count; i++)
            if (!attempt || bits[i] < least[i]) {
                least[i] = bits[i];
                modes[i] = tried[i];
            }
    }
}

static void trace_distribution(wavefront *front, int count, int pixel, float mean)
{
    probe *probe = front->probe;
    float tried[MAX_DIAGONAL] = {0}, bits[MAX_DIAGONAL];
    int first = MAX(
        MIN((int)within_levels(front, mean) - CBIC_TRACED / 2, front->top + 1 - CBIC_TRACED),
        0);
    probe->traced = MIN(CBIC_TRACED, front->top + 1);
    for (int i = 0; i < probe->traced; i++) {
        tried[pixel] = probe->traced_levels[i] = first + i;
        cost_of_levels(front, count, tried, bits);
        probe->traced_bits[i] = bits[pixel];
    }
}

static size_t canvas_index(const wavefront *front, diagonal d, int position)
{
    int y = d.first_row + position;
    return (size_t)y * front->width + d.number - front->lag * y;
}

static size_t batch_index(const wavefront *front, diagonal d, int column)
{
    const float *position = front->batch + ROW_POSITION * ROW + column;
    return canvas_index(front, d, front->shape.contexts ? (int)load_uint(4, position) : column);
}

/* After the repeats of a diagonal, whose guesses are in its error cells. */
static void probe_repeats(wavefront *front, diagonal d, size_t first_step)
{
    probe *probe = front->probe;
    float bits[MAX_DIAGONAL] = {0};
    add_costs(&front->coder, first_step, d.count, bits);
    for (int i = 0; i < d.count; i++) {
        size_t index = canvas_index(front, d, i);
        probe->costs[index] = bits[i] * CBIC_COST_UNIT;
        probe->modes[index] = own_cells(front, d, CBIC_FIELD_ERROR)[i];
        if (index == probe->chosen) {
            probe->traced = 1;
            probe->traced_levels[0] = probe->modes[index];
            probe->traced_bits[0] = bits[i];
        }
    }
}

/* Before a batch is coded. */
static void probe_batch(wavefront *front, diagonal d, int count)
{
    probe *probe = front->probe;
    float levels[MAX_DIAGONAL], means[MAX_DIAGONAL], modes[MAX_DIAGONAL], bits[MAX_DIAGONAL];
    const bool searches = front->shape.contexts;
    memcpy(levels, front->batch + CBIC_ROW_LEVEL * ROW, count * sizeof *levels);
    find_means(front, count, means);
    find_modes(front, count, means, modes);

    for (int i = 0; i < count; i++) {
        size_t index = batch_index(front, d, i);
        if (index == probe->chosen)
            trace_distribution(front, count, i, means[i]);
    }
    cost_of_levels(front, count, levels, bits);
    for (int i = 0; i < count; i++) {
        size_t index = batch_index(front, d, i);
        probe->costs[index] =
            (searches ? probe->costs[index] : 0) + (int32_t)(bits[i] * CBIC_COST_UNIT);
        /* A broken repeat was still the most probable level. */
        if (!searches || front->batch[ROW_REFUTED * ROW + i] == ABSENT)
            probe->modes[index] = modes[i];
    }
}

#endif
