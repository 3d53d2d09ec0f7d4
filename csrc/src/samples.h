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

/* NULL `strides` are C order, and a NULL `region` is everything. */
cbic_status cbic_view_init(view *view, const layout *layout, const void *samples,
                           const ptrdiff_t *strides, const cbic_range *region);

bool cbic_view_touches(const view *view, const tile *tile);

/* `plane` counts from the tile's first. Gathering needs a view of everything. */
void cbic_gather_keys(const view *view, const tile *tile, int plane, void *keys);
void cbic_scatter_keys(const view *view, const tile *tile, int plane, const void *keys);

#endif
