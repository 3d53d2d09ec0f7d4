#include "samples.h"

static bool range_fits(cbic_range range, uint64_t extent)
{
    return range.step &&
           (!range.count || (range.start < extent &&
                             range.count - 1 <= (extent - 1 - range.start) / range.step));
}

cbic_status cbic_view_init(view *view, const layout *layout, const void *samples,
                           const ptrdiff_t *strides, const cbic_range *region)
{
    view->layout = layout;
    view->base = (uint8_t *)samples;
    view->bytes = layout->sample.size;
    view->column_axis = -1;
    for (int axis = layout->axes - 1; axis >= 0; axis--) {
        bool given = axis < layout->format.ndim;
        cbic_range range =
            region && given ? region[axis] : (cbic_range){0, layout->shape[axis], 1};
        if (!range_fits(range, layout->shape[axis]))
            return CBIC_ERR_ARGUMENT;
        if (range.count <= 1)
            range.step = 1;
        view->ranges[axis] = range;
        view->strides[axis] = strides && given ? strides[axis] : (ptrdiff_t)view->bytes;
        view->bytes *= range.count;
        if (layout->roles[axis] == COLUMNS)
            view->column_axis = axis;
    }
    return CBIC_OK;
}

/* Adds the offset of a plane or row; false if the view leaves it out. */
static bool locate(const view *view, role role, uint64_t index, ptrdiff_t *offset)
{
    const layout *layout = view->layout;
    for (int axis = layout->axes - 1; axis >= 0; axis--) {
        if (layout->roles[axis] != role)
            continue;
        cbic_range range = view->ranges[axis];
        uint64_t along = index % layout->shape[axis] - range.start;
        if (along % range.step || along / range.step >= range.count)
            return false;
        *offset += (ptrdiff_t)(along / range.step) * view->strides[axis];
        index /= layout->shape[axis];
    }
    return true;
}

/* The columns of a tile that the view holds. */
typedef struct {
    size_t first_key, key_step, count;
    ptrdiff_t offset, stride;
} span;

static span locate_columns(const view *view, const tile *tile)
{
    if (view->column_axis < 0)
        return (span){.key_step = 1, .count = 1};
    cbic_range part;
    ptrdiff_t stride = view->strides[view->column_axis];
    ptrdiff_t skipped = clip_range(view->ranges[view->column_axis], tile->first[COLUMNS],
                                   tile->first[COLUMNS] + tile->size[COLUMNS], &part);
    return (span){part.start, part.step, part.count, skipped * stride, stride};
}

bool cbic_view_touches(const view *view, const tile *tile)
{
    for (role role = PLANES; role <= ROWS; role++) {
        ptrdiff_t unused = 0;
        int i = 0;
        while (i < tile->size[role] && !locate(view, role, tile->first[role] + i, &unused))
            i++;
        if (i == tile->size[role])
            return false;
    }
    return locate_columns(view, tile).count;
}

INLINE uint64_t swap_bytes(int size, uint64_t value)
{
    return size == 1   ? value
           : size == 2 ? __builtin_bswap16(value)
           : size == 4 ? __builtin_bswap32(value)
                       : __builtin_bswap64(value);
}

/* Signed integers flip their sign bit; negative floats flip the others too. */
INLINE void convert_run(int size, bool to_keys, bool swaps, sample_type type,
                        const uint8_t *restrict from, ptrdiff_t from_step, uint8_t *restrict to,
                        ptrdiff_t to_step, size_t count)
{
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    const uint64_t always = type.is_signed ? sign : 0,
                   if_negative = type.is_float ? sign - 1 : 0;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
        uint64_t value = load_uint(size, from + i * from_step);
        value = !to_keys ? value ^ always : swaps ? swap_bytes(size, value) : value;
        value ^= if_negative & -(value >> (8 * size - 1));
        value = to_keys ? value ^ always : swaps ? swap_bytes(size, value) : value;
        store_uint(size, to + i * to_step, value);
    }
}

/* Constant arguments let the usual cases be vectorised. */
INLINE void convert(int size, bool to_keys, const layout *layout, const uint8_t *from,
                    ptrdiff_t from_step, uint8_t *to, ptrdiff_t to_step, size_t count)
{
    sample_type type = layout->sample;
    bool swaps = size > 1 && layout->format.big_endian,
         dense = from_step == size && to_step == size;
    sample_type integer = {.is_signed = type.is_signed};
    if (dense && !swaps && !type.is_float)
        convert_run(size, to_keys, false, integer, from, size, to, size, count);
    else if (dense && !swaps)
        convert_run(size, to_keys, false, type, from, size, to, size, count);
    else if (dense && !type.is_float)
        convert_run(size, to_keys, true, integer, from, size, to, size, count);
    else if (!swaps && !type.is_signed)
        convert_run(size, to_keys, false, (sample_type){0}, from, from_step, to, to_step,
                    count);
    else if (!swaps && !type.is_float)
        convert_run(size, to_keys, false, integer, from, from_step, to, to_step, count);
    else
        convert_run(size, to_keys, swaps, type, from, from_step, to, to_step, count);
}

INLINE void move_plane(int size, bool to_keys, const view *view, const tile *tile, int plane,
                       uint8_t *keys)
{
    span columns = locate_columns(view, tile);
    /* Green comes first, whether the bands are RGB or BGR. */
    plane ^= plane < 2 && (tile->size[PLANES] == 3 || tile->size[PLANES] == 4);
    if (!locate(view, PLANES, tile->first[PLANES] + plane, &columns.offset))
        return;
    for (int y = 0; y < tile->size[ROWS]; y++) {
        ptrdiff_t offset = columns.offset;
        if (!locate(view, ROWS, tile->first[ROWS] + y, &offset))
            continue;
        uint8_t *row = keys + ((size_t)y * tile->size[COLUMNS] + columns.first_key) * size;
        if (to_keys)
            convert(size, true, view->layout, view->base + offset, columns.stride, row, size,
                    columns.count);
        else
            convert(size, false, view->layout, row, columns.key_step * size,
                    view->base + offset, columns.stride, columns.count);
    }
}

void cbic_gather_keys(const view *view, const tile *tile, int plane, void *keys)
{
    FOR_SAMPLE_SIZE(view->layout->sample.size, move_plane, true, view, tile, plane, keys);
}

void cbic_scatter_keys(const view *view, const tile *tile, int plane, const void *keys)
{
    FOR_SAMPLE_SIZE(view->layout->sample.size, move_plane, false, view, tile, plane,
                    (uint8_t *)keys);
}
