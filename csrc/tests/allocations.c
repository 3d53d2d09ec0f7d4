/* Fails each allocation of each call in turn. The call must say so or still be right, and a
 * sanitizer sees whatever it leaks. The linker sends the allocator here. */
#include <errno.h>
#include <pthread.h>

#include "explain.h"
#include "structures.h"
#include "subjects.h"
#include "training.h"

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *block, size_t size);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static _Atomic long until_failure = -1;

static bool fails(void)
{
    return until_failure-- == 0;
}

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
    return fails() ? NULL : __real_realloc(block, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                          void *argument)
{
    return fails() ? EAGAIN : __real_pthread_create(thread, how, run, argument);
}

/* Several tiles, so that there are threads. */
static const subject STACK = {{CBIC_UINT8, 0, 3, {17, 64, 64}}, 1, NOISY};
static const cbic_options THREADED = {.threads = 3};

enum { BYTES = 17 * 64 * 64, POINTS = 120 };

static uint8_t *samples, *stream, output[2 * BYTES];
static size_t stream_size;

static cbic_status encode(void)
{
    size_t size;
    TRY(cbic_encode(NULL, &STACK.format, samples, NULL, &THREADED, output, sizeof output,
                    &size));
    EXPECT(size == stream_size && !memcmp(output, stream, size));
    return CBIC_OK;
}

static cbic_status decode(void)
{
    TRY(cbic_decode(NULL, stream, stream_size, NULL, &THREADED, output, BYTES));
    EXPECT(!memcmp(output, samples, BYTES));
    return CBIC_OK;
}

static cbic_status salvage(void)
{
    cbic_range lost[4 * 3];
    uint64_t lost_count;
    TRY(cbic_salvage(NULL, stream, stream_size, NULL, output, BYTES, lost, &lost_count));
    EXPECT(!lost_count && !memcmp(output, samples, BYTES));
    return CBIC_OK;
}

static cbic_status pass_rows(cbic_row_encoder **encoder, cbic_row_decoder **decoder)
{
    const void *bytes;
    size_t size, taken;
    TRY(cbic_row_encoder_open(NULL, &STACK.format, &THREADED, encoder));
    TRY(cbic_row_decoder_open(decoder));
    TRY(cbic_row_encoder_push(*encoder, samples, 17, &taken, &bytes, &size));
    TRY(cbic_row_decoder_push(*decoder, bytes, size));
    TRY(cbic_row_decoder_take(*decoder, NULL, &THREADED, output, BYTES));
    EXPECT(!memcmp(output, samples, BYTES));
    return CBIC_OK;
}

static cbic_status rows(void)
{
    cbic_row_encoder *encoder = NULL;
    cbic_row_decoder *decoder = NULL;
    cbic_status status = pass_rows(&encoder, &decoder);
    cbic_row_encoder_close(encoder);
    cbic_row_decoder_close(decoder);
    return status;
}

static cbic_status explain(void)
{
    static uint32_t costs[16 * 64];
    static cbic_explanation explanation = {.costs = costs, .modes = output};
    cbic_library *library;
    TRY(cbic_library_builtin(0, &library));
    memset(costs, 0, sizeof costs);
    cbic_format format = {CBIC_UINT8, 0, 2, {16, 64}};
    cbic_status status = cbic_explain(library, &format, samples, NULL, NULL, &explanation);
    cbic_library_close(library);
    return status;
}

static cbic_status build_tree(void)
{
    enum { PATCHES = 1024, NODES = 16 };
    static int8_t patches[PATCHES * (CBIC_MAX_PATCH + 1)];
    static float centres[NODES * CBIC_MAX_PATCH];
    cbic_node nodes[NODES];
    cbic_library *library;
    TRY(cbic_library_builtin(0, &library));
    const cbic_library_header *header = cbic_library_bytes(library, &(size_t){0});
    cbic_model model = ((const cbic_model *)(header + 1))[header->model_count - 1];
    cbic_library_close(library);
    model.tree.patch_count = PATCHES, model.tree.node_count = NODES,
    model.tree.element_size = 1;
    memcpy(patches, samples, sizeof patches);
    return cbic_build_tree(&model, patches, nodes, centres, &THREADED);
}

static cbic_status find_structures(void)
{
    static cbic_findings found;
    double columns[2 * POINTS];
    int32_t labels[POINTS];
    for (int i = 0; i < POINTS; i++) {
        double x = columns[i] = scramble(i + 1) / 0x1p32, noise = scramble(~i) / 0x1p32;
        columns[POINTS + i] = i % 3 ? (i % 3 - 1.5) * x + noise / 100 : noise - 0.5;
    }
    cbic_form line = cbic_flat_form(1, 2);
    cbic_search search = {{columns, POINTS, POINTS, 2}, POINTS, &line, 1, 0, NULL};
    if (cbic_find_structures(&search, &found) || cbic_label(&found, &search.points, labels))
        return CBIC_ERR_MEMORY;
    EXPECT(found.count == 2 && labels[1] >= 0);
    return CBIC_OK;
}

int main(void)
{
    cbic_status (*const calls[])(void) = {encode,  decode,     salvage,        rows,
                                          explain, build_tree, find_structures};
    samples = make_samples(&STACK, 0);
    stream = encode_subject(NULL, &STACK, samples, NULL, &stream_size);
    for (size_t call = 0; call < COUNT_OF(calls); call++) {
        int refusals = 0;
        for (long turn = 0;; turn++) {
            memset(output, 0, sizeof output);
            until_failure = turn;
            cbic_status status = calls[call]();
            if (until_failure >= 0) {
                EXPECT(status == CBIC_OK && refusals);
                break;
            }
            EXPECT(status == CBIC_OK || status == CBIC_ERR_MEMORY);
            refusals += status == CBIC_ERR_MEMORY;
        }
    }
    free(samples);
    free(stream);
    return EXIT_SUCCESS;
}
