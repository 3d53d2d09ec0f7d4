/* The entry points that walk an array. */
#include "crew.h"

static cbic_options or_defaults(const cbic_options *options)
{
    return options ? *options : (cbic_options){0};
}

static cbic_status equip(job *job, const cbic_library *library, cbic_options options)
{
    job->library = library;
    job->kernels = cbic_find_kernels(options.kernels);
    if (options.threads < 0)
        return CBIC_ERR_ARGUMENT;
    if (!job->kernels)
        return CBIC_ERR_KERNELS;
    return cbic_library_base_model(library, job->effort) ? CBIC_OK : CBIC_ERR_EFFORT;
}

static cbic_status prepare_to_read(job *job, const cbic_library *library,
                                   const cbic_format *format, const void *samples,
                                   const ptrdiff_t *strides, cbic_options options)
{
    job->effort = options.effort;
    TRY(equip(job, library, options));
    TRY(cbic_layout_choose(&job->layout, format, options.axes));
    return cbic_view_init(&job->view, &job->layout, samples, strides, NULL);
}

cbic_status cbic_encode_bound(const cbic_format *format, const cbic_options *options,
                              size_t *bound)
{
    layout layout;
    TRY(cbic_layout_choose(&layout, format, or_defaults(options).axes));
    *bound = MAX_HEADER_BYTES + layout.bytes + TRAILER_BYTES +
             layout.tile_count * (MAX_RECORD_BYTES + layout.tile_size[PLANES]);
    return CBIC_OK;
}

cbic_status cbic_encode(const cbic_library *library, const cbic_format *format,
                        const void *samples, const ptrdiff_t *strides,
                        const cbic_options *given, void *stream, size_t capacity, size_t *size)
{
    cbic_options options = or_defaults(given);
    cbic_library builtin;
    if (!library) {
        TRY(cbic_library_find_builtin(0, &builtin));
        library = &builtin;
    }
    /* A stream made with a damaged library could never be decoded. */
    TRY(cbic_library_verify(library));

    job job = {.direction = ENCODING};
    stream_writer writer = {.bytes = stream, .capacity = capacity};
    TRY(prepare_to_read(&job, library, format, samples, strides, options));
    TRY(cbic_write_header(&writer, &job));
    TRY(cbic_run_job(&job, options.threads, &writer, NULL));
    TRY(cbic_write_trailer(&writer));
    *size = writer.size;
    return CBIC_OK;
}

cbic_status cbic_study_image(const cbic_library *draft, const cbic_format *format,
                             const void *samples, const ptrdiff_t *strides,
                             const cbic_options *options, const cbic_study *study)
{
    job job = {.direction = STUDYING, .study = study};
    TRY(prepare_to_read(&job, draft, format, samples, strides, or_defaults(options)));
    return cbic_run_job(&job, 1, NULL, NULL);
}

cbic_status cbic_inspect(const void *stream, size_t size, cbic_info *info)
{
    job job;
    bit_reader tiles;
    TRY(cbic_read_stream(stream, size, &job, &info->library_id, &tiles));
    info->format = job.layout.format;
    info->effort = job.effort;
    info->tiles = job.layout.tile_count;
    info->decoded_size = job.layout.bytes;
    return CBIC_OK;
}

cbic_status cbic_decode(const cbic_library *library, const void *stream, size_t size,
                        const cbic_range *region, const cbic_options *given, void *samples,
                        size_t capacity)
{
    cbic_options options = or_defaults(given);
    job job = {.direction = DECODING};
    bit_reader tiles;
    uint64_t library_id;
    TRY(cbic_read_stream(stream, size, &job, &library_id, &tiles));

    cbic_library builtin;
    if (!library) {
        TRY(cbic_library_find_builtin(library_id, &builtin));
        library = &builtin;
    }
    if (cbic_library_id(library) != library_id) {
        TRY(cbic_library_verify(library));
        return CBIC_ERR_WRONG_LIBRARY;
    }
    TRY(cbic_view_init(&job.view, &job.layout, samples, NULL, region));
    if (capacity < job.view.bytes)
        return CBIC_ERR_CAPACITY;

    cbic_status status = equip(&job, library, options);
    if (status == CBIC_OK)
        status = cbic_run_job(&job, options.threads, NULL, &tiles);
    /* Checksums guard the pixels, so the library is read in full only to lay blame. */
    if (status == CBIC_ERR_DAMAGED_STREAM || status == CBIC_ERR_EFFORT)
        TRY(cbic_library_verify(library));
    return status;
}
