/* The HDF5 filter: each chunk is one cbic stream. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "host.h"
#include "libraries.h"

#define EXPORTED __attribute__((visibility("default")))

/* Provisional: from the range that The HDF Group does not assign. */
enum { FILTER_ID = 0xCB1C };

/* The filter's values, which files store. Users give the first three, or none. */
enum { EFFORT, LIBRARY_HIGH, LIBRARY_LOW, SAMPLE_TYPE, IS_BIG_ENDIAN, FIRST_EXTENT };
/* The first value's other bits are reserved, to announce another meaning or layout. */
enum { EFFORT_BITS = 0xFF };
enum { MOST_AXES = 5, MOST_VALUES = FIRST_EXTENT + MOST_AXES };

/* HDF5 says only that a filter failed, so the cause goes to standard error. */
static bool succeeded(cbic_status status)
{
    if (status != CBIC_OK)
        fprintf(stderr, "cbic: %s\n", cbic_status_text(status));
    return status == CBIC_OK;
}

static const cbic_library *library_or_complaint(uint64_t id)
{
    const cbic_library *library = cbic_library_by_id(id);
    if (!library)
        fprintf(stderr,
                "cbic: the data needs library %016" PRIx64 "; install it with "
                "cbic.hdf5.install_libraries, or add its folder to CBIC_LIBRARY_PATH\n",
                id);
    return library;
}

static bool are_known(size_t count, const unsigned values[])
{
    unsigned reserved = count ? values[EFFORT] & ~(unsigned)EFFORT_BITS : 0;
    if (reserved)
        fprintf(stderr,
                "cbic: the filter has the reserved bits %#x, which needs a later release "
                "of cbic\n",
                reserved);
    return !reserved;
}

/* ---- Chunks ---- */

static size_t encode_array(const unsigned values[], const cbic_format *format,
                           const void *samples, void **stream, size_t *capacity)
{
    const cbic_library *library =
        library_or_complaint((uint64_t)values[LIBRARY_HIGH] << 32 | values[LIBRARY_LOW]);
    cbic_options options = {.effort = values[EFFORT]};
    size_t size;
    if (!library || !succeeded(cbic_encode_bound(format, &options, capacity)) ||
        !succeeded((*stream = malloc(*capacity)) ? CBIC_OK : CBIC_ERR_MEMORY))
        return 0;
    cbic_status status =
        cbic_encode(library, format, samples, NULL, &options, *stream, *capacity, &size);
    return succeeded(status) ? size : 0;
}

static const struct {
    int kind;
    bool is_signed;
    size_t size;
} SAMPLES[] = {
    [CBIC_UINT8] = {H5T_INTEGER, false, 1},  [CBIC_INT8] = {H5T_INTEGER, true, 1},
    [CBIC_UINT16] = {H5T_INTEGER, false, 2}, [CBIC_INT16] = {H5T_INTEGER, true, 2},
    [CBIC_UINT32] = {H5T_INTEGER, false, 4}, [CBIC_INT32] = {H5T_INTEGER, true, 4},
    [CBIC_UINT64] = {H5T_INTEGER, false, 8}, [CBIC_INT64] = {H5T_INTEGER, true, 8},
    [CBIC_FLOAT16] = {H5T_FLOAT, true, 2},   [CBIC_FLOAT32] = {H5T_FLOAT, true, 4},
    [CBIC_FLOAT64] = {H5T_FLOAT, true, 8},
};
enum { SAMPLE_TYPES = sizeof SAMPLES / sizeof *SAMPLES };

/* Plain bytes unless the values describe exactly `size`: an earlier filter may change it. */
static cbic_format chunk_format(size_t count, const unsigned values[], size_t size)
{
    cbic_format bytes = {.type = CBIC_UINT8, .ndim = 1, .shape = {size}};
    if (count < FIRST_EXTENT || count > MOST_VALUES || values[SAMPLE_TYPE] >= SAMPLE_TYPES)
        return bytes;
    cbic_format format = {values[SAMPLE_TYPE], values[IS_BIG_ENDIAN] != 0, 0, {0}};
    size_t described = SAMPLES[format.type].size;
    for (size_t i = FIRST_EXTENT; i < count; i++) {
        format.shape[format.ndim++] = values[i];
        if (__builtin_mul_overflow(described, values[i], &described))
            return bytes;
    }
    return described == size ? format : bytes;
}

static size_t encode_chunk(size_t count, const unsigned values[], const void *chunk,
                           size_t size, void **stream, size_t *capacity)
{
    static const unsigned defaults[SAMPLE_TYPE];
    cbic_format format = chunk_format(count, values, size);
    return encode_array(count < SAMPLE_TYPE ? defaults : values, &format, chunk, stream,
                        capacity);
}

static size_t decode_chunk(const void *stream, size_t size, void **chunk, size_t *capacity)
{
    cbic_info info;
    if (!succeeded(cbic_inspect(stream, size, &info)))
        return 0;
    const cbic_library *library = library_or_complaint(info.library_id);
    *capacity = info.decoded_size;
    if (!library || !succeeded((*chunk = malloc(*capacity)) ? CBIC_OK : CBIC_ERR_MEMORY))
        return 0;
    cbic_status status = cbic_decode(library, stream, size, NULL, NULL, *chunk, *capacity);
    return succeeded(status) ? *capacity : 0;
}

static size_t filter(unsigned flags, size_t count, const unsigned values[], size_t size,
                     size_t *capacity, void **buffer)
{
    if (!are_known(count, values))
        return 0;
    void *output = NULL;
    size_t room = 0;
    size_t made = flags & H5Z_FLAG_REVERSE
                      ? decode_chunk(*buffer, size, &output, &room)
                      : encode_chunk(count, values, *buffer, size, &output, &room);
    if (!made) {
        free(output);
        return 0;
    }
    free(*buffer);
    *buffer = output;
    *capacity = room;
    return made;
}

/* ---- New datasets ---- */

/* The numbers that an element is made of, or else bytes. It affects size, never exactness. */
static void choose_sample(const hdf5_host *h5, hid_t type, unsigned values[])
{
    int kind = h5->H5Tget_class(type);
    if (kind == H5T_COMPOUND || kind == H5T_ENUM || kind == H5T_ARRAY || kind == H5T_COMPLEX) {
        hid_t inner =
            kind == H5T_COMPOUND ? h5->H5Tget_member_type(type, 0) : h5->H5Tget_super(type);
        if (inner >= 0) {
            if (h5->H5Tget_size(type) % h5->H5Tget_size(inner) == 0)
                choose_sample(h5, inner, values);
            h5->H5Tclose(inner);
        }
        return;
    }
    bool is_signed = kind != H5T_INTEGER || h5->H5Tget_sign(type) != H5T_SGN_NONE;
    for (unsigned each = 0; each < SAMPLE_TYPES; each++)
        if (SAMPLES[each].kind == kind && SAMPLES[each].is_signed == is_signed &&
            SAMPLES[each].size == h5->H5Tget_size(type)) {
            values[SAMPLE_TYPE] = each;
            values[IS_BIG_ENDIAN] = h5->H5Tget_order(type) == H5T_ORDER_BE;
        }
}

/* Leaves out axes of one, and joins the leading ones if there are too many.
 * Returns how many values there then are. */
static size_t note_extents(const uint64_t extents[], int rank, unsigned values[])
{
    int left = 0;
    for (int axis = 0; axis < rank; axis++)
        left += extents[axis] > 1;
    size_t count = FIRST_EXTENT;
    uint64_t joined = 1;
    for (int axis = 0; axis < rank; axis++) {
        joined *= extents[axis];
        if (extents[axis] > 1 && left-- <= MOST_AXES) {
            values[count++] = joined <= UINT_MAX ? joined : 0;
            joined = 1;
        }
    }
    return count;
}

/* h5py stores a chunk raw if its filter fails, so bad options must fail here. */
static bool can_encode(const unsigned values[])
{
    uint8_t sample = 0;
    void *stream = NULL;
    size_t capacity, size = encode_chunk(SAMPLE_TYPE, values, &sample, 1, &stream, &capacity);
    free(stream);
    return size;
}

static int set_local(hid_t properties, hid_t type, hid_t space)
{
    (void)space;
    hdf5_host h5;
    if (!cbic_find_host(__builtin_return_address(0), &h5)) {
        fputs("cbic: this program hides HDF5's functions, so chunks are coded as bytes\n",
              stderr);
        return 0;
    }
    unsigned flags, values[MOST_VALUES] = {0};
    size_t count = SAMPLE_TYPE;
    uint64_t extents[H5_MAX_RANK + 1];
    int rank = h5.H5Pget_chunk(properties, H5_MAX_RANK, extents);
    if (rank < 0 ||
        h5.H5Pget_filter_by_id2(properties, FILTER_ID, &flags, &count, values, 0, NULL, NULL) <
            0 ||
        !are_known(count, values) || !can_encode(values))
        return -1;

    values[SAMPLE_TYPE] = CBIC_UINT8;
    choose_sample(&h5, type, values);
    extents[rank] = h5.H5Tget_size(type) / SAMPLES[values[SAMPLE_TYPE]].size;
    count = note_extents(extents, rank + 1, values);
    return h5.H5Pmodify_filter(properties, FILTER_ID, flags, count, values);
}

EXPORTED int H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

EXPORTED const void *H5PLget_plugin_info(void)
{
    static const H5Z_class2_t description = {
        .version = H5Z_CLASS_VERSION,
        .id = FILTER_ID,
        .encoder_present = 1,
        .decoder_present = 1,
        .name = "cbic",
        .set_local = set_local,
        .filter = filter,
    };
    return &description;
}
