/* The remove-or-replace algorithm of Wang's thesis, on a table of errors. */
#include "moves.h"
#include "structures.h"

/* Errors are floats, so gains below this are rounding. */
#define LEAST_GAIN 1e-9

enum { BLOCK = 64 };

typedef struct {
    float best, second;
    uint32_t owner, runner_up; /* candidates */
} standing;

typedef struct {
    const cbic_error_table *table;
    double weight;
    uint32_t *members;
    int count;
    standing *standings; /* of each point */
    double error;
    /* These have an entry for each candidate. */
    double *removal_cost, *savings, *swap_savings;
    bool savings_known;
    double best_removal;
} selection;

static const float *errors_of(const cbic_error_table *table, size_t point)
{
    return table->errors + point * table->candidates;
}

static standing rank_members(const selection *chosen, size_t point)
{
    standing found = {INFINITY, INFINITY, UINT32_MAX, UINT32_MAX};
    EACH (j, chosen->count) {
        uint32_t member = chosen->members[j];
        float error = errors_of(chosen->table, point)[member];
        if (error < found.best)
            found = (standing){error, found.best, member, found.owner};
        else if (error < found.second)
            found.second = error, found.runner_up = member;
    }
    return found;
}

static double removal_gain(const selection *chosen, int member)
{
    /* The last member's points have no second best, so removing it costs infinity. */
    return 2 * chosen->count - 1 -
           chosen->weight * chosen->removal_cost[chosen->members[member]];
}

/* After a removal, only the points that ranked the leaver change. */
static void take_stock(selection *chosen, const uint32_t *leaver)
{
    chosen->error = 0;
    chosen->savings_known = false;
    EACH (j, chosen->count)
        chosen->removal_cost[chosen->members[j]] = 0;
    EACH (i, chosen->table->points) {
        standing *point = chosen->standings + i;
        if (!leaver || point->owner == *leaver || point->runner_up == *leaver)
            *point = rank_members(chosen, i);
        chosen->error += point->best;
        chosen->removal_cost[point->owner] += (double)point->second - point->best;
    }
    chosen->best_removal = 0;
    EACH (j, chosen->count)
        chosen->best_removal = fmax(chosen->best_removal, removal_gain(chosen, (int)j));
}

/* Adds how much less each candidate's error is when capped at `after`, not at `before`. */
VECTORISED static void add_savings(double *restrict savings, const float *errors, size_t count,
                                   float before, float after, bool alone)
{
    EACH (c, count)
        savings[c] += (double)(alone ? before : MIN(errors[c], before)) - MIN(errors[c], after);
}

/* Fills `swap_savings`, and returns the first candidate that saves most in place of a member.
 * Another member saves no more than a removal does, and so is never chosen. */
static uint32_t best_swap(selection *chosen, int member)
{
    const cbic_error_table *table = chosen->table;
    size_t count = table->candidates;
    if (!chosen->savings_known) {
        memset(chosen->savings, 0, count * sizeof *chosen->savings);
        EACH (i, table->points) {
            float best = chosen->standings[i].best;
            add_savings(chosen->savings, errors_of(table, i), count, best, best, true);
        }
        chosen->savings_known = true;
    }
    double *savings = memcpy(chosen->swap_savings, chosen->savings, count * sizeof *savings);
    EACH (i, table->points) {
        standing point = chosen->standings[i];
        if (point.owner == chosen->members[member])
            add_savings(savings, errors_of(table, i), count, point.best, point.second, false);
    }
    uint32_t best = 0;
    EACH (c, count)
        if (savings[c] > savings[best])
            best = (uint32_t)c;
    return best;
}

static double weigh(void *search, int member, move kind, double to_beat)
{
    selection *chosen = search;
    if (kind == REMOVE)
        return removal_gain(chosen, member);
    /* No swap saves more than the whole error, so large sets never need to look for one. */
    if (chosen->weight * chosen->error < fmax(to_beat, chosen->best_removal))
        return 0;
    return chosen->weight * chosen->swap_savings[best_swap(chosen, member)];
}

static void make(void *search, int member, move kind)
{
    selection *chosen = search;
    uint32_t *place = chosen->members + member, leaver = *place;
    if (kind == REMOVE)
        memmove(place, place + 1, (--chosen->count - member) * sizeof *place);
    else
        *place = best_swap(chosen, member);
    take_stock(chosen, kind == REMOVE ? &leaver : NULL);
}

int cbic_remove_or_replace(const cbic_error_table *table, double weight, uint32_t *members,
                           int count)
{
    selection chosen = {.table = table, .weight = weight, .members = members, .count = count};
    chosen.standings = malloc(table->points * sizeof *chosen.standings);
    chosen.removal_cost = malloc(3 * table->candidates * sizeof(double));
    bool allocated = chosen.standings && chosen.removal_cost;
    if (allocated) {
        chosen.savings = chosen.removal_cost + table->candidates;
        chosen.swap_savings = chosen.savings + table->candidates;
        take_stock(&chosen, NULL);
        double least_gain = LEAST_GAIN * fmax(1, weight * chosen.error);
        cbic_descend(&(descent){&chosen, &chosen.count, weigh, make, least_gain,
                                .cancel = table->cancel});
    }
    free(chosen.standings);
    free(chosen.removal_cost);
    return allocated ? chosen.count : -1;
}

/* Keeps the first of a block's sums that is the least so far. */
INLINE bool improve(const float *sums, size_t width, size_t first, float *least, uint32_t *best)
{
    int lower = 0;
    EACH (c, width)
        lower |= sums[c] < *least;
    for (size_t c = 0; lower && c < width; c++)
        if (sums[c] < *least)
            *least = sums[c], *best = (uint32_t)(first + c);
    return lower;
}

/* Over the points of `rows`, or all of them, with each error capped if there are `caps`. */
INLINE void sum_block(const cbic_error_table *table, size_t first, size_t width,
                      const uint32_t *rows, size_t count, const float *caps,
                      float *restrict sums)
{
    EACH (c, BLOCK)
        sums[c] = 0;
    EACH (k, count) {
        const float *errors = errors_of(table, rows ? rows[k] : k) + first;
        if (width == BLOCK)
            EACH (c, BLOCK)
                sums[c] += caps ? MIN(errors[c], caps[k]) : errors[c];
        else
            EACH (c, width)
                sums[c] += caps ? MIN(errors[c], caps[k]) : errors[c];
    }
}

/* A block of columns at a time, which stays in the cache. */
VECTORISED void cbic_locally_best(const cbic_error_table *table, const uint32_t *neighbours,
                                  size_t each, uint32_t *best, float *least)
{
    EACH (i, table->points)
        least[i] = INFINITY;
    for (size_t first = 0; first < table->candidates && !is_set(table->cancel); first += BLOCK)
        EACH (i, table->points) {
            float sums[BLOCK];
            size_t width = MIN(BLOCK, table->candidates - first);
            sum_block(table, first, width, neighbours + i * each, each, NULL, sums);
            improve(sums, width, first, least + i, best + i);
        }
}

typedef struct {
    const cbic_error_table *table;
    int count;
    uint32_t *tried, *best;
    float least;
} enumeration;

/* `caps` has each point's error under the first `depth` members, and room for deeper rows. */
VECTORISED static void enumerate(enumeration *all, int depth, size_t first, float *caps)
{
    const cbic_error_table *table = all->table;
    size_t end = table->candidates - (all->count - 1 - depth);
    if (depth + 1 == all->count) {
        for (; first < end; first += BLOCK) {
            float sums[BLOCK];
            size_t width = MIN(BLOCK, end - first);
            sum_block(table, first, width, NULL, table->points, caps, sums);
            if (improve(sums, width, first, &all->least, all->tried + depth))
                memcpy(all->best, all->tried, all->count * sizeof *all->best);
        }
        return;
    }
    float *deeper = caps + table->points;
    for (size_t c = first; c < end && !is_set(table->cancel); c++) {
        all->tried[depth] = (uint32_t)c;
        EACH (i, table->points)
            deeper[i] = MIN(caps[i], errors_of(table, i)[c]);
        enumerate(all, depth + 1, c + 1, deeper);
    }
}

int cbic_search_exactly(const cbic_error_table *table, uint32_t *members, int count)
{
    enumeration all = {table, count, malloc(count * sizeof *members), members, INFINITY};
    float *caps = malloc(count * table->points * sizeof *caps);
    bool allocated = all.tried && caps;
    if (allocated) {
        EACH (i, table->points)
            caps[i] = INFINITY;
        enumerate(&all, 0, 0, caps);
    }
    free(all.tried);
    free(caps);
    return allocated ? 0 : -1;
}
