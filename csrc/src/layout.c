#include "layout.h"

#include <ctype.h>

enum {
    MAX_BANDS = 16,
    USUAL_SLICES = 8, /* in a tile */
    USUAL_SIDE = 512,
    SMALL_PLANE = 64 * 64,
    NARROW_ROW = 24,
    NARROW_STRIP = 80,
    THREAD_MEMORY = 28 << 20,
};

static const sample_type SAMPLE_TYPES[] = {
    [CBIC_BOOL] = {1, 1, false, false},    [CBIC_UINT8] = {1, 1, false, false},
    [CBIC_UINT16] = {2, 1, false, false},  [CBIC_UINT32] = {4, 1, false, false},
    [CBIC_UINT64] = {8, 1, false, false},  [CBIC_INT8] = {1, 1, true, false},
    [CBIC_INT16] = {2, 1, true, false},    [CBIC_INT32] = {4, 1, true, false},
    [CBIC_INT64] = {8, 1, true, false},    [CBIC_FLOAT16] = {2, 1, true, true},
    [CBIC_FLOAT32] = {4, 1, true, true},   [CBIC_FLOAT64] = {8, 1, true, true},
    [CBIC_COMPLEX64] = {4, 2, true, true}, [CBIC_COMPLEX128] = {8, 2, true, true},
};

static cbic_status read_format(layout *layout)
{
    const cbic_format *format = &layout->format;
    if ((unsigned)format->type >= COUNT_OF(SAMPLE_TYPES) ||
        (unsigned)format->ndim > CBIC_MAX_DIMS)
        return CBIC_ERR_ARGUMENT;
    layout->sample = SAMPLE_TYPES[format->type];
    layout->axes = format->ndim + 1;
    memcpy(layout->shape, format->shape, format->ndim * sizeof *format->shape);
    layout->shape[format->ndim] = layout->sample.parts;
    layout->roles[format->ndim] = PLANES;

    /* An empty axis does not excuse the others. */
    uint64_t bytes = layout->sample.size;
    bool empty = false;
    for (int axis = 0; axis < layout->axes; axis++) {
        empty |= !layout->shape[axis];
        if (__builtin_mul_overflow(bytes, MAX(layout->shape[axis], 1), &bytes) ||
            bytes > MAX_ARRAY_BYTES)
            return CBIC_ERR_TOO_LARGE;
    }
    layout->bytes = empty ? 0 : bytes;
    return CBIC_OK;
}

static void measure_roles(layout *layout)
{
    for (int role = 0; role < ROLES; role++)
        layout->extent[role] = 1;
    for (int axis = 0; axis < layout->axes; axis++)
        layout->extent[layout->roles[axis]] *= layout->shape[axis];
}

cbic_status cbic_layout_complete(layout *layout)
{
    TRY(read_format(layout));
    int column_axes = 0;
    for (int axis = 0; axis < layout->axes; axis++) {
        column_axes += layout->roles[axis] == COLUMNS;
        if (layout->roles[axis] >= ROLES || column_axes > 1)
            return CBIC_ERR_ARGUMENT;
    }
    measure_roles(layout);

    const uint64_t *size = layout->tile_size;
    layout->tile_count = 1;
    for (int role = 0; role < ROLES; role++) {
        if (!size[role] || size[role] > MAX_TILE_AREA)
            return CBIC_ERR_ARGUMENT;
        layout->tiles[role] = CEIL_DIV(layout->extent[role], size[role]);
        layout->tile_count *= layout->tiles[role];
    }
    bool fits = size[PLANES] <= MAX_TILE_PLANES && size[ROWS] * size[COLUMNS] <= MAX_TILE_AREA;
    return fits ? CBIC_OK : CBIC_ERR_ARGUMENT;
}

tile cbic_layout_tile(const layout *layout, uint64_t number)
{
    tile result = {.number = number};
    for (int role = ROLES - 1; role >= 0; role--) {
        result.first[role] = number % layout->tiles[role] * layout->tile_size[role];
        result.size[role] =
            MIN(layout->tile_size[role], layout->extent[role] - result.first[role]);
        number /= layout->tiles[role];
    }
    return result;
}

static void name_axes(const cbic_format *format, char *names)
{
    int left = format->ndim;
    memset(names, 'Z', left);
    names[left] = '\0';
    if (left >= 3 && format->shape[left - 1] <= MAX_BANDS)
        names[--left] = 'C';
    if (left)
        names[--left] = 'X';
    if (left)
        names[--left] = 'Y';
}

static cbic_status assign_roles(layout *layout, const char *names)
{
    int counts[ROLES] = {0};
    if (strlen(names) != (size_t)layout->format.ndim)
        return CBIC_ERR_AXES;
    for (int axis = 0; names[axis]; axis++) {
        int name = toupper((unsigned char)names[axis]);
        role role = name == 'Y' ? ROWS : name == 'X' ? COLUMNS : PLANES;
        layout->roles[axis] = role;
        if (!isalpha(name) || (++counts[role] > 1 && role != PLANES))
            return CBIC_ERR_AXES;
    }
    measure_roles(layout);
    return CBIC_OK;
}

/* Each plane has a fixed cost in bytes and time, and narrow rows leave vector
 * lanes idle. So small slices are stacked, and the longest axis runs across. */
static void avoid_small_planes(layout *layout, const char *names)
{
    bool is_stack = layout->extent[ROWS] * layout->extent[COLUMNS] < SMALL_PLANE;
    if (is_stack)
        for (int axis = 0; names[axis]; axis++) {
            bool bands =
                toupper((unsigned char)names[axis]) == 'C' && layout->shape[axis] <= MAX_BANDS;
            if (layout->roles[axis] == PLANES && !bands)
                layout->roles[axis] = ROWS;
        }
    /* A tall strip is turned on its side sooner than a stack, whose slices may be unrelated. */
    bool is_strip = !is_stack && layout->extent[COLUMNS] < NARROW_STRIP &&
                    layout->extent[ROWS] > 4 * layout->extent[COLUMNS];
    if (layout->extent[COLUMNS] < NARROW_ROW || is_strip) {
        int longest = -1;
        for (int axis = 0; names[axis]; axis++)
            if (layout->roles[axis] != PLANES) {
                layout->roles[axis] = ROWS;
                if (longest < 0 || layout->shape[axis] >= layout->shape[longest])
                    longest = axis;
            }
        if (longest >= 0)
            layout->roles[longest] = COLUMNS;
    }
    measure_roles(layout);
}

/* The size of the pieces when `extent` is cut evenly into `pieces`. */
static uint64_t piece_size(uint64_t extent, uint64_t pieces)
{
    return MAX(CEIL_DIV(extent, MAX(pieces, 1)), 1);
}

/* A pixel's bands share a tile; failing that, a few slices do. */
static uint64_t choose_tile_planes(const layout *layout, const char *names)
{
    uint64_t planes = layout->extent[PLANES], most = USUAL_SLICES;
    for (int axis = layout->format.ndim - 1; axis >= 0; axis--)
        if (layout->roles[axis] == PLANES && layout->shape[axis] > 1) {
            if (toupper((unsigned char)names[axis]) != 'C')
                break;
            if (layout->shape[axis] <= MAX_BANDS)
                return layout->shape[axis] * layout->sample.parts;
            most = MAX_BANDS;
            break;
        }
    return piece_size(planes, CEIL_DIV(planes, most));
}

/* About what a worker touches: skewed fields, the coder's steps, levels, keys
 * and the tile's output. */
static uint64_t working_memory(const layout *layout)
{
    const uint64_t *size = layout->tile_size;
    int fields = size[PLANES] == 1 ? 1 : size[PLANES] == 2 ? 4 : 5;
    return size[ROWS] * size[COLUMNS] *
           (9 * fields + 16 + 4 + (1 + size[PLANES]) * layout->sample.size);
}

static void choose_tile_size(layout *layout, const char *names)
{
    uint64_t *size = layout->tile_size, pieces[ROLES];
    size[PLANES] = choose_tile_planes(layout, names);
    for (int role = ROWS; role <= COLUMNS; role++) {
        uint64_t across = MAX(layout->extent[ROWS + COLUMNS - role], 1);
        uint64_t side = MAX(USUAL_SIDE, USUAL_SIDE * USUAL_SIDE / across);
        pieces[role] = MAX((layout->extent[role] + side / 2) / side, 1);
        size[role] = piece_size(layout->extent[role], pieces[role]);
    }
    while (working_memory(layout) > THREAD_MEMORY) {
        role longer = size[ROWS] >= size[COLUMNS] ? ROWS : COLUMNS;
        pieces[longer] += 1 + pieces[longer] / 16;
        size[longer] = piece_size(layout->extent[longer], pieces[longer]);
    }
}

cbic_status cbic_layout_choose(layout *layout, const cbic_format *format, const char *names)
{
    char default_names[CBIC_MAX_DIMS + 1];
    layout->format = *format;
    TRY(read_format(layout));
    if (!names) {
        name_axes(format, default_names);
        names = default_names;
    }
    TRY(assign_roles(layout, names));
    avoid_small_planes(layout, names);
    choose_tile_size(layout, names);
    return cbic_layout_complete(layout);
}
