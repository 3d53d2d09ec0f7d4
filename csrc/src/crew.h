/* Runs a job's tiles on threads. */
#ifndef CBIC_CREW_H
#define CBIC_CREW_H

#include "tile.h"

/* Encodes every tile into `output` in order, decodes those of `input` that the
 * view touches, or studies them all, by the job's direction. */
cbic_status cbic_run_job(const job *job, stream_writer *output, tile_reader *input);

#endif
