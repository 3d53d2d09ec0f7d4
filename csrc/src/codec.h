/* Codes one segment, for each of the entry points. */
#ifndef CBIC_CODEC_H
#define CBIC_CODEC_H

#include "crew.h"

typedef struct {
    const cbic_format *format;
    const void *samples;
    const ptrdiff_t *strides;
    uint64_t first_row;
    bool is_continued;
} segment_source;

cbic_status cbic_prepare_encoding(job *job, const cbic_library *library, segment_source source,
                                  const cbic_options *options);

cbic_status cbic_encode_segment(const cbic_library *library, segment_source source,
                                const cbic_options *options, stream_writer *writer);

/* Readies a job whose header is filled in. `builtin` is room for the library
 * if none is given. */
cbic_status cbic_prepare_decoding(job *job, const cbic_library *library, cbic_library *builtin,
                                  const cbic_options *options);

cbic_status cbic_decode_segment(const cbic_library *library, const segment_header *header,
                                tile_reader tiles, const cbic_range *region,
                                const cbic_options *options, void *samples, size_t capacity);

/* Describes an array that is `header`'s, but for its first extent. */
cbic_status cbic_describe(const segment_header *header, uint64_t rows, uint64_t tiles,
                          cbic_info *info);

#endif
