#include "library.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hash.h"
#include "training.h"

static const uint8_t MAGIC[8] = {0x89, 'C', 'B', 'L', '\r', '\n', 0x1A, '\n'};

static uint64_t content_id(const uint8_t *bytes, size_t size)
{
    size_t start = offsetof(cbic_library_header, version);
    return cbic_hash(bytes + start, size - start, 0);
}

void cbic_library_seal(void *bytes, size_t size)
{
    cbic_library_header *header = bytes;
    memcpy(header->magic, MAGIC, sizeof MAGIC);
    header->version = CBIC_LIBRARY_VERSION;
    header->size = size;
    header->id = content_id(bytes, size);
}

static bool holds(const cbic_library *library, uint64_t offset, uint64_t size)
{
    return offset % 4 == 0 && offset <= library->size && size <= library->size - offset;
}

const cbic_model *cbic_library_base_model(const cbic_library *library, cbic_effort effort)
{
    for (uint32_t i = 0; i < library->header->model_count; i++) {
        const cbic_model *model = &library->models[i];
        if (model->effort == effort && !model->earlier_planes && model->use == CBIC_USE_ALWAYS)
            return model;
    }
    return NULL;
}

static bool holds_tree(const cbic_library *library, const cbic_tree *tree, uint64_t patch_size)
{
    uint64_t nodes = ROUND_UP((uint64_t)tree->node_count, 16),
             patches = ROUND_UP((uint64_t)tree->patch_count, 16);
    return holds(library, tree->nodes_offset, tree->node_count * sizeof(cbic_node)) &&
           holds(library, tree->centres_offset, nodes * patch_size * sizeof(float)) &&
           holds(library, tree->patches_offset,
                 patches * (patch_size + 1) * tree->element_size);
}

static bool model_is_usable(const cbic_library *library, const cbic_model *model)
{
    const cbic_model *base = cbic_library_base_model(library, model->effort);
    cbic_model_shape shape;
    return base && base->lag == model->lag && cbic_model_measure(model, &shape) &&
           holds_tree(library, &model->tree, shape.patch_size) &&
           holds(library, model->weights_offset,
                 sizeof(float) * shape.first_weight[shape.layers]) &&
           holds(library, model->index_offset, sizeof(uint32_t) * model->index_slots);
}

static bool is_usable(const cbic_library *library)
{
    const cbic_library_header *header = library->header;
    if (header->version != CBIC_LIBRARY_VERSION || header->size != library->size ||
        !all_zero(header->reserved, sizeof header->reserved) ||
        header->model_count > CBIC_MAX_MODELS ||
        !holds(library, sizeof *header, sizeof(cbic_model) * header->model_count) ||
        !holds(library, header->notes_offset, header->notes_size))
        return false;
    for (uint32_t i = 0; i < header->model_count; i++)
        if (!model_is_usable(library, &library->models[i]))
            return false;
    return true;
}

static void point_at(cbic_library *library, const void *bytes, size_t size)
{
    *library = (cbic_library){.bytes = bytes, .size = size, .header = bytes};
    library->models = (const cbic_model *)(library->header + 1);
}

static cbic_status copy_to_heap(const cbic_library *library, cbic_library **out)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return CBIC_ERR_MEMORY;
    memcpy(*out, library, sizeof **out);
    return CBIC_OK;
}

cbic_status cbic_library_borrow(const void *bytes, size_t size, cbic_library **out)
{
    *out = NULL;
    if (size < sizeof MAGIC || memcmp(bytes, MAGIC, sizeof MAGIC))
        return CBIC_ERR_NOT_LIBRARY;
    if ((uintptr_t)bytes % 8)
        return CBIC_ERR_ARGUMENT;
    if (size < sizeof(cbic_library_header))
        return CBIC_ERR_DAMAGED_LIBRARY;

    cbic_library library;
    point_at(&library, bytes, size);
    if (is_usable(&library))
        return copy_to_heap(&library, out);
    /* Whole but unusable means that a later release wrote it. */
    TRY(cbic_library_verify(&library));
    return CBIC_ERR_LIBRARY_VERSION;
}

static cbic_status map_file(int file, cbic_library **out)
{
    struct stat facts;
    if (fstat(file, &facts))
        return CBIC_ERR_IO;
    if (!S_ISREG(facts.st_mode) || !facts.st_size)
        return CBIC_ERR_NOT_LIBRARY;
    void *bytes = mmap(NULL, facts.st_size, PROT_READ, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        return CBIC_ERR_IO;
    cbic_status status = cbic_library_borrow(bytes, facts.st_size, out);
    if (status == CBIC_OK)
        (*out)->mapped = true;
    else
        munmap(bytes, facts.st_size);
    return status;
}

cbic_status cbic_library_open(const char *path, cbic_library **out)
{
    *out = NULL;
    /* Without O_NONBLOCK, a named pipe would hang here. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT ? CBIC_ERR_MISSING_LIBRARY : CBIC_ERR_IO;
    cbic_status status = map_file(file, out);
    int cause = errno;
    close(file);
    errno = cause;
    return status;
}

cbic_status cbic_library_find_builtin(uint64_t id, cbic_library *library)
{
    for (const builtin_library *each = cbic_builtin_libraries; each->bytes; each++) {
        point_at(library, each->bytes, each->size);
        /* It is part of the program, and the tests check it. */
        library->verified = true;
        if (!id || id == library->header->id)
            return CBIC_OK;
    }
    return CBIC_ERR_MISSING_LIBRARY;
}

cbic_status cbic_library_builtin(uint64_t id, cbic_library **out)
{
    cbic_library library;
    *out = NULL;
    TRY(cbic_library_find_builtin(id, &library));
    return copy_to_heap(&library, out);
}

void cbic_library_close(cbic_library *library)
{
    if (library && library->mapped)
        munmap((void *)library->bytes, library->size);
    free(library);
}

uint64_t cbic_library_id(const cbic_library *library)
{
    return library->header->id;
}

const void *cbic_library_bytes(const cbic_library *library, size_t *size)
{
    *size = library->size;
    return library->bytes;
}

const char *cbic_library_notes(const cbic_library *library, size_t *size)
{
    *size = library->header->notes_size;
    return (const char *)library->bytes + library->header->notes_offset;
}

cbic_status cbic_library_verify(const cbic_library *library)
{
    if (library->verified)
        return CBIC_OK;
    if (content_id(library->bytes, library->size) != library->header->id)
        return CBIC_ERR_DAMAGED_LIBRARY;
    ((cbic_library *)library)->verified = true;
    return CBIC_OK;
}
