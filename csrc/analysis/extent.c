/* How far a structure reaches: a box of positions on its shape. */
#include "scene.h"

/* A point with less of a share does not hold the box open. */
#define LEAST_SHARE 0.05

enum { ANGLES = 32, MOST_SLICES = 256 };

/* The product of the fourth moments along a turned pair of axes. */
static double bulge(const double moments[5], double c, double s)
{
    double even = 6 * c * c * s * s * moments[2], c4 = square(c * c), s4 = square(s * s);
    double odd = 4 * c * s;
    return (c4 * moments[0] + odd * (c * c * moments[1] + s * s * moments[3]) + even +
            s4 * moments[4]) *
           (s4 * moments[0] - odd * (s * s * moments[1] + c * c * moments[3]) + even +
            c4 * moments[4]);
}

/* Variances cannot tell how a square lies, but its fourth moments are least along its edges. */
VECTORISED void cbic_square_up(cbic_structure *model, gathering *near)
{
    const cbic_form *form = &model->form;
    int d = form->dimensions;
    size_t count = near->cloud.count;
    const double *w = near->weights;
    EACH (b, form->rank)
        EACH (a, b) {
            const double *u = positions(near, a), *v = positions(near, b);
            double moments[5] = {
                SUM(i, count, w[i] * u[i] * u[i] * u[i] * u[i]),
                SUM(i, count, w[i] * u[i] * u[i] * u[i] * v[i]),
                SUM(i, count, w[i] * u[i] * u[i] * v[i] * v[i]),
                SUM(i, count, w[i] * u[i] * v[i] * v[i] * v[i]),
                SUM(i, count, w[i] * v[i] * v[i] * v[i] * v[i]),
            };
            double angle = -M_PI / 4, least = INFINITY, cosine = 1, sine = 0;
            double c = cos(angle), s = sin(angle), step = M_PI / 2 / ANGLES;
            for (int k = 0; k < ANGLES; k++, turn_axes(&c, &s, 1, cos(step), -sin(step)))
                if (bulge(moments, c, s) < least)
                    least = bulge(moments, c, s), cosine = c, sine = s;
            turn_axes(AXIS(model->shape, a, d), AXIS(model->shape, b, d), d, cosine, sine);
            turn_axes(positions(near, a), positions(near, b), (int)count, cosine, sine);
        }
}

/* A structure is at least as long as it is thick. */
static void set_side(cbic_structure *model, size_t axis, double low, double high)
{
    double least = codimension(&model->form) ? sqrt(12) * model->width : NARROWEST_CLUTTER;
    /* The slack keeps the outermost members inside, whatever the rounding. */
    double margin = fmax(least - (high - low), 0) / 2 + 1e-7;
    model->low[axis] = low - margin;
    model->high[axis] = high + margin;
}

/* Sets a side to the positions whose `merits` are at least `enough`. */
INLINE void fit_side(cbic_structure *model, const gathering *near, size_t axis,
                     const double *merits, double enough)
{
    const double *at = positions(near, axis);
    size_t count = near->cloud.count;
    double low = LEAST(i, count, at[i] + (merits[i] >= enough ? 0 : INFINITY));
    double high = GREATEST(i, count, at[i] - (merits[i] >= enough ? 0 : INFINITY));
    set_side(model, axis, low <= high ? low : 0, low <= high ? high : 0);
}

VECTORISED void cbic_enclose(cbic_structure *model, const gathering *near)
{
    EACH (a, model->form.rank)
        fit_side(model, near, a, near->weights, LEAST_SHARE);
}

VECTORISED void cbic_mark_inside(const cbic_structure *model, gathering *near)
{
    double *restrict inside = near->inside;
    size_t count = near->cloud.count;
    EACH (i, count)
        inside[i] = 1;
    EACH (a, model->form.rank) {
        const double *at = positions(near, a), low = model->low[a], high = model->high[a];
        EACH (i, count)
            inside[i] *= ((at[i] >= low) & (at[i] <= high)) ? 1.0 : 0.0;
    }
}

/* In place of a sort: what each slice of the box would gain, less the price of its area. */
typedef struct {
    double low, width;
    int count;
    double worth[MOST_SLICES];
} slices;

INLINE void cut_slices(slices *cut, const cbic_structure *model, gathering *near, int axis,
                       double density)
{
    const double *at = positions(near, axis), *inside = near->inside, *gains = near->gains;
    double low = model->low[axis], side = model->high[axis] - low;
    size_t count = near->cloud.count;
    int parts = (int)MIN(8 * count, MOST_SLICES);
    *cut = (slices){.low = low, .width = side / parts, .count = parts};
    double price = density * cbic_extent_size(model) / parts, scale = parts / side;
    EACH (s, parts)
        cut->worth[s] = -price;
    cbic_mark_inside(model, near);
    int32_t *restrict slots = near->slots;
    EACH (i, count)
        slots[i] = (int32_t)MIN(MAX((at[i] - low) * scale, 0), parts - 1);
    EACH (i, count)
        cut->worth[slots[i]] += inside[i] * gains[i];
}

/* The run of slices whose worth, times `sign`, sums to most. */
static double best_run(const slices *cut, double sign, double *low, double *high)
{
    double best = 0, total = 0;
    int first = 0, last = -1;
    for (int s = 0, start = 0; s < cut->count; s++) {
        start = total > 0 ? start : s;
        total = MAX(total, 0) + sign * cut->worth[s];
        if (total > best)
            best = total, first = start, last = s;
    }
    *low = cut->low + first * cut->width;
    *high = cut->low + (last + 1) * cut->width;
    return best;
}

/* Refitting alone could never grow an extent, since points outside have no share. */
VECTORISED void cbic_scan_extent(cbic_structure *model, gathering *near, double density)
{
    for (int a = 0; a < model->form.rank; a++) {
        const double *at = positions(near, a);
        double low = model->low[a], high = model->high[a], reach = 2 * (high - low);
        slices cut;
        set_side(model, a, fmax(low - reach, LEAST(i, near->cloud.count, at[i])),
                 fmin(high + reach, GREATEST(i, near->cloud.count, at[i])));
        cut_slices(&cut, model, near, a, density);
        best_run(&cut, 1, model->low + a, model->high + a);
        cbic_mark_inside(model, near);
        fit_side(model, near, a, near->inside, 1);
    }
}

VECTORISED double cbic_widest_gap(const cbic_structure *model, gathering *near, int *axis,
                                  double *position)
{
    double best = 0, low, high;
    for (int a = 0; a < model->form.rank; a++) {
        slices cut;
        cut_slices(&cut, model, near, a, model->mass / cbic_extent_size(model));
        double gain = best_run(&cut, -1, &low, &high);
        if (gain > best)
            best = gain, *axis = a, *position = (low + high) / 2;
    }
    return best;
}

double cbic_patchiness(const cbic_structure *model, const gathering *near)
{
    int rank = model->form.rank, cells = 1;
    int along = MAX((int)pow(fmin(model->mass / 3, MOST_SLICES), 1.0 / MAX(rank, 1)), 1);
    double shares[MOST_SLICES] = {0};
    EACH (i, near->cloud.count) {
        int cell = 0;
        EACH (a, rank) {
            double at =
                (positions(near, a)[i] - model->low[a]) / (model->high[a] - model->low[a]);
            cell = cell * along + (int)fmin(fmax(at * along, 0), along - 1);
        }
        shares[cell] += near->weights[i];
    }
    EACH (a, rank)
        cells *= along;
    double mean = SUM(cell, (size_t)cells, shares[cell]) / cells;
    return SUM(cell, (size_t)cells, square(shares[cell] - mean)) / cells / mean;
}
