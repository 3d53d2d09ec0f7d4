/* Builds the patch tree by k-means within k-means, moving the patches in place. */
#include "patch_tree.h"

#include <math.h>
#include <stdlib.h>

#include "library.h"
#include "wavefront.h"

enum { BRANCHES = 64, LEAF = 256, SAMPLES_PER_BRANCH = 48, ROUNDS = 6, MAX_DEPTH = 8 };

patch_tree cbic_open_patch_tree(const uint8_t *file, const cbic_model *model,
                                const cbic_model_shape *shape)
{
    const cbic_tree *tree = &model->tree;
    return (patch_tree){
        .nodes = (const cbic_node *)(file + tree->nodes_offset),
        .centres = {file + tree->centres_offset, sizeof(float), shape->patch_size,
                    tree->node_count},
        .patches = {file + tree->patches_offset, tree->element_size, shape->patch_size + 1,
                    tree->patch_count},
        .beam = tree->beam,
        .neighbours = tree->neighbours,
        .budget = tree->budget,
    };
}

/* base^-(eighths / 8), by square roots, since pow differs between CPUs. */
static float inverse_power(int base, int eighths)
{
    double root = sqrt(sqrt(sqrt(base))), power = 1;
    for (; eighths > 0; eighths--)
        power /= root;
    return power;
}

void cbic_weigh_tiers(const cbic_model *model, const cbic_model_shape *shape,
                      int falloff_eighths, patch_query *query)
{
    int tiers = groups_of(shape, CBIC_GROUP_TIER), pixel = 0;
    float node_total = 0, patch_total = 0;
    for (int tier = 0; tier < tiers; tier++) {
        int taps = model->groups[shape->first_group[CBIC_GROUP_TIER] + tier].taps;
        for (int left = taps / (1 + model->earlier_planes); left; left--, pixel++) {
            node_total += query->node_weights[pixel] = tiers - tier;
            patch_total += query->patch_weights[pixel] =
                inverse_power(tier + 1, falloff_eighths);
        }
    }
    while (pixel--) {
        query->node_weights[pixel] /= node_total;
        query->patch_weights[pixel] /= patch_total;
    }
}

typedef struct {
    const kernel_table *kernels;
    const int *cancel;
    patch_query query;
    int size, element_size; /* of a context, and of each of its pixels */
    size_t record_size;
    uint8_t *records, *labels;
    cbic_node *nodes;
    float *centres; /* in blocks */
    uint32_t node_count, node_capacity, draws;
} builder;

static float *centre_element(const builder *b, float *blocks, uint32_t number, int dimension)
{
    return blocks + ((size_t)number / GROUP * b->size + dimension) * GROUP + number % GROUP;
}

static void load_query(builder *b, size_t patch)
{
    const uint8_t *record = b->records + patch * b->record_size;
    for (int i = 0; i < b->size; i++)
        b->query.context[i] =
            b->element_size == 1 ? element_at(1, record, i) : element_at(2, record, i);
}

static void load_any(builder *b, cbic_node range)
{
    load_query(b, range.first + scramble(++b->draws) % range.count);
}

static void find_centres(builder *b, cbic_node range, vector_set *set, float *centres)
{
    for (uint32_t k = 0; k < set->count; k++) {
        load_any(b, range);
        for (int i = 0; i < b->size; i++)
            *centre_element(b, centres, k, i) = b->query.context[i];
    }
    for (int round = 0; round < ROUNDS; round++) {
        float sums[BRANCHES][CBIC_MAX_PATCH] = {0};
        int members[BRANCHES] = {0};
        for (uint32_t n = 0; n < SAMPLES_PER_BRANCH * set->count; n++) {
            load_any(b, range);
            int k = b->kernels->closest(set, &b->query);
            members[k]++;
            for (int i = 0; i < b->size; i++)
                sums[k][i] += b->query.context[i];
        }
        for (uint32_t k = 0; k < set->count; k++) {
            load_any(b, range); /* restarts a centre that found no patch */
            for (int i = 0; i < b->size; i++)
                *centre_element(b, centres, k, i) =
                    members[k] ? sums[k][i] / members[k] : b->query.context[i];
        }
    }
}

/* Swaps each patch straight to its label's part of the range. */
static void sort_by_label(builder *b, uint32_t first, const uint32_t *sizes, int labels)
{
    uint32_t next[BRANCHES], end[BRANCHES];
    uint8_t kept[2 * (CBIC_MAX_PATCH + 1)];
    for (int k = 0; k < labels; k++) {
        next[k] = first;
        end[k] = first += sizes[k];
    }
    for (int k = 0; k < labels; k++)
        while (next[k] < end[k] && !is_set(b->cancel)) {
            uint8_t label = b->labels[next[k]];
            size_t here = next[k], there = next[label]++;
            memcpy(kept, b->records + here * b->record_size, b->record_size);
            memmove(b->records + here * b->record_size, b->records + there * b->record_size,
                    b->record_size);
            memcpy(b->records + there * b->record_size, kept, b->record_size);
            b->labels[here] = b->labels[there];
            b->labels[there] = label;
        }
}

static void split(builder *b, uint32_t number, int depth)
{
    const cbic_node range = b->nodes[number];
    float centres[BRANCHES * CBIC_MAX_PATCH] = {0};
    vector_set set = {centres, sizeof(float), b->size, MIN(range.count / LEAF, BRANCHES)};
    if (is_set(b->cancel) || set.count < 2 || depth == MAX_DEPTH ||
        set.count > b->node_capacity - b->node_count)
        return;

    uint32_t sizes[BRANCHES] = {0}, first_child = b->node_count, first = range.first;
    find_centres(b, range, &set, centres);
    for (uint32_t patch = range.first; patch < range.first + range.count; patch++) {
        if (is_set(b->cancel))
            return;
        load_query(b, patch);
        sizes[b->labels[patch] = b->kernels->closest(&set, &b->query)]++;
    }
    if (sizes[b->labels[range.first]] == range.count)
        return; /* they are all alike */
    sort_by_label(b, range.first, sizes, set.count);

    for (uint32_t k = 0; k < set.count; first += sizes[k++]) {
        if (!sizes[k])
            continue;
        for (int i = 0; i < b->size; i++)
            *centre_element(b, b->centres, b->node_count, i) =
                *centre_element(b, centres, k, i);
        b->nodes[b->node_count++] = (cbic_node){first, sizes[k], .is_leaf = true};
    }
    uint32_t end_child = b->node_count;
    b->nodes[number] = (cbic_node){first_child, end_child - first_child, .is_leaf = false};
    for (uint32_t child = first_child; child < end_child; child++)
        split(b, child, depth + 1);
}

static void make_blocks(builder *b, uint32_t count)
{
    uint8_t block[GROUP * 2 * (CBIC_MAX_PATCH + 1)];
    for (size_t first = 0; first < count && !is_set(b->cancel); first += GROUP) {
        uint8_t *records = b->records + first * b->record_size;
        memcpy(block, records, GROUP * b->record_size);
        for (int i = 0; i <= b->size; i++)
            for (int lane = 0; lane < GROUP; lane++)
                store_uint(b->element_size, records + (i * GROUP + lane) * b->element_size,
                           load_uint(b->element_size,
                                     block + lane * b->record_size + i * b->element_size));
    }
}

cbic_status cbic_build_tree(cbic_model *model, void *patches, cbic_node *nodes, float *centres,
                            const cbic_options *options)
{
    cbic_model_shape shape;
    cbic_tree *tree = &model->tree;
    if (!cbic_model_measure(model, &shape) || !shape.patch_size || !tree->node_count)
        return CBIC_ERR_ARGUMENT;
    builder b = {.kernels = cbic_find_kernels(options->kernels),
                 .cancel = options->cancel,
                 .size = shape.patch_size,
                 .element_size = tree->element_size,
                 .record_size = (shape.patch_size + 1) * tree->element_size,
                 .records = patches,
                 .nodes = nodes,
                 .centres = centres,
                 .node_count = 1,
                 .node_capacity = tree->node_count};
    if (!b.kernels)
        return CBIC_ERR_KERNELS;
    if (!(b.labels = malloc(tree->patch_count + (size_t)1)))
        return CBIC_ERR_MEMORY;

    fenv_t callers = use_default_arithmetic();
    cbic_weigh_tiers(model, &shape, 0, &b.query);
    nodes[0] = (cbic_node){0, tree->patch_count, .is_leaf = true};
    split(&b, 0, 0);
    make_blocks(&b, tree->patch_count);
    tree->node_count = b.node_count;
    fesetenv(&callers);
    free(b.labels);
    return is_set(b.cancel) ? CBIC_ERR_CANCELLED : CBIC_OK;
}

int cbic_find_patches(const cbic_library *library, const cbic_model *model,
                      const float *context, int falloff_eighths, cbic_kernels choice,
                      uint32_t *numbers, float *distances)
{
    const kernel_table *kernels = cbic_find_kernels(choice);
    cbic_model_shape shape;
    patch_query query;
    match found[MATCH_ROOM];
    if (!kernels || !cbic_model_measure(model, &shape) || !shape.patch_size)
        return 0;
    patch_tree tree = cbic_open_patch_tree(library->bytes, model, &shape);
    cbic_weigh_tiers(model, &shape, falloff_eighths, &query);
    memcpy(query.context, context, shape.patch_size * sizeof *context);
    int count = kernels->find_nearest(&tree, &query, found);
    for (int i = 0; i < count; i++) {
        numbers[i] = (uint32_t)found[i];
        distances[i] = match_distance(found[i]);
    }
    return count;
}
