#include "cbic.h"

const char *cbic_version(void)
{
    return CBIC_VERSION;
}

const char *cbic_status_text(cbic_status status)
{
    switch (status) {
    case CBIC_OK:
        return "success";
    case CBIC_ERR_ARGUMENT:
        return "an argument is out of range";
    case CBIC_ERR_MEMORY:
        return "out of memory";
    case CBIC_ERR_IO:
        return "the file cannot be read";
    case CBIC_ERR_CAPACITY:
        return "the output buffer is too small";
    case CBIC_ERR_TOO_LARGE:
        return "the array is past the limit of 2^44 bytes";
    case CBIC_ERR_AXES:
        return "axes needs one letter for each dimension, with Y and X at most once";
    case CBIC_ERR_KERNELS:
        return "this CPU or build lacks the requested kernels";
    case CBIC_ERR_NOT_STREAM:
        return "not a cbic stream";
    case CBIC_ERR_STREAM_VERSION:
        return "the stream uses a format version or feature that this cbic lacks";
    case CBIC_ERR_TRUNCATED:
        return "the stream is cut short";
    case CBIC_ERR_DAMAGED_STREAM:
        return "the stream is damaged";
    case CBIC_ERR_NOT_LIBRARY:
        return "not a cbic library";
    case CBIC_ERR_LIBRARY_VERSION:
        return "the library uses a format version or feature that this cbic lacks";
    case CBIC_ERR_DAMAGED_LIBRARY:
        return "the library is damaged";
    case CBIC_ERR_MISSING_LIBRARY:
        return "the library was not found";
    case CBIC_ERR_WRONG_LIBRARY:
        return "the stream was made with another library";
    case CBIC_ERR_EFFORT:
        return "the library was not built for this effort";
    case CBIC_ERR_MISSING_REFERENCE:
        return "the stream was coded against a reference, which must be given";
    case CBIC_ERR_WRONG_REFERENCE:
        return "the stream was coded against another reference";
    case CBIC_ERR_CANCELLED:
        return "cancelled";
    }
    return "unknown status";
}
