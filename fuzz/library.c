/* Any bytes as a library. One that opens must give back exactly what it encodes. */
#include "harness.h"
#include "model.h"

/* Zeros follow the input, where weights that the input leaves out can lie. */
enum { PADDED = 1 << 17, TAIL = 1024 };

static void round_trip(const cbic_library *library, subject s, unsigned choice)
{
    const cbic_library_header *header = cbic_library_bytes(library, &(size_t){0});
    if (!header->model_count)
        return;
    const cbic_model *first = (const cbic_model *)(header + 1);
    s = first->tree.node_count ? cropped(s, 4, 10) : cropped(s, 10, 24);
    size_t size, bytes = subject_bytes(&s);
    uint8_t *samples = make_samples(&s, 0), *before = make_samples(&s, 1),
            *restored = malloc(bytes);
    uint8_t stream[MOST_BYTES];
    cbic_options options = {.effort = first->effort,
                            .kernels = any_kernels(choice),
                            .reference = choice & 8 ? before : NULL};
    if (cbic_encode(library, &s.format, samples, NULL, &options, stream, sizeof stream,
                    &size) == CBIC_OK) {
        options.kernels = any_kernels(choice / 16);
        EXPECT(cbic_decode(library, stream, size, NULL, &options, restored, bytes) == CBIC_OK);
        EXPECT(!memcmp(samples, restored, bytes));
    }
    free(samples);
    free(before);
    free(restored);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    cbic_library *library;
    cbic_library_header *exact = memcpy(malloc(size), bytes, size), *padded = calloc(PADDED, 1);
    cbic_library_borrow(exact, size, &library);
    cbic_library_close(library);

    /* The id is of no use without checksums, so its bytes choose the image and kernels. */
    memcpy(padded, bytes, MIN(size, PADDED));
    uint64_t choice = padded->id;
    padded->id = 0;
    padded->size = PADDED;
    if (cbic_library_borrow(padded, PADDED, &library) == CBIC_OK)
        round_trip(library, SUBJECTS[choice % 256 % COUNT_OF(SUBJECTS)], choice >> 8);
    cbic_library_close(library);
    free(exact);
    free(padded);
    return 0;
}

/* Each built-in model beside its effort's base model, with and without an index. */
void make_seeds(void (*keep)(const void *, size_t))
{
    cbic_library *builtin;
    EXPECT(cbic_library_builtin(0, &builtin) == CBIC_OK);
    const cbic_library_header *header = cbic_library_bytes(builtin, &(size_t){0});
    const cbic_model *models = (const cbic_model *)(header + 1);
    for (uint32_t number = 0; number < 2 * header->model_count; number++) {
        struct {
            cbic_library_header header;
            cbic_model models[2];
            cbic_node nodes[3];
            uint8_t tail[TAIL];
        } seed = {*header, {models[number / 2]}, .nodes = {{1, 2, 0}, {0, 20, 1}, {20, 20, 1}}};
        for (const cbic_model *base = models; base < models + header->model_count; base++)
            if (base->effort == seed.models[0].effort && !base->earlier_planes && !base->use)
                seed.models[1] = *base;
        seed.header.id =
            (seed.models[0].earlier_planes ? 3 + number % 2 : number) + (number << 8);
        seed.header.model_count = 2;
        seed.header.notes_offset = seed.header.notes_size = 0;
        size_t tail = seed.tail - (uint8_t *)&seed;
        for (cbic_model *model = seed.models; model < seed.models + 2; model++) {
            model->weights_offset = model->index_offset = tail;
            model->index_slots = number % 2 * 64;
            if (model->tree.node_count)
                model->tree =
                    (cbic_tree){tail - sizeof seed.nodes, tail, tail, 3, 40, 64, 2, 8, 1, {0}};
        }
        keep(&seed, sizeof seed);
    }
    cbic_library_close(builtin);
}
