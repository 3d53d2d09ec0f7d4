/* Where a diagonal and its neighbours lie, and what stands beyond the borders. */
#ifndef CBIC_DIAGONAL_H
#define CBIC_DIAGONAL_H

#include "../wavefront.h"
#include "vector.h"

#define WEST(field) ((cbic_tap){field, -1, 0})
#define NORTH(field) ((cbic_tap){field, 0, -1})
#define NORTH_EAST(field) ((cbic_tap){field, 1, -1})
#define NORTH_WEST(field) ((cbic_tap){field, -1, -1})

typedef struct {
    int number;
    int first_row, count;
} diagonal;

INLINE diagonal diagonal_at(const wavefront *front, int number)
{
    int first = number < front->width ? 0 : (unsigned)(number - front->width) / front->lag + 1;
    int last = MIN(front->height - 1, (int)((unsigned)number / front->lag));
    return (diagonal){.number = number, .first_row = first, .count = last - first + 1};
}

/* The cells that `tap` names for each pixel of a diagonal. */
INLINE float *tap_cells(const wavefront *front, diagonal d, cbic_tap tap)
{
    return cell(front, tap.field, d.number + tap.dx + front->lag * tap.dy,
                d.first_row + tap.dy);
}

INLINE float *own_cells(const wavefront *front, diagonal d, int field)
{
    return cell(front, field, d.number, d.first_row);
}

/* The model's taps, in the form that a vector loop locates. */
typedef struct {
    int count;
    uint32_t step[CBIC_MAX_TAPS], mask[CBIC_MAX_TAPS], origin[CBIC_MAX_TAPS];
} tap_table;

static void list_taps(const wavefront *front, tap_table *table)
{
    int taps = front->shape.first_tap[CBIC_GROUP_KINDS];
    table->count = ROUND_UP(taps, LANES);
    for (int i = 0; i < table->count; i++) {
        cbic_tap tap = front->model->taps[MIN(i, taps - 1)];
        table->step[i] = MARGIN + tap.dx + front->lag * tap.dy;
        table->mask[i] = front->fields[tap.field].mask;
        table->origin[i] = front->fields[tap.field].origin + tap.dy;
    }
}

/* tap_cells for every tap, as offsets into the cells. */
INLINE void locate_taps(const wavefront *front, const tap_table *table, diagonal d,
                        uint32_t *offsets)
{
    for (int i = 0; i < table->count; i += LANES) {
        vu slot = (load_u(table->step + i) + d.number) & load_u(table->mask + i);
        store_u(offsets + i, load_u(table->origin + i) + slot * front->stride + d.first_row);
    }
}

/* Outside the plane, a diagonal repeats its nearer end. */
INLINE void extend_ends(float *cells, int count)
{
    float first = cells[0], last = cells[count - 1];
    for (int i = 0; i < GROUP; i += LANES) {
        store(cells - GROUP + i, splat(first));
        store(cells + count + i, splat(last));
    }
}

/* Fills the margin's diagonals from `first` on, around `row`. */
static void fill_margin(const wavefront *front, int field, int first, int row, float value)
{
    for (int number = first; number < first + MARGIN; number++)
        for (int i = -2 * GROUP; i < 2 * GROUP; i += LANES)
            store(cell(front, field, number, row + i), splat(value));
}

static void fill_before(const wavefront *front, int field, float value)
{
    fill_margin(front, field, -MARGIN, 0, value);
}

/* Later planes look past this one's last pixel. */
static void fill_after(const wavefront *front, int field)
{
    int diagonals = diagonal_count(front), row = front->height - 1;
    fill_margin(front, field, diagonals, row, *cell(front, field, diagonals - 1, row));
}

#endif
