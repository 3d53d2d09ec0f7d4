/* One structure's intensity and cost, and the labels that follow. */
#include "scene.h"

/* A defining point need not be stated more finely than a few standard errors, in nats. */
#define ROUGHNESS 1.5

enum { LABEL_BLOCK = 2048, FADING_GAPS = 2, RUN = 32 };

double cbic_extent_size(const cbic_structure *model)
{
    double size = 1;
    EACH (a, model->form.rank)
        size *= model->high[a] - model->low[a];
    return size;
}

/* In nats: a count, and each defining point as finely as the members fix it. */
double cbic_cost(const stage *stage, const cbic_structure *model)
{
    const cbic_form *form = &model->form;
    double log_mass = log(model->mass);
    double precision = codimension(form) * (log(model->width) - log_mass / 2) +
                       log(cbic_extent_size(model)) - form->rank * log_mass;
    return form->points * fmax(log(stage->bulk_volume) - precision - ROUGHNESS, 1) +
           log((double)stage->points.count);
}

profile cbic_profile(const cbic_structure *model)
{
    double across = codimension(&model->form), variance = square(model->width);
    return (profile){
        .peak = model->mass / cbic_extent_size(model) * pow(2 * M_PI * variance, -across / 2),
        .falloff = -0.5 / variance,
        /* Four deviations for one dimension across, and about as rare a tail for more. */
        .reach = (float)(variance * square(3 + sqrt(across))),
    };
}

bool cbic_gathering_open(gathering *near, size_t room, int dimensions)
{
    room += 72; /* so that columns do not share cache sets */
    *near = (gathering){
        .coordinates = malloc(room * (dimensions + CBIC_MOST_RANK + 3) * sizeof(double)),
        .squared = malloc(room * sizeof(float)),
        .indices = malloc(2 * room * sizeof(uint32_t)),
    };
    if (!near->coordinates || !near->squared || !near->indices)
        return false;
    near->cloud = (cbic_cloud){near->coordinates, 0, room, dimensions};
    near->along = near->coordinates + room * dimensions;
    near->weights = near->along + room * CBIC_MOST_RANK;
    near->gains = near->weights + room;
    near->inside = near->gains + room;
    near->slots = (int32_t *)near->indices + room;
    return true;
}

void cbic_gathering_close(gathering *near)
{
    free(near->coordinates);
    free(near->squared);
    free(near->indices);
}

void cbic_gather(gathering *near, const cbic_cloud *points, size_t count)
{
    near->cloud.count = count;
    EACH (j, points->dimensions) {
        double *to = near->coordinates + j * near->cloud.stride;
        const double *from = column(points, j);
        EACH (i, count)
            to[i] = from[near->indices[i]];
    }
}

VECTORISED void cbic_gather_near(gathering *near, const cbic_structure *model,
                                 const cbic_cloud *points, float *squared)
{
    const shape_unit *unit = cbic_unit_of(&model->form);
    float reach = cbic_profile(model).reach;
    size_t count = 0, total = points->count;
    uint32_t *indices = near->indices;
    unit->measure(&model->form, model->shape, points, squared);
    /* A run at a time, as a mask: few points are within reach of a thin structure. */
    for (size_t first = 0; first < total; first += RUN) {
        uint32_t within = 0;
        if (first + RUN <= total)
#pragma GCC unroll 1
            for (uint32_t i = 0; i < RUN; i++)
                within |= (uint32_t)(squared[first + i] <= reach) << i;
        else
            EACH (i, total - first)
                within |= (uint32_t)(squared[first + i] <= reach) << i;
        for (; within; within &= within - 1)
            indices[count++] = (uint32_t)first + __builtin_ctz(within);
    }
    EACH (i, count)
        near->squared[i] = squared[indices[i]];
    cbic_gather(near, points, count);
    locate_near(model, near);
}

VECTORISED double cbic_mean_squared_distance(const gathering *near)
{
    size_t count = near->cloud.count;
    return SUM(i, count, near->weights[i] * near->squared[i]) / SUM(i, count, near->weights[i]);
}

/* The log of each near point's intensity, in its weight. The outermost members only roughly
 * mark where a structure ends, so it fades beyond them, over a few gaps between points. */
VECTORISED static void weigh_softly(const cbic_structure *model, gathering *near)
{
    profile own = cbic_profile(model);
    size_t count = near->cloud.count;
    double *restrict logs = near->weights, log_peak = log(own.peak);
    EACH (i, count)
        logs[i] = log_peak + own.falloff * near->squared[i];
    EACH (a, model->form.rank) {
        const double *at = positions(near, a), low = model->low[a], high = model->high[a];
        double rate = model->mass / (high - low) / FADING_GAPS;
        EACH (i, count)
            logs[i] -= rate * MAX(MAX(low - at[i], at[i] - high), 0);
    }
}

static void label_block(const cbic_findings *found, const cbic_cloud *block, gathering *near,
                        int32_t *labels)
{
    float squared[LABEL_BLOCK];
    double best[LABEL_BLOCK], log_background = log(found->background);
    EACH (i, block->count)
        labels[i] = -1, best[i] = log_background;
    /* Clutter goes first: it adds up with the background, and a structure must outweigh it all.
     */
    EACH (turn, 2 * found->count) {
        int32_t k = (int32_t)turn % found->count;
        const cbic_structure *model = found->structures + k;
        if (model->clutter != (turn < (size_t)found->count))
            continue;
        cbic_gather_near(near, model, block, squared);
        weigh_softly(model, near);
        EACH (i, near->cloud.count) {
            uint32_t point = near->indices[i];
            double lead = near->weights[i] - best[point];
            if (model->clutter)
                best[point] += fmax(lead, 0) + log1p(exp(-fabs(lead)));
            else if (lead > 0)
                best[point] = near->weights[i], labels[point] = k;
        }
    }
}

int cbic_label(const cbic_findings *found, const cbic_cloud *points, int32_t *labels)
{
    gathering near;
    bool allocated = cbic_gathering_open(&near, LABEL_BLOCK, points->dimensions);
    for (size_t first = 0; allocated && first < points->count; first += LABEL_BLOCK) {
        cbic_cloud block = *points;
        block.columns += first;
        block.count = MIN(LABEL_BLOCK, points->count - first);
        label_block(found, &block, &near, labels + first);
    }
    cbic_gathering_close(&near);
    return allocated ? 0 : -1;
}
