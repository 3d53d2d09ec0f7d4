#include "model.h"

#include <stdlib.h>

#include "wavefront.h"

_Static_assert(sizeof(cbic_library_header) == 64, "the file's layout");
_Static_assert(sizeof(cbic_model) == 2048, "the file's layout");

static int planes_back(cbic_field field)
{
    if (field == CBIC_FIELD_LEVEL_2)
        return 2;
    return field == CBIC_FIELD_LEVEL_1 || field == CBIC_FIELD_ERROR_1;
}

static bool tap_is_valid(const cbic_model *model, cbic_group_kind kind, cbic_tap tap)
{
    if (tap.field >= CBIC_FIELD_COUNT || abs(tap.dx) > CBIC_REACH_X ||
        abs(tap.dy) > CBIC_REACH_Y || abs(tap.dx + model->lag * tap.dy) > CBIC_REACH_DIAGONALS)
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
            if ((!taps && kind != CBIC_GROUP_SEEN) ||
                (kind == CBIC_GROUP_LOCAL && taps > CBIC_MAX_LOCAL_TERMS) ||
                tap + taps > CBIC_MAX_TAPS || (kind == CBIC_GROUP_EQUAL && taps % 2))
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
    inputs += INPUTS_PER_LOCAL_FIT * shape->local_fits + (shape->local_fits > 0);
    if (taps_of(shape, CBIC_GROUP_PAST))
        inputs += PAST_VOTES * INPUTS_PER_VOTE;
    if (shape->contexts)
        inputs += 1 + shape->candidates +
                  INPUTS_PER_MATCH * (shape->candidates - shape->tap_candidates);

    int layer = 0;
    shape->units[0] = inputs;
    for (; layer < CBIC_MAX_HIDDEN_LAYERS && model->hidden[layer]; layer++)
        shape->units[layer + 1] = model->hidden[layer];
    shape->first_share_output = COMPONENT_OUTPUTS * shape->components;
    shape->first_tally_output = shape->first_share_output + shape->components - 1;
    shape->first_candidate_output = shape->first_tally_output + TALLY_FEATURES * shape->tallies;
    shape->units[layer + 1] = shape->first_candidate_output + shape->candidates;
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

static bool measure_patches(const cbic_model *model, cbic_model_shape *shape)
{
    const cbic_tree *tree = &model->tree;
    int taps_per_pixel = 1 + model->earlier_planes;
    for (int group = shape->first_group[CBIC_GROUP_TIER];
         group < shape->first_group[CBIC_GROUP_TIER + 1]; group++)
        if (model->groups[group].taps % taps_per_pixel)
            return false;
    shape->patch_size = taps_of(shape, CBIC_GROUP_TIER) / taps_per_pixel;
    bool stands_alone = model->group_count == groups_of(shape, CBIC_GROUP_LINEAR) +
                                                  groups_of(shape, CBIC_GROUP_TIER) &&
                        model->learning_rate == 0;
    return stands_alone && taps_per_pixel <= 2 && shape->patch_size <= CBIC_MAX_PATCH &&
           tree->node_count && tree->beam - 1u < CBIC_MAX_NEIGHBOURS &&
           tree->neighbours - 1u < CBIC_MAX_NEIGHBOURS && tree->element_size - 1u < 2 &&
           all_zero(tree->reserved, sizeof tree->reserved);
}

/* The context must stay within reach from every corner of the window. */
static bool past_is_valid(const cbic_model *model, const cbic_model_shape *shape)
{
    int size = taps_of(shape, CBIC_GROUP_PAST), columns = model->past_reach[0],
        rows = model->past_reach[1];
    for (int i = 0; i < size; i++) {
        cbic_tap tap = model->taps[shape->first_tap[CBIC_GROUP_PAST] + i];
        int back = columns + model->lag * rows;
        if (abs(tap.dx) + columns > CBIC_REACH_X || abs(tap.dy) + rows > CBIC_REACH_Y ||
            abs(tap.dx + model->lag * tap.dy) + back > CBIC_REACH_DIAGONALS)
            return false;
    }
    return size ? columns && size >= CENTRE_TAPS && size <= CBIC_MAX_PATCH : !columns && !rows;
}

int cbic_model_measure(const cbic_model *model, cbic_model_shape *shape)
{
    *shape = (cbic_model_shape){0};
    if (model->lag < 2 || model->lag > CBIC_MAX_LAG ||
        model->earlier_planes > CBIC_MAX_EARLIER_PLANES ||
        model->group_count > CBIC_MAX_GROUPS ||
        !all_zero(model->reserved, sizeof model->reserved) ||
        !all_zero(model->padding, sizeof model->padding) || !measure_groups(model, shape))
        return false;

    shape->terms = taps_of(shape, CBIC_GROUP_LINEAR) - groups_of(shape, CBIC_GROUP_LINEAR);
    shape->contexts = groups_of(shape, CBIC_GROUP_CONTEXT);
    shape->tap_candidates = taps_of(shape, CBIC_GROUP_CANDIDATES);
    shape->candidates = shape->tap_candidates + shape->contexts * (model->index_slots ? 2 : 1);
    shape->components = model->components;
    shape->tallies =
        groups_of(shape, CBIC_GROUP_SEEN) + groups_of(shape, CBIC_GROUP_SEEN_RELATIVE);
    shape->local_fits = groups_of(shape, CBIC_GROUP_LOCAL);
    for (int fit = 0; fit < shape->local_fits; fit++)
        shape->local_sums +=
            triangle(model->groups[shape->first_group[CBIC_GROUP_LOCAL] + fit].taps + 1);
    return past_is_valid(model, shape) && shape->components > 0 &&
           shape->components <= CBIC_MAX_COMPONENTS && shape->tallies <= CBIC_MAX_TALLIES &&
           shape->local_fits <= CBIC_MAX_LOCAL_FITS && shape->terms > 0 &&
           shape->terms <= CBIC_MAX_TERMS && shape->contexts <= CBIC_MAX_CONTEXTS &&
           shape->candidates <= (shape->contexts ? CBIC_MAX_CANDIDATES : 0) &&
           (groups_of(shape, CBIC_GROUP_TIER)
                ? measure_patches(model, shape)
                : all_zero(&model->tree, sizeof model->tree) && measure_layers(model, shape));
}
