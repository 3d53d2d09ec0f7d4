/* The state of coding one plane, and the kernels that work on it.
 *
 * Pixel (x, y) lies on diagonal x + lag * y. No pixel depends on another of
 * its diagonal, and a diagonal's cells are adjacent in memory, so vector lanes
 * are pixels and each neighbour is one load at a fixed offset. */
#ifndef CBIC_WAVEFRONT_H
#define CBIC_WAVEFRONT_H

#include "common.h"
#include "training.h"

enum {
    /* The format's vector width, whatever the hardware's. */
    GROUP = 16,
    MAX_STATES = 4 * GROUP,
    MAX_PASSES = 5, /* coder steps for one pixel */

    MAX_DIAGONAL = 1024,
    MIN_CANVAS_WIDTH = 8, /* above any lag, so that no diagonal is empty */
    /* Floats from one row of a batch to the next; skewed across cache sets. */
    ROW = MAX_DIAGONAL + 17 * GROUP,

    /* Diagonals kept before the first and after the last, for taps to land on. */
    MARGIN = 32,
    /* Cells between diagonals, for borders and vectors that overshoot. */
    DIAGONAL_GAP = 48,

    /* Fields that taps cannot name. */
    FIELD_CONTEXT = CBIC_FIELD_COUNT,
    FIELD_REFERENCE,
    FIELD_REFERENCE_ERROR,
    FIELDS,

    COEFFICIENT_UNIT = 512,
    MAX_IMAGE_TABLE_BITS = 18,

    FIXED_INPUTS = 2, /* spread and brightness */
    INPUTS_PER_MATCH = 3,
};

enum { OUTPUT_MEAN, OUTPUT_SCALE, OUTPUT_TAIL, OUTPUT_CANDIDATES };

/* Rows of a batch, after those that make an example. */
enum {
    ROW_OUTPUTS = CBIC_ROW_CANDIDATES + CBIC_MAX_CANDIDATES + CBIC_MAX_UNITS,
    ROW_SETTLED = ROW_OUTPUTS + OUTPUT_CANDIDATES + CBIC_MAX_CANDIDATES,
    ROW_RAW_BITS,
    ROW_REFUTED,
    ROW_POSITION,
    ROW_CONTEXTS,
    ROW_ENTRIES = ROW_CONTEXTS + CBIC_MAX_CONTEXTS,
    ROW_DIAGONAL_CONTEXTS = ROW_ENTRIES + 2 * CBIC_MAX_CONTEXTS,
    ROW_DIAGONAL_REFUTED = ROW_DIAGONAL_CONTEXTS + CBIC_MAX_CONTEXTS,
    BATCH_ROWS,
};

typedef enum { ENCODING, DECODING, STUDYING } direction;

/* Interleaved rANS. It decodes in the reverse order of encoding, so the
 * encoder first lists its steps and then codes them backwards. */
typedef struct {
    size_t turn;     /* steps so far, a multiple of GROUP between passes */
    uint32_t *steps; /* encoder: start | (frequency - 1) << 16 */
    bool overran;
    const uint8_t *next, *end; /* the coded words */
    size_t state_count;
    uint32_t states[MAX_STATES];
} coder;

/* A field's diagonals are all kept (mask -1), or only the last mask + 1. */
typedef struct {
    int32_t origin, mask;
} field_place;

typedef struct {
    int width, height, lag;
    int stride; /* cells from one diagonal to the next */
    float *cells;
    field_place fields[FIELDS];

    const cbic_model *model;
    cbic_model_shape shape;
    const float *weights;
    const uint32_t *index;
    float coefficients[CBIC_MAX_TERMS];
    int32_t top, first_level;
    float first_error;
    float brightness_offset; /* turns a level into about its sample value */

    direction direction;
    const int *cancel;
    bool cancelled;
    coder coder;
    float *batch; /* [BATCH_ROWS][ROW] */
    uint32_t *image_table;
    int image_table_bits;
    cbic_examples *examples;
    uint32_t *growing_index;
} wavefront;

/* Weighted sums of products of the terms, with the target last. */
typedef struct {
    double products[CBIC_MAX_TERMS + 1][CBIC_MAX_TERMS + 1];
    double weight;
} normal_equations;

typedef struct {
    /* Moves a raster of levels to and from the level field. */
    void (*skew)(wavefront *front, int32_t *raster);
    /* The same for the reference, whose errors it also makes up. */
    void (*skew_reference)(wavefront *front, int32_t *raster);
    void (*unskew)(wavefront *front, int32_t *raster);
    void (*sample_equations)(wavefront *front, normal_equations *equations);
    void (*sweep)(wavefront *front);
    /* Turns the listed steps into states and words, in place. */
    void (*flush)(coder *coder);
    /* `rows` is [training_rows(shape)][ROW], with a minibatch at its start. */
    void (*learn)(const cbic_model_shape *shape, float *state, float *rows, float rate);
} kernel_table;

/* NULL if they are not available. */
const kernel_table *cbic_find_kernels(cbic_kernels kernels);

void cbic_offer_examples(cbic_examples *examples, const float *batch, int rows, int count);

static inline int groups_of(const cbic_model_shape *shape, cbic_group_kind kind)
{
    return shape->first_group[kind + 1] - shape->first_group[kind];
}

static inline int taps_of(const cbic_model_shape *shape, cbic_group_kind kind)
{
    return shape->first_tap[kind + 1] - shape->first_tap[kind];
}

static inline int first_input_row(const cbic_model_shape *shape)
{
    return CBIC_ROW_CANDIDATES + shape->candidates;
}

static inline int example_rows(const cbic_model_shape *shape)
{
    return first_input_row(shape) + shape->units[0];
}

/* Rows for transposing a minibatch, and for one layer's gradient. */
enum {
    TRANSPOSE_ROWS = CEIL_DIV(CBIC_MINIBATCH * CBIC_MAX_UNITS, ROW),
    GRADIENT_ROWS = CEIL_DIV((CBIC_MAX_UNITS + 1) * CBIC_MAX_UNITS, ROW),
};

static inline int training_rows(const cbic_model_shape *shape)
{
    return example_rows(shape) + (shape->layers + 2) * CBIC_MAX_UNITS + TRANSPOSE_ROWS +
           GRADIENT_ROWS;
}

INLINE float *cell(const wavefront *front, int field, int diagonal, int row)
{
    field_place place = front->fields[field];
    return front->cells + place.origin + ((diagonal + MARGIN) & place.mask) * front->stride +
           row;
}

/* Remembered, since the caller may clear the flag again. */
static inline bool is_cancelled(wavefront *front)
{
    return front->cancelled |=
           front->cancel && __atomic_load_n(front->cancel, __ATOMIC_RELAXED);
}

static inline int diagonal_count(const wavefront *front)
{
    return front->width + front->lag * (front->height - 1);
}

static inline int longest_diagonal(const wavefront *front)
{
    return MIN(front->height, CEIL_DIV(front->width, front->lag));
}

#endif
