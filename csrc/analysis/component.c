/* Fits one component against the intensity of all the rest. */
#include "scene.h"

enum { MOST_STEPS = 16 };

static double least_mass(const cbic_form *form)
{
    return 2 + form->points;
}

void cbic_weigh_members(const scene *scene, component *part)
{
    gathering *near = &scene->stage->near;
    EACH (i, part->count) {
        member one = part->members[i];
        near->indices[i] = one.index;
        near->weights[i] = one.intensity / (one.intensity + intensity_at(scene, one.index));
    }
    cbic_gather(near, &scene->stage->points, part->count);
}

VECTORISED bool cbic_fit_model(stage *stage, cbic_structure *model)
{
    const cbic_form *form = &model->form;
    const shape_unit *unit = cbic_unit_of(form);
    gathering *near = &stage->near;
    size_t count = near->cloud.count;
    double d = form->dimensions;
    stage->work += count * (10 + d * d / 4) + 20 * d * d * d;
    model->mass = SUM(i, count, near->weights[i]);
    if (model->mass < least_mass(form) ||
        !unit->fit(form, &near->cloud, near->weights, model->shape))
        return false;
    unit->measure(form, model->shape, &near->cloud, near->squared);
    model->noise = sqrt(model->mass * cbic_mean_squared_distance(near) /
                        (MAX(codimension(form), 1) * (model->mass - form->points)));
    model->width = fmax(model->noise, LEAST_WIDTH);
    /* A line or a plane as thick as this is only the outline of the outliers. */
    model->clutter = !codimension(form) || (form->rank && model->noise > NARROWEST_CLUTTER);
    locate_near(model, near);
    cbic_square_up(model, near);
    cbic_enclose(model, near);
    return true;
}

/* These two are good to five digits, and unlike libm's they are vectorised. */
static inline float exp_of(float value)
{
    float power = value * (float)M_LOG2E + 127.5f;
    int32_t whole = (int32_t)power, bits = whole << 23;
    float x = (power - (float)whole - 0.5f) * (float)M_LN2, scale;
    memcpy(&scale, &bits, sizeof scale);
    return scale *
           (1 + x * (1 + x * (1 / 2.f + x * (1 / 6.f + x * (1 / 24.f + x * (1 / 120.f))))));
}

static inline float log_of(float positive)
{
    int32_t bits;
    memcpy(&bits, &positive, sizeof bits);
    int32_t exponent = (bits - 0x3F3504F3) >> 23; /* that of the square root of a half */
    bits -= exponent * (1 << 23);
    memcpy(&positive, &bits, sizeof bits);
    float x = (positive - 1) / (positive + 1), x2 = x * x;
    return (float)exponent * (float)M_LN2 + 2 * x * (1 + x2 * (1 / 3.f + x2 * (1 / 5.f)));
}

/* Leaves each near point's intensity in its weight. */
VECTORISED static void weigh_near(const scene *scene, profile own)
{
    gathering *near = &scene->stage->near;
    size_t count = near->cloud.count;
    double *restrict intensities = near->weights, *restrict gains = near->gains;
    const float *squared = near->squared;
    EACH (i, count)
        gains[i] = intensity_at(scene, near->indices[i]);
    EACH (i, count) {
        intensities[i] = own.peak * exp_of((float)own.falloff * squared[i]);
        gains[i] = log_of((float)MIN(1 + intensities[i] / gains[i], 1e38));
    }
}

VECTORISED double cbic_find_members(const scene *scene, component *part, bool scan)
{
    stage *stage = scene->stage;
    gathering *near = &stage->near;
    cbic_structure *model = &part->model;
    cbic_gather_near(near, model, &stage->points, stage->squared);
    stage->work += measuring_work(&model->form, stage->points.count) + 10.0 * near->cloud.count;
    if (near->cloud.count < least_mass(&model->form))
        return -INFINITY;
    weigh_near(scene, cbic_profile(model));
    if (scan) {
        double density = model->mass / cbic_extent_size(model);
        cbic_scan_extent(model, near, density);
        model->mass = density * cbic_extent_size(model);
    }

    member *members = realloc(part->members, near->cloud.count * sizeof *members);
    if (!members) {
        stage->out_of_memory = true;
        return -INFINITY;
    }
    size_t count = 0, near_count = near->cloud.count;
    cbic_mark_inside(model, near);
    double gain = SUM(i, near_count, near->inside[i] * near->gains[i]);
    EACH (i, near_count) {
        members[count] = (member){near->indices[i], 0, near->weights[i]};
        count += near->inside[i] > 0;
    }
    part->members = members;
    part->count = count;
    return count < least_mass(&model->form) ? -INFINITY
                                            : gain - model->mass - cbic_cost(stage, model);
}

double cbic_step(const scene *scene, component *part)
{
    return cbic_fit_model(scene->stage, &part->model) ? cbic_find_members(scene, part, true)
                                                      : -INFINITY;
}

double cbic_refine(const scene *scene, component *part, double widest)
{
    double gain = cbic_step(scene, part), before = -INFINITY;
    for (int step = 1; step < MOST_STEPS && gain > before + 0.2 + 0.005 * fabs(gain); step++) {
        /* At this pace it would never pay. */
        if (gain + 4 * (gain - before) < 0)
            break;
        if (step > 1 && part->model.width > widest)
            break;
        before = gain;
        cbic_weigh_members(scene, part);
        gain = cbic_step(scene, part);
    }
    return gain;
}
