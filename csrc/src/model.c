#include "model.h"

#include <stdlib.h>

#include "wavefront.h"

_Static_assert(sizeof(cbic_library_header) == 64, "the file's layout");
_Static_assert(sizeof(cbic_model) == 1024, "the file's layout");

static int planes_back(cbic_field field)
{
    if (field == CBIC_FIELD_LEVEL_2)
        return 2;
    return field == CBIC_FIELD_LEVEL_1 || field == CBIC_FIELD_ERROR_1;
}

static bool tap_is_valid(const cbic_model *model, cbic_group_kind kind, cbic_tap tap)
{
    if (tap.field >= CBIC_FIELD_COUNT || abs(tap.dx) > CBIC_REACH_X ||
        abs(tap.dy) > CBIC_REACH_Y)
        return false;
    /* Only levels exist before the coding starts, and only they are integers. */
    bool needs_levels = kind == CBIC_GROUP_LINEAR || kind >= CBIC_GROUP_CANDIDATES;
    if (needs_levels && tap.field > CBIC_FIELD_LEVEL_2)
        return false;
    int back = planes_back(tap.field);
    return back ? back <= model->earlier_planes : tap.dx + model->lag * tap.dy < 0;
}

static bool measure_groups(const cbic_model *model, cbic_model_shape *shape)
{
    int group = 0, tap = 0;
    for (int kind = 0;; kind++) {
        shape->first_group[kind] = group;
        shape->first_tap[kind] = tap;
        if (kind == CBIC_GROUP_KINDS)
            return group == model->group_count;
        for (; group < model->group_count && model->groups[group].kind == kind; group++) {
            int taps = model->groups[group].taps;
            if (!taps || tap + taps > CBIC_MAX_TAPS || (kind == CBIC_GROUP_EQUAL && taps % 2))
                return false;
            for (; taps; taps--)
                if (!tap_is_valid(model, kind, model->taps[tap++]))
                    return false;
        }
    }
}

static bool measure_layers(const cbic_model *model, cbic_model_shape *shape)
{
    int inputs = FIXED_INPUTS + taps_of(shape, CBIC_GROUP_LEVELS) +
                 taps_of(shape, CBIC_GROUP_ERRORS) + groups_of(shape, CBIC_GROUP_MAGNITUDE) +
                 taps_of(shape, CBIC_GROUP_EQUAL) / 2;
    if (shape->contexts)
        inputs += 1 + shape->candidates +
                  INPUTS_PER_MATCH * (shape->candidates - shape->tap_candidates);

    int layer = 0;
    shape->units[0] = inputs;
    for (; layer < CBIC_MAX_HIDDEN_LAYERS && model->hidden[layer]; layer++)
        shape->units[layer + 1] = model->hidden[layer];
    shape->units[layer + 1] = OUTPUT_CANDIDATES + shape->candidates;
    shape->layers = layer + 1;

    for (layer = 0; layer < shape->layers; layer++) {
        if (shape->units[layer] > CBIC_MAX_UNITS)
            return false;
        shape->first_weight[layer + 1] =
            shape->first_weight[layer] +
            (shape->units[layer] + 1) * ROUND_UP(shape->units[layer + 1], GROUP);
    }
    return true;
}

int cbic_model_measure(const cbic_model *model, cbic_model_shape *shape)
{
    *shape = (cbic_model_shape){0};
    if (model->lag < 2 || model->lag > CBIC_MAX_LAG ||
        model->earlier_planes > CBIC_MAX_EARLIER_PLANES ||
        model->group_count > CBIC_MAX_GROUPS ||
        !all_zero(model->reserved, sizeof model->reserved) || !measure_groups(model, shape))
        return false;

    shape->terms = taps_of(shape, CBIC_GROUP_LINEAR) - groups_of(shape, CBIC_GROUP_LINEAR);
    shape->contexts = groups_of(shape, CBIC_GROUP_CONTEXT);
    shape->tap_candidates = taps_of(shape, CBIC_GROUP_CANDIDATES);
    shape->candidates = shape->tap_candidates + shape->contexts * (model->index_slots ? 2 : 1);
    return shape->terms > 0 && shape->terms <= CBIC_MAX_TERMS &&
           shape->contexts <= CBIC_MAX_CONTEXTS &&
           shape->candidates <= (shape->contexts ? CBIC_MAX_CANDIDATES : 0) &&
           measure_layers(model, shape);
}
