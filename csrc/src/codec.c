/* The entry points for whole arrays. */
#include "codec.h"

static cbic_options or_defaults(const cbic_options *options)
{
    return options ? *options : (cbic_options){0};
}

static cbic_status equip(job *job, const cbic_library *library, cbic_options options)
{
    job->library = library;
    job->kernels = cbic_find_kernels(options.kernels);
    job->threads = options.threads;
    job->cancel = options.cancel;
    if (options.threads < 0)
        return CBIC_ERR_ARGUMENT;
    if (!job->kernels)
        return CBIC_ERR_KERNELS;
    if (!cbic_library_base_model(library, job->header.effort)) {
        TRY(cbic_library_verify(library));
        return CBIC_ERR_EFFORT;
    }
    if (job->header.has_reference && !options.reference)
        return CBIC_ERR_MISSING_REFERENCE;
    return cbic_view_init(&job->reference, &job->header.layout, options.reference,
                          options.reference_strides, NULL);
}

cbic_status cbic_prepare_encoding(job *job, const cbic_library *library, segment_source source,
                                  const cbic_options *given)
{
    cbic_options options = or_defaults(given);
    /* A later release's library may have it, but this one could not read the stream back. */
    if ((unsigned)options.effort >= EFFORT_COUNT)
        return CBIC_ERR_ARGUMENT;
    job->header = (segment_header){.effort = options.effort,
                                   .library_id = cbic_library_id(library),
                                   .first_row = source.first_row,
                                   .has_reference = options.reference,
                                   .is_continued = source.is_continued};
    TRY(cbic_layout_choose(&job->header.layout, source.format, options.axes));
    TRY(equip(job, library, options));
    return cbic_view_init(&job->view, &job->header.layout, source.samples, source.strides,
                          NULL);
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

cbic_status cbic_encode_segment(const cbic_library *library, segment_source source,
                                const cbic_options *options, stream_writer *writer)
{
    cbic_library builtin;
    if (!library) {
        TRY(cbic_library_find_builtin(0, &builtin));
        library = &builtin;
    }
    /* A stream made with a damaged library could never be decoded. */
    TRY(cbic_library_verify(library));

    job job = {.direction = ENCODING};
    TRY(cbic_prepare_encoding(&job, library, source, options));
    TRY(cbic_write_header(writer, &job.header));
    TRY(cbic_run_job(&job, writer, NULL));
    return cbic_write_trailer(writer);
}

cbic_status cbic_encode(const cbic_library *library, const cbic_format *format,
                        const void *samples, const ptrdiff_t *strides,
                        const cbic_options *options, void *stream, size_t capacity,
                        size_t *size)
{
    stream_writer writer = {.bytes = stream, .capacity = capacity};
    segment_source source = {.format = format, .samples = samples, .strides = strides};
    TRY(cbic_encode_segment(library, source, options, &writer));
    *size = writer.size;
    return CBIC_OK;
}

cbic_status cbic_study_image(const cbic_library *draft, const cbic_format *format,
                             const void *samples, const ptrdiff_t *strides,
                             const cbic_options *options, const cbic_study *study)
{
    job job = {.direction = STUDYING, .study = study};
    segment_source source = {.format = format, .samples = samples, .strides = strides};
    TRY(cbic_prepare_encoding(&job, draft, source, options));
    job.threads = 1;
    return cbic_run_job(&job, NULL, NULL);
}

cbic_status cbic_describe(const segment_header *header, uint64_t rows, uint64_t tiles,
                          cbic_info *info)
{
    layout whole = header->layout;
    if (whole.format.ndim)
        whole.format.shape[0] = rows;
    TRY(cbic_layout_complete(&whole));
    *info = (cbic_info){.format = whole.format,
                        .effort = header->effort,
                        .library_id = header->library_id,
                        .needs_reference = header->has_reference,
                        .tiles = tiles,
                        .decoded_size = whole.bytes};
    return CBIC_OK;
}

cbic_status cbic_inspect(const void *stream, size_t size, cbic_info *info)
{
    segment_cursor cursor = {.next = stream, .left = size};
    tile_reader tiles;
    uint64_t tile_count = 0;
    if (!size)
        return CBIC_ERR_NOT_STREAM;
    while (!stream_has_ended(&cursor)) {
        TRY(cbic_next_segment(&cursor, &tiles));
        tile_count += cursor.last.layout.tile_count;
    }
    return cursor.left ? CBIC_ERR_DAMAGED_STREAM
                       : cbic_describe(&cursor.last, cursor.rows, tile_count, info);
}

cbic_status cbic_prepare_decoding(job *job, const cbic_library *library, cbic_library *builtin,
                                  const cbic_options *options)
{
    if (!library) {
        TRY(cbic_library_find_builtin(job->header.library_id, builtin));
        library = builtin;
    }
    if (cbic_library_id(library) != job->header.library_id) {
        TRY(cbic_library_verify(library));
        return CBIC_ERR_WRONG_LIBRARY;
    }
    job->direction = DECODING;
    return equip(job, library, or_defaults(options));
}

cbic_status cbic_decode_segment(const cbic_library *library, const segment_header *header,
                                tile_reader tiles, const cbic_range *region,
                                const cbic_options *options, void *samples, size_t capacity)
{
    cbic_library builtin;
    job job = {.header = *header};
    TRY(cbic_prepare_decoding(&job, library, &builtin, options));
    TRY(cbic_view_init(&job.view, &job.header.layout, samples, NULL, region));
    if (capacity < job.view.bytes)
        return CBIC_ERR_CAPACITY;

    cbic_status status = cbic_run_job(&job, NULL, &tiles);
    /* Checksums guard the pixels, so the library is read in full only to lay blame. */
    if (status == CBIC_ERR_DAMAGED_STREAM)
        TRY(cbic_library_verify(job.library));
    return status;
}

cbic_status cbic_decode(const cbic_library *library, const void *stream, size_t size,
                        const cbic_range *region, const cbic_options *options, void *samples,
                        size_t capacity)
{
    cbic_info info;
    layout whole;
    view wanted;
    TRY(cbic_inspect(stream, size, &info));
    TRY(cbic_layout_choose(&whole, &info.format, NULL));
    TRY(cbic_view_init(&wanted, &whole, samples, NULL, region));
    if (capacity < wanted.bytes)
        return CBIC_ERR_CAPACITY;

    const cbic_range rows = wanted.ranges[0];
    segment_cursor cursor = {.next = stream, .left = size};
    while (!stream_has_ended(&cursor)) {
        tile_reader tiles;
        TRY(cbic_next_segment(&cursor, &tiles));
        size_t offset =
            clip_range(rows, cursor.last.first_row, cursor.rows, &wanted.ranges[0]) *
            wanted.strides[0];
        TRY(cbic_decode_segment(library, &cursor.last, tiles, wanted.ranges, options,
                                (uint8_t *)samples + offset, capacity - offset));
    }
    return CBIC_OK;
}
