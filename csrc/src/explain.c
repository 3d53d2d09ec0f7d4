/* Encodes an image with a probe attached, and lays what it finds out as arrays. */
#include <stdlib.h>

#include "codec.h"
#include "plane.h"

typedef struct {
    workspace space;
    probe probe;
    layout cost_layout;
    view costs, modes;
    cbic_explanation *out;
} explainer;

/* The caller marks the chosen pixel in its array of costs. */
static size_t find_chosen(explainer *e, const tile *tile, int plane)
{
    const workspace *space = &e->space;
    cbic_gather_keys(&e->costs, tile, plane, e->probe.costs);
    for (size_t i = 0; i < space->plane.count; i++)
        if (e->probe.costs[i]) {
            size_t x = i % space->columns, y = i / space->columns, width = space->front.width;
            return (x / width * space->rows + y) * width + x % width;
        }
    return SIZE_MAX;
}

static void report_trace(explainer *e)
{
    plane_samples traced = {e->space.plane.keys, e->probe.traced_levels, 1,
                            e->space.plane.type};
    for (int i = 0; i < e->probe.traced; i++, traced.levels++) {
        cbic_restore_keys(&e->space.map, traced, (bit_reader){0});
        e->out->traced_keys[i] = key_at(traced.type.size, traced, 0);
        e->out->traced_bits[i] = e->probe.traced_bits[i];
        e->out->traced = i + 1;
    }
}

static void explain_plane(explainer *e, const tile *tile, int plane)
{
    workspace *space = &e->space;
    e->probe.chosen = find_chosen(e, tile, plane);
    e->probe.traced = 0;
    cbic_gather_keys(&space->job->view, tile, plane, space->plane.keys);
    if (space->job->header.has_reference)
        cbic_gather_keys(&space->job->reference, tile, plane, space->reference.keys);
    size_t bytes = cbic_encode_plane(space, space->output) - space->output;

    uint64_t spent = 0, total = 8 * bytes * CBIC_COST_UNIT;
    int32_t *raster = space->plane.levels;
    if (is_modelled(space->output[0])) {
        report_trace(e);
        cbic_workspace_unfold(space, e->probe.modes);
        cbic_restore_keys(&space->map, space->plane, (bit_reader){0});
        cbic_workspace_unfold(space, e->probe.costs);
    } else {
        memset(raster, 0, space->plane.count * sizeof *raster);
    }
    cbic_scatter_keys(&e->modes, tile, plane, space->plane.keys);

    /* The plane's header and its raw low bits are spread evenly. */
    for (size_t i = 0; i < space->plane.count; i++)
        spent += raster[i];
    for (size_t i = 0; i < space->plane.count; i++)
        raster[i] += (MAX(total, spent) - spent) / space->plane.count;
    cbic_scatter_keys(&e->costs, tile, plane, raster);
}

static cbic_status explain_tiles(explainer *e)
{
    const layout *layout = &e->space.job->header.layout;
    /* Folding pads a plane by less than its size. */
    size_t area = 2 * layout->tile_size[ROWS] * layout->tile_size[COLUMNS];
    if (!(e->probe.costs = malloc(2 * area * sizeof(int32_t))))
        return CBIC_ERR_MEMORY;
    e->probe.modes = e->probe.costs + area;
    e->space.front.probe = &e->probe;

    fenv_t callers = use_default_arithmetic();
    for (uint64_t number = 0; number < layout->tile_count; number++) {
        tile tile = cbic_layout_tile(layout, number);
        cbic_workspace_start_tile(&e->space, &tile);
        for (int plane = 0; plane < tile.size[PLANES]; plane++)
            explain_plane(e, &tile, plane);
    }
    fesetenv(&callers);
    free(e->probe.costs);
    return CBIC_OK;
}

cbic_status cbic_explain(const cbic_library *library, const cbic_format *format,
                         const void *samples, const ptrdiff_t *strides,
                         const cbic_options *options, cbic_explanation *out)
{
    job job = {.direction = ENCODING, .is_probed = true};
    explainer e = {.out = out};
    TRY(cbic_library_verify(library));
    TRY(cbic_prepare_encoding(
        &job, library,
        (segment_source){.format = format, .samples = samples, .strides = strides}, options));
    if (job.header.layout.sample.parts > 1 || !job.view.bytes)
        return CBIC_ERR_ARGUMENT;

    e.cost_layout = job.header.layout;
    e.cost_layout.format.type = CBIC_UINT32;
    e.cost_layout.format.big_endian = false;
    TRY(cbic_layout_complete(&e.cost_layout));
    TRY(cbic_view_init(&e.costs, &e.cost_layout, out->costs, NULL, NULL));
    TRY(cbic_view_init(&e.modes, &job.header.layout, out->modes, NULL, NULL));
    TRY(cbic_workspace_open(&e.space, &job));
    cbic_status status = explain_tiles(&e);
    cbic_workspace_close(&e.space);
    return status;
}
