/* The state of coding one plane, and the kernels that work on it.
 *
 * Pixel (x, y) lies on diagonal x + lag * y. No pixel depends on another of
 * its diagonal, and a diagonal's cells are adjacent in memory, so vector lanes
 * are pixels and each neighbour is one load at a fixed offset. */
#ifndef CBIC_WAVEFRONT_H
#define CBIC_WAVEFRONT_H

#include "common.h"
#include "explain.h"
#include "patch_tree.h"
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
    MARGIN = CBIC_REACH_DIAGONALS + 1,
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
    INPUTS_PER_LOCAL_FIT = 3,
    PAST_VOTES = 2,
    INPUTS_PER_VOTE = 4,
    CENTRE_TAPS = 4, /* past contexts are compared less the mean of their first few */

    /* Levels around the mean that tallies of seen values reweigh. */
    WINDOW = 16,
    TALLY_FEATURES = 2,
    MAX_TALLY_BITS = 22,

    /* A learning mixer takes a step once this many pixels are waiting. */
    LESSON = 128,

};

enum { OUTPUT_MEAN, OUTPUT_SCALE, OUTPUT_TAIL, COMPONENT_OUTPUTS };

/* Rows of a batch, after those that make an example. Those named DIAGONAL have
 * a column for every pixel, even when search leaves some out of the others. */
enum {
    ROW_OUTPUTS = CBIC_ROW_CANDIDATES + CBIC_MAX_CANDIDATES + CBIC_MAX_UNITS,
    ROW_SETTLED = ROW_OUTPUTS + (COMPONENT_OUTPUTS + 1) * CBIC_MAX_COMPONENTS +
        TALLY_FEATURES * CBIC_MAX_TALLIES + CBIC_MAX_CANDIDATES,
    ROW_RAW_BITS,
    ROW_REFUTED,
    ROW_POSITION,
    ROW_WRONG_CANDIDATES,
    ROW_CONTEXTS = ROW_WRONG_CANDIDATES + CBIC_MAX_CANDIDATES,
    ROW_ENTRIES = ROW_CONTEXTS + CBIC_MAX_CONTEXTS,
    ROW_DIAGONAL_CONTEXTS = ROW_ENTRIES + 2 * CBIC_MAX_CONTEXTS,
    ROW_DIAGONAL_REFUTED = ROW_DIAGONAL_CONTEXTS + CBIC_MAX_CONTEXTS,
    PLAIN_ROWS, /* all that the simplest models use */

    ROW_DIAGONAL_LOCAL_TERMS = PLAIN_ROWS,
    ROW_DIAGONAL_LOCAL_WEIGHT = ROW_DIAGONAL_LOCAL_TERMS +
        CBIC_MAX_LOCAL_FITS * CBIC_MAX_LOCAL_TERMS,
    ROW_DIAGONAL_LINEAR,
    ROW_TALLY_KEYS,
    ROW_WINDOW_START = ROW_TALLY_KEYS + CBIC_MAX_TALLIES,
    ROW_WINDOW_MASSES,
    ROW_WINDOW_WEIGHTS = ROW_WINDOW_MASSES + WINDOW,
    ROW_WINDOW_FEATURES = ROW_WINDOW_WEIGHTS + WINDOW,
    ROW_HIDDEN = ROW_WINDOW_FEATURES + WINDOW * TALLY_FEATURES * CBIC_MAX_TALLIES,
    ROW_SCRATCH = ROW_HIDDEN + CBIC_MAX_HIDDEN_LAYERS * CBIC_MAX_UNITS,
    ROW_GRADIENTS = ROW_SCRATCH + CBIC_MAX_UNITS,
    ALL_ROWS = ROW_GRADIENTS + CEIL_DIV((CBIC_MAX_UNITS + 1) * CBIC_MAX_UNITS, ROW),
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

/* The published algorithm's r, p and T: r in eighths, and the others as eight
 * times the log2 of a width. */
enum { KERNEL_FALLOFF, KERNEL_WIDTH, KERNEL_TEMPERATURE, KERNEL_CODES };

enum { MAX_FALLOFF = 32, MIN_KERNEL_CODE = -32, MAX_KERNEL_CODE = 168, KERNEL_SAMPLES = 2048 };

typedef struct {
    int count;
    float levels[CBIC_MAX_NEIGHBOURS];
    float distances[CBIC_MAX_NEIGHBOURS]; /* less the nearest's */
} neighbour_list;

/* What an encoding spent and expected, over the canvas. */
typedef struct {
    int32_t *costs, *modes;
    size_t chosen;
    int traced;
    int32_t traced_levels[CBIC_TRACED];
    float traced_bits[CBIC_TRACED];
} probe;

/* It carries on from plane to plane of a tile while the model is the same. */
typedef struct {
    const cbic_model *model;
    float *state; /* the weights, then as many first and second moments */
    int steps;

} learner;

typedef struct {
    int width, height, lag;
    int stride; /* cells from one diagonal to the next */
    float *cells;
    field_place fields[FIELDS];

    const cbic_model *model;
    cbic_model_shape shape;
    const float *weights;
    const uint32_t *index;
    patch_tree tree;
    float coefficients[CBIC_MAX_TERMS];
    int32_t kernel_codes[KERNEL_CODES];
    int32_t top, first_level;
    float first_error;
    float brightness_offset; /* turns a level into about its sample value */

    direction direction;
    const int *cancel;
    bool cancelled;
    coder coder;
    float *rows;
    float *batch; /* the rows, past the columns that wait for a lesson */
    int waiting;
    learner learner;
    float *local_sums; /* [shape.local_sums][stride] */
    float *tallies;    /* how often seen, then how often expected */
    int tally_bits;
    neighbour_list *neighbours; /* KERNEL_SAMPLES, which is more than a diagonal */
    uint32_t *image_table;
    int image_table_bits;
    cbic_examples *examples;
    uint32_t *growing_index;
    probe *probe;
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
    void (*fit_kernel)(wavefront *front, int32_t *codes);
    void (*sweep)(wavefront *front);
    /* Turns the listed steps into states and words, in place. */
    void (*flush)(coder *coder);
    /* `rows` is [ALL_ROWS][ROW], with a minibatch at its start. */
    void (*learn)(const cbic_model_shape *shape, float *state, float *rows, float rate);
    int (*closest)(const vector_set *centres, const patch_query *query);
    int (*find_nearest)(const patch_tree *tree, const patch_query *query, match *found);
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

/* The entries in one triangle of a symmetric matrix. */
static inline int triangle(int size)
{
    return size * (size + 1) / 2;
}

/* Whether a model needs no more than the fastest path gives. */
static inline bool is_plain(const cbic_model *model, const cbic_model_shape *shape)
{
    return shape->components == 1 && !shape->tallies && !shape->local_fits &&
           !shape->patch_size && !taps_of(shape, CBIC_GROUP_PAST) && model->learning_rate == 0;
}

static inline int tally_bits(size_t pixels, int tallies)
{
    return MIN(bit_length(pixels * tallies * tallies), MAX_TALLY_BITS);
}

static inline size_t tally_size(int bits)
{
    return ((size_t)1 << bits) + WINDOW;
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
    return front->cancelled |= is_set(front->cancel);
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
