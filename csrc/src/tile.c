#include "tile.h"

#include <math.h>
#include <stdlib.h>

#include "hash.h"
#include "predictor.h"

/* A plane's first byte. */
enum { PLANE_STORED, PLANE_ONE_LEVEL, PLANE_FIRST_MODEL };

enum {
    ERROR_UNIT = 4,
    /* More states let the CPU overlap steps, at three bytes each. */
    BYTES_FOR_MORE_STATES = 1 << 15,
    REPETITION_SAMPLES = 512,
};

typedef struct {
    uint64_t first_level, first_error;
    int32_t coefficients[CBIC_MAX_TERMS];
} plane_fit;

static size_t plane_bytes(const workspace *space)
{
    return space->plane.count * space->plane.type.size;
}

static void use_model(workspace *space, const cbic_model *model)
{
    const uint8_t *file = space->job->library->bytes;
    wavefront *front = &space->front;
    front->model = model;
    cbic_model_measure(model, &front->shape);
    front->weights = (const float *)(file + model->weights_offset);
    front->index = (const uint32_t *)(file + model->index_offset);
    front->top = level_count(&space->map) - 1;
    front->brightness_offset = cbic_brightness_offset(&space->map, space->plane.type);
    front->coder.turn = 0;
}

static void sweep_plane(workspace *space, const plane_fit *fit)
{
    wavefront *front = &space->front;
    front->first_level = fit->first_level;
    front->first_error = (float)fit->first_error / ERROR_UNIT;
    for (int i = 0; i < front->shape.terms; i++)
        front->coefficients[i] = (float)fit->coefficients[i] / COEFFICIENT_UNIT;
    space->job->kernels->sweep(front);
}

/* ---- Encoding ---- */

/* Whether search is likely to be smaller or faster: the plane is mostly flat,
 * or equals a neighbour far more often than it misses one by a level. */
static bool is_repetitive(const workspace *space)
{
    const wavefront *front = &space->front;
    int samples = MIN(REPETITION_SAMPLES, space->plane.count / 16), flat = 0, equal = 0,
        near = 0;
    if (front->height < 2 || level_count(&space->map) > 1 << 16)
        return false;
    for (int i = 0; i < samples; i++) {
        uint32_t draw = scramble(i + 1);
        const int32_t *at = space->canvas + 1 + draw % (front->width - 1) +
                            (1 + scramble(draw) % (front->height - 1)) * front->width;
        int west = abs(at[0] - at[-1]), north = abs(at[0] - at[-front->width]);
        if (!west && !north && at[0] == at[-front->width - 1]) {
            flat++;
            continue;
        }
        equal += !west + !north;
        near += (west == 1) + (north == 1);
    }
    return 2 * flat > samples || 8 * (equal - near) > samples - flat;
}

/* The first model, of those that use the most earlier planes. */
static const cbic_model *find_model(const workspace *space, bool repetitive)
{
    const cbic_library *library = space->job->library;
    const cbic_model *best = NULL;
    for (uint32_t i = 0; i < library->header->model_count; i++) {
        const cbic_model *model = &library->models[i];
        if (model->effort == space->job->effort &&
            model->earlier_planes <= space->earlier_planes &&
            (model->use == CBIC_USE_ALWAYS ||
             (model->use == CBIC_USE_IF_REPETITIVE && repetitive)) &&
            (!best || model->earlier_planes > best->earlier_planes))
            best = model;
    }
    return best;
}

static void fit_plane(workspace *space, plane_fit *fit)
{
    wavefront *front = &space->front;
    front->first_level = fit->first_level = space->canvas[0];
    space->job->kernels->skew(front, space->canvas);

    memset(space->equations->products, 0,
           (front->shape.terms + 1) * sizeof *space->equations->products);
    space->equations->weight = 0;
    space->job->kernels->sample_equations(front, space->equations);
    double error =
        cbic_solve_predictor(space->equations, front->shape.terms, fit->coefficients);
    fit->first_error = (uint64_t)(fmin(error, front->top) * ERROR_UNIT);
}

/* A sample of the steps' costs, in bytes. */
static size_t estimate_bytes(const coder *coder)
{
    enum { EVERY = 61 };
    size_t bits = 0;
    for (size_t i = 0; i < coder->turn; i += EVERY)
        bits += 16 - bit_length(coder->steps[i] >> 16);
    return bits * EVERY / 8;
}

/* Writes the plane through its levels; false if that is no smaller. */
static bool encode_levels(workspace *space, bit_writer *writer)
{
    const job *job = space->job;
    wavefront *front = &space->front;
    coder *coder = &front->coder;
    uint8_t *start = writer->next++, *limit = writer->next + plane_bytes(space);

    const cbic_model *model = find_model(space, true);
    cbic_write_levels(&space->map, space->plane, model->index_slots, writer);
    *start = PLANE_ONE_LEVEL;
    if (level_count(&space->map) == 1)
        return finish_bits(writer) < limit;
    if (front->width < MIN_CANVAS_WIDTH || writer->next >= limit)
        return false;

    cbic_workspace_fold(space);
    if (model->use != CBIC_USE_ALWAYS && !is_repetitive(space))
        model = find_model(space, false);
    *start = PLANE_FIRST_MODEL + (model - job->library->models);
    use_model(space, model);
    if (job->study) {
        front->examples =
            job->study->examples ? job->study->examples + (model - job->library->models) : NULL;
        front->growing_index = model->index_slots ? job->study->index : NULL;
    }

    plane_fit fit;
    fit_plane(space, &fit);
    sweep_plane(space, &fit);
    cbic_workspace_keep_plane(space);
    if (job->study) {
        *writer = (bit_writer){.next = start};
        return true;
    }

    int doublings = MIN(bit_length(estimate_bytes(coder) / BYTES_FOR_MORE_STATES), 2);
    coder->state_count = GROUP << doublings;
    job->kernels->flush(coder);

    size_t word_bytes = coder->end - coder->next;
    put_number(writer, fit.first_level);
    put_number(writer, fit.first_error);
    for (int i = 0; i < front->shape.terms; i++)
        put_signed(writer, (int64_t)fit.coefficients[i]);
    put_bits(writer, doublings, 2);
    put_number(writer, word_bytes / 2);
    if ((ptrdiff_t)(4 * coder->state_count + word_bytes) >= limit - finish_bits(writer))
        return false;
    put_bytes(writer, coder->states, 4 * coder->state_count);
    put_bytes(writer, coder->next, word_bytes);
    return true;
}

coded_tile cbic_encode_tile(workspace *space, const tile *tile)
{
    uint8_t *next = space->output;
    uint64_t checksum = tile->number;
    cbic_workspace_start_tile(space, tile);

    for (int plane = 0; plane < tile->size[PLANES]; plane++) {
        cbic_gather_keys(&space->job->view, tile, plane, space->plane.keys);
        checksum = cbic_hash(space->plane.keys, plane_bytes(space), checksum);
        bit_writer writer = {.next = next};
        if (!encode_levels(space, &writer)) {
            writer = (bit_writer){.next = next};
            put_bits(&writer, PLANE_STORED, 8);
            put_bytes(&writer, space->plane.keys, plane_bytes(space));
            space->earlier_planes = 0;
        }
        next = writer.next;
    }
    return (coded_tile){space->output, next - space->output, (uint32_t)checksum};
}

/* ---- Decoding ---- */

static bool read_fit(const wavefront *front, bit_reader *reader, plane_fit *fit)
{
    fit->first_level = get_number(reader);
    fit->first_error = get_number(reader);
    for (int i = 0; i < front->shape.terms; i++) {
        uint64_t coefficient = get_signed(reader);
        if (coefficient + MAX_COEFFICIENT > 2 * MAX_COEFFICIENT)
            return false;
        fit->coefficients[i] = (int32_t)(int64_t)coefficient;
    }
    return fit->first_level <= (uint64_t)front->top &&
           fit->first_error <= (uint64_t)front->top * ERROR_UNIT;
}

static bool read_coder(coder *coder, bit_reader *reader)
{
    coder->state_count = GROUP << get_bits(reader, 2);
    uint64_t words = get_number(reader);
    if (coder->state_count > MAX_STATES || words > reader->size)
        return false;
    const uint8_t *states = get_bytes(reader, 4 * coder->state_count + 2 * words);
    if (!states)
        return false;
    memcpy(coder->states, states, 4 * coder->state_count);
    coder->next = states + 4 * coder->state_count;
    coder->end = coder->next + 2 * words;
    coder->overran = false;
    return true;
}

static bool decode_modelled(workspace *space, uint32_t model_number, bit_reader *reader)
{
    const job *job = space->job;
    wavefront *front = &space->front;
    if (model_number >= job->library->header->model_count || front->width < MIN_CANVAS_WIDTH)
        return false;
    const cbic_model *model = &job->library->models[model_number];
    if (model->effort != job->effort || model->earlier_planes > space->earlier_planes)
        return false;

    plane_fit fit;
    use_model(space, model);
    if (!read_fit(front, reader, &fit) || !read_coder(&front->coder, reader))
        return false;
    sweep_plane(space, &fit);
    job->kernels->unskew(front, space->canvas);
    cbic_workspace_unfold(space);
    cbic_workspace_keep_plane(space);
    return !front->coder.overran && front->coder.next == front->coder.end;
}

/* Returns the plane's keys, or NULL if it is damaged. */
static const void *decode_plane(workspace *space, bit_reader *reader)
{
    const uint8_t *kind = get_bytes(reader, 1);
    if (!kind)
        return NULL;
    if (*kind == PLANE_STORED) {
        space->earlier_planes = 0;
        return get_bytes(reader, plane_bytes(space));
    }

    bit_reader low_bits;
    if (!cbic_read_level_map(&space->map, space->plane.type.size, reader, &low_bits))
        return NULL;
    if (*kind == PLANE_ONE_LEVEL)
        memset(space->plane.levels, 0, space->plane.count * sizeof *space->plane.levels);
    else if (!decode_modelled(space, *kind - PLANE_FIRST_MODEL, reader))
        return NULL;
    cbic_restore_keys(&space->map, space->plane, low_bits);
    return space->plane.keys;
}

cbic_status cbic_decode_tile(workspace *space, const tile *tile, coded_tile coded)
{
    bit_reader reader = {.bytes = coded.bytes, .size = coded.size};
    uint64_t checksum = tile->number;
    cbic_workspace_start_tile(space, tile);

    for (int plane = 0; plane < tile->size[PLANES]; plane++) {
        const void *keys = decode_plane(space, &reader);
        if (!keys)
            return CBIC_ERR_DAMAGED_STREAM;
        checksum = cbic_hash(keys, plane_bytes(space), checksum);
        cbic_scatter_keys(&space->job->view, tile, plane, keys);
    }
    bool is_sound =
        (uint32_t)checksum == coded.checksum && CEIL_DIV(reader.position, 8) == coded.size;
    return is_sound ? CBIC_OK : CBIC_ERR_DAMAGED_STREAM;
}
