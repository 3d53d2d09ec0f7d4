/* The memory that one thread codes tiles in. */
#ifndef CBIC_WORKSPACE_H
#define CBIC_WORKSPACE_H

#include "levels.h"
#include "library.h"
#include "samples.h"
#include "stream.h"
#include "wavefront.h"

/* What all the threads of one call share, read-only. */
typedef struct {
    segment_header header;
    view view, reference;
    const cbic_library *library;
    const kernel_table *kernels;
    direction direction;
    const cbic_study *study;
    bool is_probed;
    int threads;
    const int *cancel;
} job;

typedef struct {
    const job *job;
    void *memory;
    plane_samples plane, reference;
    level_map map;
    wavefront front;
    normal_equations *equations;
    uint8_t *output; /* one encoded tile */

    /* A thin tile is cut into `folds` strips, stacked to make the canvas. */
    int rows, columns, folds;
    int32_t *folded;
    int ring_sizes[FIELDS];
    int planes;
    int earlier_planes; /* whose fields the next plane may use */
} workspace;

cbic_status cbic_workspace_open(workspace *space, const job *job);
void cbic_workspace_close(workspace *space);

void cbic_workspace_start_tile(workspace *space, const tile *tile);

static inline void forget_planes(workspace *space)
{
    space->earlier_planes = 0;
    space->front.learner.model = NULL;
}

/* Makes the plane just coded the earlier plane of the next. */
void cbic_workspace_keep_plane(workspace *space);

/* Makes the reference the earlier plane, and the real one the plane before it;
 * or undoes that. */
void cbic_workspace_insert_reference(workspace *space);
void cbic_workspace_remove_reference(workspace *space);

/* Returns the canvas that holds `levels`. */
int32_t *cbic_workspace_fold(workspace *space, int32_t *levels);

/* Where a canvas for the plane's levels lies. */
int32_t *cbic_workspace_canvas(const workspace *space);

/* Fills the plane's levels from a canvas. */
void cbic_workspace_unfold(workspace *space, int32_t *canvas);

#endif
