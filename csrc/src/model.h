/* A library file's structures, as they lie in the file. docs/library-format.md
 * gives their meaning. */
#ifndef CBIC_MODEL_H
#define CBIC_MODEL_H

#include "cbic.h"

enum {
    CBIC_LIBRARY_VERSION = 1,
    CBIC_MAX_MODELS = 120,
    CBIC_MAX_GROUPS = 48,
    CBIC_MAX_TAPS = 256,
    CBIC_MAX_HIDDEN_LAYERS = 3,
    CBIC_MAX_UNITS = 128, /* in any layer, inputs included */
    CBIC_MAX_TERMS = 63,  /* of the linear prediction */
    CBIC_MAX_CONTEXTS = 8,
    CBIC_MAX_CANDIDATES = 20,
    CBIC_MAX_EARLIER_PLANES = 2,
    CBIC_MAX_LAG = 5,
    CBIC_REACH_X = 8,
    CBIC_REACH_Y = 4
};

typedef struct {
    uint8_t magic[8];
    uint64_t id; /* the hash of everything after it, in every version */
    uint32_t version;
    uint32_t model_count; /* the models follow the header */
    uint64_t size;
    uint64_t notes_offset, notes_size;
    uint8_t reserved[16];
} cbic_library_header;

/* What is known at each pixel already coded. */
typedef enum {
    CBIC_FIELD_LEVEL = 0,
    CBIC_FIELD_LEVEL_1 = 1, /* one plane earlier */
    CBIC_FIELD_LEVEL_2 = 2,
    CBIC_FIELD_ERROR = 3, /* level less linear prediction */
    CBIC_FIELD_ERROR_1 = 4,
    CBIC_FIELD_TREND = 5, /* a slow average of the levels */
    CBIC_FIELD_NOISE = 6, /* a slow average of the errors' size */
    CBIC_FIELD_COUNT = 7
} cbic_field;

typedef struct {
    uint8_t field;
    int8_t dx, dy;
} cbic_tap;

/* What a group of taps contributes. Groups are stored in this order. */
typedef enum {
    CBIC_GROUP_LINEAR = 0,     /* terms: each later tap less the first */
    CBIC_GROUP_SPREAD = 1,     /* adds its mean size to the local spread */
    CBIC_GROUP_LEVELS = 2,     /* an input a tap, less the prediction */
    CBIC_GROUP_ERRORS = 3,     /* an input a tap */
    CBIC_GROUP_MAGNITUDE = 4,  /* one input: the log of its mean size */
    CBIC_GROUP_EQUAL = 5,      /* an input for each pair of taps */
    CBIC_GROUP_CANDIDATES = 6, /* a candidate a tap */
    CBIC_GROUP_CONTEXT = 7,    /* extends the context before it, and searches it */
    CBIC_GROUP_KINDS = 8
} cbic_group_kind;

typedef struct {
    uint8_t kind, taps;
} cbic_group;

/* Advice to encoders; decoders ignore it. */
typedef enum {
    CBIC_USE_ALWAYS = 0,
    CBIC_USE_IF_REPETITIVE = 1, /* or unchanged; else the next model that fits */
    CBIC_USE_IF_UNCHANGED = 2   /* mostly equal to the earlier plane */
} cbic_model_use;

typedef struct {
    uint64_t weights_offset, index_offset;
    uint32_t index_slots; /* 0 if it searches only the image */
    uint8_t effort, earlier_planes, lag, use;
    float spread_range[2], brightness_range[2]; /* of those inputs, in training */
    uint8_t hidden[CBIC_MAX_HIDDEN_LAYERS];     /* units, then zeros */
    uint8_t group_count;
    uint8_t reserved[116];
    cbic_group groups[CBIC_MAX_GROUPS];
    cbic_tap taps[CBIC_MAX_TAPS];
} cbic_model;

/* The sizes that follow from a model. */
typedef struct {
    int first_group[9]; /* of each kind, then the group count */
    int first_tap[9];
    int terms;
    int contexts; /* if there are any, the model searches */
    int tap_candidates, candidates;
    int layers;
    int units[5]; /* inputs, hidden layers, outputs */
    /* Layer l has units[l] rows of weights, then one of biases; each row is
     * units[l + 1] long, padded to a multiple of 16. */
    int first_weight[5]; /* of each layer, then the weight count */
} cbic_model_shape;

/* Returns 0 if this release cannot run the model. */
int cbic_model_measure(const cbic_model *model, cbic_model_shape *shape);

#endif
