/* The hot loops of building a library. Private to the Python package, which drives them. */
#ifndef CBIC_TRAINING_H
#define CBIC_TRAINING_H

#include "model.h"

enum { CBIC_MINIBATCH = 512 };

/* What is known about a pixel when the mixer runs, one row of floats each.
 * The model's candidates follow, then its inputs. */
enum {
    CBIC_ROW_LEVEL = 0,
    CBIC_ROW_TOP = 1, /* the plane's highest level */
    CBIC_ROW_PREDICTION = 2,
    CBIC_ROW_SPREAD = 3,
    CBIC_ROW_CANDIDATES = 4
};

/* A uniform sample of the pixels that one model was offered. */
typedef struct {
    float *records; /* [capacity][rows] */
    uint64_t capacity, offered;
} cbic_examples;

typedef struct {
    cbic_examples *examples; /* one for each model, or NULL */
    uint32_t *index;         /* a table to add the image's contexts to, or NULL */
} cbic_study;

/* Walks an image as the encoder would, on one thread, without running the
 * mixers. `draft` is not verified, so its index may change between calls. */
cbic_status cbic_study_image(const cbic_library *draft, const cbic_format *format,
                             const void *samples, const ptrdiff_t *strides,
                             const cbic_options *options, const cbic_study *study);

/* Takes one Adam step on each of `count` minibatches, each [rows][CBIC_MINIBATCH].
 * `state` holds the weights, then as many first and second moments. */
cbic_status cbic_train(const cbic_model *model, float *state, const float *minibatches,
                       size_t count, float rate, cbic_kernels kernels);

/* `patches` holds the model's patch_count records, each a context and a target,
 * and zeros up to a multiple of 16. They are reordered and turned into blocks.
 * node_count is the room in `nodes` and `centres`, and becomes the count used. */
cbic_status cbic_build_tree(cbic_model *model, void *patches, cbic_node *nodes, float *centres,
                            const cbic_options *options);

/* Writes the magic, version, size and id into a library's header. */
void cbic_library_seal(void *bytes, size_t size);

#endif
