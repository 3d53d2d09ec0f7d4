#include "workspace.h"

#include <stdlib.h>

enum { THIN_ROWS = 32, CACHE_LINE = 64, MAX_PLANE_HEADER_BYTES = 1024 };

static int count_folds(int rows, int columns)
{
    int folds = 1;
    while (rows < THIN_ROWS && 2 * rows * (folds + 1) * (folds + 1) <= columns)
        folds++;
    return folds;
}

/* Shapes the canvas and places the fields; returns the cells that they need. */
static size_t shape_canvas(workspace *space, const tile *tile)
{
    wavefront *front = &space->front;
    space->rows = tile->size[ROWS];
    space->columns = tile->size[COLUMNS];
    if (space->columns < MIN_CANVAS_WIDTH) {
        space->columns *= space->rows;
        space->rows = 1;
    }
    space->folds = count_folds(space->rows, space->columns);
    front->width = CEIL_DIV(space->columns, space->folds);
    front->height = space->rows * space->folds;
    /* An odd number of cache lines, so that diagonals spread over the sets. */
    front->stride = ROUND_UP(longest_diagonal(front) + DIAGONAL_GAP, GROUP) | GROUP;

    int planes = tile->size[PLANES];
    size_t cells = 0;
    for (int field = 0; field < FIELDS; field++) {
        bool is_whole = field <= CBIC_FIELD_LEVEL_2 ? field < planes
                        : field <= CBIC_FIELD_ERROR_1
                            ? planes > 1
                            : field >= FIELD_REFERENCE && space->job->header.has_reference;
        int diagonals =
            is_whole ? diagonal_count(front) + 2 * MARGIN : space->ring_sizes[field];
        front->fields[field] = (field_place){cells + 2 * GROUP, is_whole ? -1 : diagonals - 1};
        cells += ROUND_UP((size_t)diagonals * front->stride + front->height + 4 * GROUP, GROUP);
    }
    return cells;
}

/* A sanitizer sees an overrun within the one block only if its parts are fenced off. */
#ifdef CBIC_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
enum { FENCE = 16 * CACHE_LINE };
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
enum { FENCE = 0 };
#endif

typedef struct {
    uint8_t *base; /* NULL while only measuring */
    size_t used;
} arena;

static void *carve(arena *arena, size_t bytes)
{
    size_t start = arena->used, end = start + ROUND_UP(bytes, CACHE_LINE);
    arena->used = end + FENCE;
    if (!arena->base)
        return NULL;
    ASAN_POISON_MEMORY_REGION(arena->base + end, FENCE);
    return arena->base + start;
}

typedef struct {
    size_t cells, canvas, steps, folded, area, planes, stride;
    size_t weights, local_sums;
    int tallies;
    bool is_plain, has_patches;
} needs;

/* The most that any model of the effort needs. A ring holds the diagonals that
 * their taps reach back over. */
static needs measure_models(workspace *space)
{
    const cbic_library *library = space->job->library;
    needs most = {.is_plain = !space->job->is_probed};
    int reach[FIELDS] = {0};
    for (uint32_t i = 0; i < library->header->model_count; i++) {
        const cbic_model *model = &library->models[i];
        cbic_model_shape shape;
        if (model->effort != space->job->header.effort)
            continue;
        cbic_model_measure(model, &shape);
        reach[CBIC_FIELD_ERROR] = MAX(reach[CBIC_FIELD_ERROR],
                                      model->past_reach[0] + model->lag * model->past_reach[1]);
        most.is_plain &= is_plain(model, &shape);
        most.tallies = MAX(most.tallies, shape.tallies);

        most.has_patches |= shape.patch_size;
        most.weights = MAX(most.weights, (size_t)shape.first_weight[shape.layers]);
        most.local_sums = MAX(most.local_sums, (size_t)shape.local_sums);
        for (const cbic_tap *tap = model->taps;
             tap < model->taps + shape.first_tap[CBIC_GROUP_KINDS]; tap++)
            reach[tap->field] = MAX(reach[tap->field], -(tap->dx + model->lag * tap->dy));
    }
    for (int field = 0; field < FIELDS; field++)
        space->ring_sizes[field] = 1 << bit_length(MAX(reach[field], space->front.lag));
    return most;
}

/* Only the last tile along each role differs from the first, but a smaller
 * one may fold into a larger canvas. */
static needs measure_needs(workspace *space)
{
    const layout *layout = &space->job->header.layout;
    const wavefront *front = &space->front;
    const uint64_t across = layout->tiles[COLUMNS], down = layout->tiles[ROWS];
    const uint64_t corners[] = {0, across - 1, (down - 1) * across, down * across - 1};
    needs most = measure_models(space);
    for (size_t i = 0; i < COUNT_OF(corners); i++) {
        tile corner = cbic_layout_tile(layout, corners[i]);
        size_t cells = shape_canvas(space, &corner),
               canvas = (size_t)front->width * front->height;
        most.cells = MAX(most.cells, cells);
        most.canvas = MAX(most.canvas, canvas);
        most.steps =
            MAX(most.steps,
                MAX_PASSES * (canvas + (size_t)GROUP * diagonal_count(front)) + 2 * GROUP);
        most.folded = MAX(most.folded, space->folds > 1 ? canvas : 0);
        most.area = MAX(most.area, (size_t)space->rows * space->columns);
        most.stride = MAX(most.stride, (size_t)front->stride);
        most.planes = corner.size[PLANES];
    }
    return most;
}

static void carve_all(workspace *space, const needs *needs, arena *arena)
{
    size_t plane_bytes = needs->area * space->plane.type.size;
    bool encodes = space->job->direction != DECODING;
    wavefront *front = &space->front;

    front->cells = carve(arena, needs->cells * sizeof(float));
    front->batch = front->rows =
        carve(arena, (needs->is_plain ? PLAIN_ROWS : ALL_ROWS) * ROW * sizeof(float));
    front->learner.state = carve(arena, 3 * needs->weights * sizeof(float));

    front->local_sums =
        carve(arena, (needs->local_sums * needs->stride + GROUP) * sizeof(float));
    front->tallies =
        carve(arena, 2 * tally_size(tally_bits(needs->canvas, needs->tallies)) * sizeof(float));
    front->neighbours =
        carve(arena, needs->has_patches * KERNEL_SAMPLES * sizeof(neighbour_list));
    front->image_table = carve(arena, sizeof(uint32_t) << MAX_IMAGE_TABLE_BITS);
    space->plane.keys = carve(arena, plane_bytes);
    space->plane.levels = carve(arena, needs->area * sizeof(int32_t));
    if (space->job->header.has_reference) {
        space->reference.keys = carve(arena, plane_bytes);
        space->reference.levels = carve(arena, needs->area * sizeof(int32_t));
    }
    space->folded = carve(arena, needs->folded * sizeof(int32_t));
    space->map.runs = carve(arena, (MAX_RUNS + 1) * sizeof(level_run));
    space->map.scratch = carve(arena, LEVEL_SCRATCH_BYTES);
    if (encodes) {
        front->coder.steps = carve(arena, needs->steps * sizeof(uint32_t));
        space->equations = carve(arena, sizeof *space->equations);
        /* A plane's map and low bits may be written before they prove larger than the keys. */
        space->output = carve(arena, needs->planes * (plane_bytes + 1) + needs->area +
                                         MIN(needs->area, MAX_RUNS) * MAX_RUN_BYTES +
                                         MAX_PLANE_HEADER_BYTES);
    }
}

/* One block, because allocators recycle that without returning it to the
 * system; fresh pages would cost a third of the coding time. */
cbic_status cbic_workspace_open(workspace *space, const job *job)
{
    *space = (workspace){.job = job, .plane.type = job->header.layout.sample};
    space->front.lag = cbic_library_base_model(job->library, job->header.effort)->lag;
    space->front.direction = job->direction;
    space->front.cancel = job->cancel;
    space->reference.type = space->plane.type;

    needs needs = measure_needs(space);
    arena arena = {0};
    carve_all(space, &needs, &arena);
    space->memory = malloc(arena.used + CACHE_LINE);
    if (!space->memory)
        return CBIC_ERR_MEMORY;
    arena.base = (uint8_t *)space->memory + -(uintptr_t)space->memory % CACHE_LINE;
    arena.used = 0;
    carve_all(space, &needs, &arena);
    return CBIC_OK;
}

void cbic_workspace_close(workspace *space)
{
    free(space->memory);
}

void cbic_workspace_start_tile(workspace *space, const tile *tile)
{
    shape_canvas(space, tile);
    space->reference.count = space->plane.count = (size_t)space->rows * space->columns;

    forget_planes(space);

    space->planes = tile->size[PLANES];
    space->front.image_table_bits = MIN(bit_length(space->plane.count), MAX_IMAGE_TABLE_BITS);
}

static void rotate(field_place *places, int count)
{
    field_place oldest = places[count - 1];
    memmove(places + 1, places, (count - 1) * sizeof *places);
    places[0] = oldest;
}

void cbic_workspace_keep_plane(workspace *space)
{
    if (space->planes == 1)
        return;
    rotate(space->front.fields + CBIC_FIELD_LEVEL, MIN(space->planes, 3));
    rotate(space->front.fields + CBIC_FIELD_ERROR, 2);
    space->earlier_planes = MIN(space->earlier_planes + 1, CBIC_MAX_EARLIER_PLANES);
}

static void swap(field_place *fields, int first, int second)
{
    field_place kept = fields[first];
    fields[first] = fields[second];
    fields[second] = kept;
}

void cbic_workspace_insert_reference(workspace *space)
{
    swap(space->front.fields, CBIC_FIELD_LEVEL_2, CBIC_FIELD_LEVEL_1);
    swap(space->front.fields, CBIC_FIELD_LEVEL_1, FIELD_REFERENCE);
    swap(space->front.fields, CBIC_FIELD_ERROR_1, FIELD_REFERENCE_ERROR);
    space->earlier_planes++;
}

void cbic_workspace_remove_reference(workspace *space)
{
    swap(space->front.fields, CBIC_FIELD_ERROR_1, FIELD_REFERENCE_ERROR);
    swap(space->front.fields, CBIC_FIELD_LEVEL_1, FIELD_REFERENCE);
    swap(space->front.fields, CBIC_FIELD_LEVEL_2, CBIC_FIELD_LEVEL_1);
    space->earlier_planes--;
}

/* Past the end of a row, the last strip repeats the row's last level. */
static void move_strips(workspace *space, int32_t *levels, int32_t *canvas, bool to_canvas)
{
    int width = space->front.width;
    for (int fold = 0; fold < space->folds; fold++)
        for (int y = 0; y < space->rows; y++) {
            int32_t *strip = canvas + (size_t)(fold * space->rows + y) * width;
            int32_t *row = levels + (size_t)y * space->columns;
            int first = fold * width, length = MIN(width, space->columns - first);
            if (to_canvas) {
                memcpy(strip, row + first, length * sizeof *row);
                for (int x = length; x < width; x++)
                    strip[x] = row[space->columns - 1];
            } else {
                memcpy(row + first, strip, length * sizeof *row);
            }
        }
}

int32_t *cbic_workspace_fold(workspace *space, int32_t *levels)
{
    if (space->folds == 1)
        return levels;
    move_strips(space, levels, space->folded, true);
    return space->folded;
}

int32_t *cbic_workspace_canvas(const workspace *space)
{
    return space->folds > 1 ? space->folded : space->plane.levels;
}

void cbic_workspace_unfold(workspace *space, int32_t *canvas)
{
    if (canvas != space->plane.levels)
        move_strips(space, space->plane.levels, canvas, false);
}
