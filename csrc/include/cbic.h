/* cbic: lossless compression of sensor and archive images.
 *
 * The caller owns every buffer. There is no global state: any function may be
 * called from any thread, and threads may share a library. A stream has the
 * same bytes on every CPU and at every thread count.
 *
 * An open library is a read-only mapping of its file. Replace that file only
 * by rename: truncating it kills the process with SIGBUS. */
#ifndef CBIC_H
#define CBIC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { CBIC_MAX_DIMS = 64 };

/* These numbers also travel on the wire: append, never renumber. */
typedef enum {
    CBIC_OK = 0,
    CBIC_ERR_ARGUMENT = 1,
    CBIC_ERR_MEMORY = 2,
    CBIC_ERR_IO = 3, /* errno has the cause */
    CBIC_ERR_CAPACITY = 4,
    CBIC_ERR_TOO_LARGE = 5,
    CBIC_ERR_AXES = 6,
    CBIC_ERR_KERNELS = 7,
    CBIC_ERR_NOT_STREAM = 8,
    CBIC_ERR_STREAM_VERSION = 9,
    CBIC_ERR_TRUNCATED = 10,
    CBIC_ERR_DAMAGED_STREAM = 11,
    CBIC_ERR_NOT_LIBRARY = 12,
    CBIC_ERR_LIBRARY_VERSION = 13,
    CBIC_ERR_DAMAGED_LIBRARY = 14,
    CBIC_ERR_MISSING_LIBRARY = 15,
    CBIC_ERR_WRONG_LIBRARY = 16,
    CBIC_ERR_EFFORT = 17,
    CBIC_ERR_MISSING_REFERENCE = 18,
    CBIC_ERR_WRONG_REFERENCE = 19,
    CBIC_ERR_CANCELLED = 20
} cbic_status;

/* A static phrase that names the cause. */
const char *cbic_status_text(cbic_status status);

/* "MAJOR.MINOR.PATCH". */
const char *cbic_version(void);

/* ---- Arrays ---- */

/* Stored in streams: append, never renumber. */
typedef enum {
    CBIC_BOOL = 0,
    CBIC_UINT8 = 1,
    CBIC_UINT16 = 2,
    CBIC_UINT32 = 3,
    CBIC_UINT64 = 4,
    CBIC_INT8 = 5,
    CBIC_INT16 = 6,
    CBIC_INT32 = 7,
    CBIC_INT64 = 8,
    CBIC_FLOAT16 = 9,
    CBIC_FLOAT32 = 10,
    CBIC_FLOAT64 = 11,
    CBIC_COMPLEX64 = 12,
    CBIC_COMPLEX128 = 13
} cbic_type;

typedef struct {
    cbic_type type;
    int big_endian;
    int ndim; /* 0 is a single sample */
    uint64_t shape[CBIC_MAX_DIMS];
} cbic_format;

/* Indices start, start + step, ... along one axis; step is at least 1. */
typedef struct {
    uint64_t start, count, step;
} cbic_range;

/* ---- Options ---- */

/* Stored in streams and libraries: append, never renumber. */
typedef enum {
    CBIC_EFFORT_FAST = 0,
    CBIC_EFFORT_HIGH = 1,
    CBIC_EFFORT_MAX = 2,
    CBIC_EFFORT_THESIS = 3
} cbic_effort;

/* Instruction sets. They differ in speed only. */
typedef enum {
    CBIC_KERNELS_BEST = 0,
    CBIC_KERNELS_PORTABLE = 1,
    CBIC_KERNELS_AVX2 = 2,
    CBIC_KERNELS_AVX512 = 3,
    CBIC_KERNELS_NEON = 4
} cbic_kernels;

/* Nonzero if this build can run `kernels` on this CPU. */
int cbic_kernels_available(cbic_kernels kernels);

/* All zeros, or a NULL pointer, gives the defaults. */
typedef struct {
    /* Encoding only. */
    cbic_effort effort;
    /* Encoding only; it affects size, never exactness. One letter for each
     * axis: Y rows, X columns, C bands, any other letter slices. By default,
     * with three axes or more, a last axis of at most 16 is bands; the last
     * two of the others are Y and X. */
    const char *axes;
    /* 0 is every core that the process may use. */
    int threads;
    cbic_kernels kernels;
    /* An array of the same format that both sides have, such as the frame
     * before. A stream made with one cannot be decoded without it. Its strides
     * are as for cbic_encode. */
    const void *reference;
    const ptrdiff_t *reference_strides;
    /* Once another thread makes this nonzero, the call soon returns
     * CBIC_ERR_CANCELLED. */
    const int *cancel;
} cbic_options;

/* ---- Libraries ---- */

typedef struct cbic_library cbic_library;

/* Maps `path` and checks its header, in a time that does not depend on its
 * size. On failure *library is NULL and there is nothing to close. */
cbic_status cbic_library_open(const char *path, cbic_library **library);

/* The same for bytes in memory, which must be 8-byte aligned and stay
 * unchanged until the library is closed. */
cbic_status cbic_library_borrow(const void *bytes, size_t size, cbic_library **library);

/* Opens the built-in library with this id; 0 is the one that encodes by
 * default. CBIC_ERR_MISSING_LIBRARY if there is none. */
cbic_status cbic_library_builtin(uint64_t id, cbic_library **library);

/* Call after the last user has finished. Accepts NULL. */
void cbic_library_close(cbic_library *library);

/* A hash of the content, which streams use to name their library. */
uint64_t cbic_library_id(const cbic_library *library);

/* The whole file, valid until the library is closed. */
const void *cbic_library_bytes(const cbic_library *library, size_t *size);

/* How it was built and whom it credits: JSON, not terminated, valid until the
 * library is closed. */
const char *cbic_library_notes(const cbic_library *library, size_t *size);

/* Checks the content against the id. Success is remembered, and encoding
 * calls this itself. */
cbic_status cbic_library_verify(const cbic_library *library);

/* ---- Encoding ---- */

/* A capacity with which cbic_encode cannot run out of room. */
cbic_status cbic_encode_bound(const cbic_format *format, const cbic_options *options,
                              size_t *bound);

/* Writes a stream of *size bytes. A NULL `library` is the built-in one.
 * `strides` are in bytes, of any sign, or NULL for C order; `samples` points
 * at index zero and needs no alignment. */
cbic_status cbic_encode(const cbic_library *library, const cbic_format *format,
                        const void *samples, const ptrdiff_t *strides,
                        const cbic_options *options, void *stream, size_t capacity,
                        size_t *size);

/* ---- Decoding ---- */

typedef struct {
    cbic_format format;
    cbic_effort effort;
    uint64_t library_id;
    int needs_reference;
    uint64_t tiles;
    uint64_t decoded_size; /* in bytes */
} cbic_info;

/* Describes a stream without its library. It checks the header and that every
 * tile is present, so a damaged stream never asks for a large buffer. */
cbic_status cbic_inspect(const void *stream, size_t size, cbic_info *info);

/* Writes the array in C order, in the byte order that was encoded. A NULL
 * `library` is whichever built-in one the stream names. `region` is NULL or
 * one range for each axis; only the tiles that it touches are decoded. Each is
 * checked against its checksum. After a failure, `samples` holds nothing of
 * use. */
cbic_status cbic_decode(const cbic_library *library, const void *stream, size_t size,
                        const cbic_range *region, const cbic_options *options, void *samples,
                        size_t capacity);

/* Describes what is left of a damaged or cut stream. *most_lost bounds the
 * count of lost regions. */
cbic_status cbic_inspect_damaged(const void *stream, size_t size, cbic_info *info,
                                 uint64_t *most_lost);

/* Decodes every tile that is sound into `samples`, which the caller has zeroed,
 * and leaves zeros elsewhere. `lost` has room for most_lost * ndim ranges, and
 * receives a box around each lost part. */
cbic_status cbic_salvage(const cbic_library *library, const void *stream, size_t size,
                         const cbic_options *options, void *samples, size_t capacity,
                         cbic_range *lost, uint64_t *lost_count);

/* ---- Row by row ----
 *
 * For an array whose first extent is not known in advance, in memory that
 * depends only on the size of a row. The bytes, joined, are an ordinary stream.
 * One thread at a time may use an encoder or decoder. */

typedef struct cbic_row_encoder cbic_row_encoder;

/* format->shape[0] is how many rows to gather before coding them, or 0 for a
 * good default. The library, and what the options point at, must outlive the
 * encoder. There can be no reference. */
cbic_status cbic_row_encoder_open(const cbic_library *library, const cbic_format *format,
                                  const cbic_options *options, cbic_row_encoder **encoder);

/* Takes up to `count` rows in C order; call again with those not *taken. The
 * *size bytes at *bytes, often none, are the next of the stream, and last until
 * the next call. */
cbic_status cbic_row_encoder_push(cbic_row_encoder *encoder, const void *rows, size_t count,
                                  size_t *taken, const void **bytes, size_t *size);

/* The rows taken but not yet coded. */
size_t cbic_row_encoder_gathered(const cbic_row_encoder *encoder);

/* Codes the rows gathered so far. With `last`, it also ends the stream. */
cbic_status cbic_row_encoder_flush(cbic_row_encoder *encoder, int last, const void **bytes,
                                   size_t *size);

/* Accepts NULL. */
void cbic_row_encoder_close(cbic_row_encoder *encoder);

typedef struct cbic_row_decoder cbic_row_decoder;

cbic_status cbic_row_decoder_open(cbic_row_decoder **decoder);

/* Copies the next bytes of a stream, cut anywhere. */
cbic_status cbic_row_decoder_push(cbic_row_decoder *decoder, const void *bytes, size_t size);

/* Describes the next block of rows; CBIC_ERR_TRUNCATED until all of it is here. */
cbic_status cbic_row_decoder_peek(const cbic_row_decoder *decoder, cbic_info *info);

/* Decodes that block, as cbic_decode would, and moves past it. */
cbic_status cbic_row_decoder_take(cbic_row_decoder *decoder, const cbic_library *library,
                                  const cbic_options *options, void *samples, size_t capacity);

/* CBIC_OK if the stream's last block has been taken and nothing follows it. */
cbic_status cbic_row_decoder_finish(const cbic_row_decoder *decoder);

/* Accepts NULL. */
void cbic_row_decoder_close(cbic_row_decoder *decoder);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
