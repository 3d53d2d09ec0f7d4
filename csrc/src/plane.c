#include "plane.h"

#include <math.h>

#include "model_choice.h"
#include "predictor.h"

enum {
    ERROR_UNIT = 4,
    /* More states let the CPU overlap steps, at three bytes each. */
    BYTES_FOR_MORE_STATES = 1 << 15,
};

typedef struct {
    uint64_t first_level, first_error;
    int32_t coefficients[CBIC_MAX_TERMS];
} plane_fit;

static void use_model(workspace *space, const cbic_model *model)
{
    const uint8_t *file = space->job->library->bytes;
    wavefront *front = &space->front;
    front->model = model;
    cbic_model_measure(model, &front->shape);
    front->weights = (const float *)(file + model->weights_offset);
    front->index = (const uint32_t *)(file + model->index_offset);
    front->tree = cbic_open_patch_tree(file, model, &front->shape);
    front->top = level_count(&space->map) - 1;
    front->brightness_offset = cbic_brightness_offset(&space->map, space->plane.type);
    front->coder.turn = 0;
}

static void use_reference(workspace *space)
{
    cbic_level_reference(&space->map, space->reference);
    space->job->kernels->skew_reference(&space->front,
                                        cbic_workspace_fold(space, space->reference.levels));
    cbic_workspace_insert_reference(space);
}

static void use_fit(wavefront *front, const plane_fit *fit)
{
    front->first_level = fit->first_level;
    front->first_error = (float)fit->first_error / ERROR_UNIT;
    for (int i = 0; i < front->shape.terms; i++)
        front->coefficients[i] = (float)fit->coefficients[i] / COEFFICIENT_UNIT;
}

static void sweep_plane(workspace *space, bool uses_reference)
{
    space->job->kernels->sweep(&space->front);
    if (uses_reference)
        cbic_workspace_remove_reference(space);
}

/* ---- Encoding ---- */

static void sample_for(workspace *space, const cbic_model *model)
{
    normal_equations *equations = space->equations;
    use_model(space, model);
    memset(equations->products, 0,
           (space->front.shape.terms + 1) * sizeof *equations->products);
    equations->weight = 0;
    space->job->kernels->sample_equations(&space->front, equations);
}

/* Leaves the equations of the model that it chooses. Returns whether the
 * reference, if there is one, is still the earlier plane. */
static bool choose_model(workspace *space, const int32_t *canvas, bool has_reference)
{
    plane_traits traits = cbic_find_traits(space, canvas);
    const cbic_model *model = cbic_find_model(space, space->earlier_planes, traits);
    sample_for(space, model);
    if (traits.is_unchanged || !(has_reference || model->must_help))
        return has_reference;

    plane_help help =
        cbic_measure_help(space, has_reference ? CBIC_FIELD_LEVEL_1 : CBIC_FIELD_LEVEL_2);
    if (help == NO_HELP && has_reference) {
        cbic_workspace_remove_reference(space);
        return choose_model(space, canvas, false);
    }
    traits.is_close = help == GREAT_HELP;
    const cbic_model *better =
        cbic_find_model(space, help == NO_HELP ? 0 : space->earlier_planes, traits);
    if (better != model)
        sample_for(space, better);
    return has_reference;
}

/* Chooses a model and fits it. Returns whether it uses the reference. */
static bool fit_plane(workspace *space, plane_fit *fit)
{
    wavefront *front = &space->front;
    bool uses_reference = space->job->header.has_reference;
    if (uses_reference)
        use_reference(space);
    int32_t *canvas = cbic_workspace_fold(space, space->plane.levels);
    space->job->kernels->skew(front, canvas);

    uses_reference = choose_model(space, canvas, uses_reference);
    double error =
        cbic_solve_predictor(space->equations, front->shape.terms, fit->coefficients);
    fit->first_level = canvas[0];
    fit->first_error = (uint64_t)(fmin(error, front->top) * ERROR_UNIT);
    use_fit(front, fit);
    if (front->shape.patch_size && !space->job->study)
        space->job->kernels->fit_kernel(front, front->kernel_codes);
    return uses_reference;
}

/* From a sample of the steps' costs. */
static size_t estimate_bytes(const coder *coder)
{
    enum { EVERY = 61 };
    size_t bits = 0;
    for (size_t i = 0; i < coder->turn; i += EVERY)
        bits += 16 - bit_length(coder->steps[i] >> 16);
    return bits * EVERY / 8;
}

/* False if it would reach `limit`. */
static bool write_coded(workspace *space, const plane_fit *fit, bit_writer *writer,
                        const uint8_t *limit)
{
    coder *coder = &space->front.coder;
    int doublings = MIN(bit_length(estimate_bytes(coder) / BYTES_FOR_MORE_STATES), 2);
    coder->state_count = GROUP << doublings;
    space->job->kernels->flush(coder);

    size_t word_bytes = coder->end - coder->next;
    put_number(writer, fit->first_level);
    put_number(writer, fit->first_error);
    for (int i = 0; i < space->front.shape.terms; i++)
        put_signed(writer, (int64_t)fit->coefficients[i]);
    for (int i = 0; i < KERNEL_CODES && space->front.shape.patch_size; i++)
        put_bits(writer, space->front.kernel_codes[i] - MIN_KERNEL_CODE, 8);
    put_bits(writer, doublings, 2);
    put_number(writer, word_bytes / 2);
    if ((ptrdiff_t)(4 * coder->state_count + word_bytes) >= limit - finish_bits(writer))
        return false;
    put_bytes(writer, coder->states, 4 * coder->state_count);
    put_bytes(writer, coder->next, word_bytes);
    return true;
}

/* Writes the plane through its levels; NULL if that is no smaller than storing it. */
static uint8_t *encode_levels(workspace *space, uint8_t *start)
{
    const job *job = space->job;
    wavefront *front = &space->front;
    bit_writer writer = {.next = start + 1};
    const uint8_t *limit = writer.next + plane_bytes(space);

    bool verbatim = cbic_find_model(space, 0, (plane_traits){0})->index_slots;
    cbic_write_levels(&space->map, space->plane, verbatim, &writer);
    *start = PLANE_ONE_LEVEL;
    if (level_count(&space->map) == 1)
        return finish_bits(&writer) < limit ? writer.next : NULL;
    if (front->width < MIN_CANVAS_WIDTH || writer.next >= limit)
        return NULL;

    plane_fit fit;
    bool uses_reference = fit_plane(space, &fit);
    size_t model_number = front->model - job->library->models;
    *start = PLANE_FIRST_MODEL + model_number + (uses_reference ? PLANE_USES_REFERENCE : 0);
    if (job->study) {
        front->examples = job->study->examples ? job->study->examples + model_number : NULL;
        front->growing_index = front->model->index_slots ? job->study->index : NULL;
    }
    sweep_plane(space, uses_reference);
    cbic_workspace_keep_plane(space);
    if (job->study || front->cancelled)
        return start;

    if (uses_reference) {
        writer = (bit_writer){.next = start + 1};
        uint8_t *low_size = cbic_write_level_map(&space->map, space->plane.type.size, &writer);
        if (low_size)
            cbic_write_changed_bits(&space->map, space->plane, space->reference, &writer);
        end_low_bits(low_size, &writer);
    }
    return write_coded(space, &fit, &writer, limit) ? writer.next : NULL;
}

uint8_t *cbic_encode_plane(workspace *space, uint8_t *start)
{
    size_t size = plane_bytes(space);
    if (space->job->header.has_reference &&
        !memcmp(space->plane.keys, space->reference.keys, size)) {
        *start = PLANE_COPIED;
        return start + 1;
    }
    uint8_t *end = encode_levels(space, start);
    if (end)
        return end;
    forget_planes(space);
    *start = PLANE_STORED;
    memcpy(start + 1, space->plane.keys, size);
    return start + 1 + size;
}

/* ---- Decoding ---- */

static bool read_fit(wavefront *front, bit_reader *reader, plane_fit *fit)
{
    fit->first_level = get_number(reader);
    fit->first_error = get_number(reader);
    for (int i = 0; i < front->shape.terms; i++) {
        uint64_t coefficient = get_signed(reader);
        if (coefficient + MAX_COEFFICIENT > 2 * MAX_COEFFICIENT)
            return false;
        fit->coefficients[i] = (int32_t)(int64_t)coefficient;
    }
    for (int i = 0; i < KERNEL_CODES && front->shape.patch_size; i++) {
        front->kernel_codes[i] = (int32_t)get_bits(reader, 8) + MIN_KERNEL_CODE;
        if (front->kernel_codes[i] > (i == KERNEL_FALLOFF ? MAX_FALLOFF : MAX_KERNEL_CODE))
            return false;
    }
    use_fit(front, fit);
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

static bool decode_modelled(workspace *space, uint32_t model_number, bool uses_reference,
                            bit_reader *reader)
{
    const job *job = space->job;
    wavefront *front = &space->front;
    if (model_number >= job->library->header->model_count || front->width < MIN_CANVAS_WIDTH ||
        uses_reference > job->header.has_reference)
        return false;
    const cbic_model *model = &job->library->models[model_number];
    if (model->effort != job->header.effort ||
        model->earlier_planes > space->earlier_planes + uses_reference)
        return false;

    plane_fit fit;
    use_model(space, model);
    if (!read_fit(front, reader, &fit) || !read_coder(&front->coder, reader))
        return false;
    if (uses_reference)
        use_reference(space);
    sweep_plane(space, uses_reference);
    if (front->cancelled || front->coder.overran || front->coder.next != front->coder.end)
        return false;
    job->kernels->unskew(front, cbic_workspace_canvas(space));
    cbic_workspace_unfold(space, cbic_workspace_canvas(space));
    cbic_workspace_keep_plane(space);
    return true;
}

const void *cbic_decode_plane(workspace *space, bit_reader *reader)
{
    const uint8_t *first = get_bytes(reader, 1);
    if (!first)
        return NULL;
    if (*first == PLANE_COPIED)
        return space->reference.keys; /* NULL without a reference */
    if (*first == PLANE_STORED) {
        forget_planes(space);
        return get_bytes(reader, plane_bytes(space));
    }

    bit_reader low_bits;
    bool uses_reference = *first & PLANE_USES_REFERENCE;
    if (!cbic_read_level_map(&space->map, space->plane.type.size, reader, &low_bits))
        return NULL;
    if (*first == PLANE_ONE_LEVEL)
        memset(space->plane.levels, 0, space->plane.count * sizeof *space->plane.levels);
    else if (!decode_modelled(space, *first % PLANE_USES_REFERENCE - PLANE_FIRST_MODEL,
                              uses_reference, reader))
        return NULL;

    if (uses_reference && low_bits.bytes)
        cbic_read_changed_bits(&space->map, space->plane, space->reference, &low_bits);
    else
        cbic_restore_keys(&space->map, space->plane, low_bits);
    return space->plane.keys;
}
