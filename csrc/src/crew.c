#include "crew.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { MAX_THREADS = 256 };

typedef struct {
    const job *job;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    cbic_status status;
    uint64_t claimed, written;
    stream_writer *output;
    tile_reader *input;
} crew;

static int usable_cores(void)
{
#ifdef __linux__
    cpu_set_t cores;
    if (!sched_getaffinity(0, sizeof cores, &cores))
        return CPU_COUNT(&cores);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static void report(crew *crew, cbic_status status)
{
    if (crew->status == CBIC_OK)
        crew->status = status;
    pthread_cond_broadcast(&crew->changed);
}

static bool claim_tile(crew *crew, tile *tile, coded_tile *coded)
{
    const job *job = crew->job;
    while (crew->status == CBIC_OK && crew->claimed < job->header.layout.tile_count) {
        *tile = cbic_layout_tile(&job->header.layout, crew->claimed++);
        if (!crew->input)
            return true;
        crew->status = cbic_read_tile(crew->input, coded);
        if (crew->status == CBIC_OK && cbic_view_touches(&job->view, tile))
            return true;
    }
    return false;
}

/* Waiting for its turn keeps each thread to one tile's memory. */
static void write_in_turn(crew *crew, const tile *tile, coded_tile coded)
{
    while (crew->status == CBIC_OK && crew->written < tile->number)
        pthread_cond_wait(&crew->changed, &crew->lock);
    if (crew->status == CBIC_OK) {
        crew->written++;
        report(crew, cbic_write_tile(crew->output, coded));
    }
}

static void *work(void *shared)
{
    crew *crew = shared;
    workspace space;
    tile tile;
    coded_tile coded = {0};
    fenv_t callers = use_default_arithmetic();
    cbic_status status = cbic_workspace_open(&space, crew->job);

    pthread_mutex_lock(&crew->lock);
    report(crew, status);
    while (claim_tile(crew, &tile, &coded)) {
        pthread_mutex_unlock(&crew->lock);
        if (crew->input)
            status = cbic_decode_tile(&space, &tile, coded);
        else
            coded = cbic_encode_tile(&space, &tile);
        pthread_mutex_lock(&crew->lock);
        report(crew, is_cancelled(&space.front) ? CBIC_ERR_CANCELLED : status);
        if (crew->output)
            write_in_turn(crew, &tile, coded);
    }
    pthread_mutex_unlock(&crew->lock);

    cbic_workspace_close(&space);
    fesetenv(&callers);
    return NULL;
}

cbic_status cbic_run_job(const job *job, stream_writer *output, tile_reader *input)
{
    int threads = job->threads;
    uint64_t most = MIN(job->header.layout.tile_count, MAX_THREADS);
    if (!job->view.bytes)
        return CBIC_OK;
    if (!threads)
        threads = most > 1 ? usable_cores() : 1;

    crew crew = {.job = job,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .output = output,
                 .input = input};
    pthread_t helpers[MAX_THREADS];
    int started = 0;
    /* If the system refuses a thread, those that it gave do all the work. */
    while (started + 1 < MIN(threads, (int)most) &&
           !pthread_create(&helpers[started], NULL, work, &crew))
        started++;
    work(&crew);
    while (started)
        pthread_join(helpers[--started], NULL);
    pthread_cond_destroy(&crew.changed);
    pthread_mutex_destroy(&crew.lock);
    return crew.status;
}
