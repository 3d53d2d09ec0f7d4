/* Moves samples between the caller's array and keys: dense unsigned integers
 * of the same size, which sort as the samples do. */
#ifndef CBIC_SAMPLES_H
#define CBIC_SAMPLES_H

#include "layout.h"

/* The caller's memory, which holds `ranges` of the whole array. */
typedef struct {
    const layout *layout;
    uint8_t *base;
    ptrdiff_t strides[MAX_AXES];
    cbic_range ranges[MAX_AXES];
    uint64_t bytes;
    int column_axis; /* or -1 */
} view;

/* Sets `part` to the indices of `range` from `first` up to `end`, counted from
 * `first`. Returns how many come before them, or 0 if there are none. */
static inline uint64_t clip_range(cbic_range range, uint64_t first, uint64_t end,
                                  cbic_range *part)
{
    uint64_t skipped = first > range.start ? CEIL_DIV(first - range.start, range.step) : 0;
    uint64_t reached =
        end > range.start ? MIN(CEIL_DIV(end - range.start, range.step), range.count) : 0;
    if (reached <= skipped) {
        *part = (cbic_range){.step = 1};
        return 0;
    }
    *part =
        (cbic_range){range.start + skipped * range.step - first, reached - skipped, range.step};
    return skipped;
}

/* NULL `strides` are C order, and a NULL `region` is everything. */
cbic_status cbic_view_init(view *view, const layout *layout, const void *samples,
                           const ptrdiff_t *strides, const cbic_range *region);

bool cbic_view_touches(const view *view, const tile *tile);

/* `plane` counts in the order of coding. Gathering needs a view of everything. */
void cbic_gather_keys(const view *view, const tile *tile, int plane, void *keys);
void cbic_scatter_keys(const view *view, const tile *tile, int plane, const void *keys);

#endif
