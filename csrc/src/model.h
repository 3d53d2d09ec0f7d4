/* A library file's structures, as they lie in the file. docs/library-format.md
 * gives their meaning. */
#ifndef CBIC_MODEL_H
#define CBIC_MODEL_H

#include "cbic.h"

enum {
    CBIC_LIBRARY_VERSION = 1,
    CBIC_MAX_MODELS = 120,
    CBIC_MAX_GROUPS = 64,
    CBIC_MAX_TAPS = 512,
    CBIC_MAX_HIDDEN_LAYERS = 3,
    CBIC_MAX_UNITS = 128, /* in any layer, inputs included */
    CBIC_MAX_TERMS = 63,  /* of the linear prediction */
    CBIC_MAX_CONTEXTS = 8,
    CBIC_MAX_CANDIDATES = 20,
    CBIC_MAX_COMPONENTS = 4,
    CBIC_MAX_LOCAL_FITS = 4,
    CBIC_MAX_LOCAL_TERMS = 40,
    CBIC_MAX_TALLIES = 8,
    CBIC_MAX_PATCH = 48, /* pixels of its context */
    CBIC_MAX_NEIGHBOURS = 256,
    CBIC_MAX_EARLIER_PLANES = 2,
    CBIC_MAX_LAG = 5,
    CBIC_REACH_X = 24,
    CBIC_REACH_Y = 8,
    CBIC_REACH_DIAGONALS = 31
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
    CBIC_GROUP_LINEAR = 0,         /* terms: each later tap less the first */
    CBIC_GROUP_SPREAD = 1,         /* adds its mean size to the local spread */
    CBIC_GROUP_LEVELS = 2,         /* an input a tap, less the prediction */
    CBIC_GROUP_ERRORS = 3,         /* an input a tap */
    CBIC_GROUP_MAGNITUDE = 4,      /* one input: the log of its mean size */
    CBIC_GROUP_EQUAL = 5,          /* an input for each pair of taps */
    CBIC_GROUP_CANDIDATES = 6,     /* a candidate a tap */
    CBIC_GROUP_CONTEXT = 7,        /* extends the context before it, and searches it */
    CBIC_GROUP_LOCAL = 8,          /* terms of a least-squares fit at every pixel */
    CBIC_GROUP_SEEN = 9,           /* tallies the levels seen in this context */
    CBIC_GROUP_SEEN_RELATIVE = 10, /* the same, all less its first tap */
    CBIC_GROUP_TIER = 11,          /* a tier of the context for nearest search */
    CBIC_GROUP_PAST = 12,          /* the context for nearest search in the image's past */
    CBIC_GROUP_KINDS = 13
} cbic_group_kind;

typedef struct {
    uint8_t kind, taps;
} cbic_group;

/* Advice to encoders; decoders ignore it. */
typedef enum {
    CBIC_USE_ALWAYS = 0,
    CBIC_USE_IF_REPETITIVE = 1, /* or unchanged; else the next model that fits */
    CBIC_USE_IF_UNCHANGED = 2,  /* from the earlier plane; or nearly all flat */
    CBIC_USE_IF_CLOSE = 3       /* the earlier planes leave little to predict */
} cbic_model_use;

/* Its children are `count` nodes from `first` on; a leaf's are patches. */
typedef struct {
    uint32_t first, count, is_leaf;
} cbic_node;

typedef struct {
    uint64_t nodes_offset, centres_offset, patches_offset;
    uint32_t node_count, patch_count;
    uint32_t budget; /* the most patches compared for one pixel */
    uint16_t beam, neighbours;
    uint8_t element_size;
    uint8_t reserved[7];
} cbic_tree;

typedef struct {
    uint64_t weights_offset, index_offset;
    uint32_t index_slots; /* 0 if it searches only the image */
    uint8_t effort, earlier_planes, lag, use;
    float spread_range[2], brightness_range[2]; /* of those inputs, in training */
    uint8_t hidden[CBIC_MAX_HIDDEN_LAYERS];     /* units, then zeros */
    uint8_t group_count;
    float learning_rate; /* while coding; 0 leaves the weights as they are */
    float local_decay[CBIC_MAX_LOCAL_FITS];
    uint8_t components;    /* of the mixture */
    uint8_t must_help;     /* advice: use earlier planes only if they predict this one */
    uint8_t past_reach[2]; /* columns and rows that the past is searched over */
    uint8_t padding[4];
    cbic_tree tree; /* all zeros unless it has tiers */
    uint8_t reserved[264];
    cbic_group groups[CBIC_MAX_GROUPS];
    cbic_tap taps[CBIC_MAX_TAPS];
} cbic_model;

/* The sizes that follow from a model. */
typedef struct {
    int first_group[14]; /* of each kind, then the group count */
    int first_tap[14];
    int terms;
    int contexts; /* if there are any, the model searches */
    int tap_candidates, candidates;
    int local_fits, local_sums;
    int tallies;
    int components;
    int patch_size; /* if not 0, nearest search takes the place of the mixer */
    /* The outputs are each component's three, then these, in order. */
    int first_share_output, first_tally_output, first_candidate_output;
    int layers;
    int units[5]; /* inputs, hidden layers, outputs */
    /* Layer l has units[l] rows of weights, then one of biases; each row is
     * units[l + 1] long, padded to a multiple of 16. */
    int first_weight[5]; /* of each layer, then the weight count */
} cbic_model_shape;

/* Returns 0 if this release cannot run the model. */
int cbic_model_measure(const cbic_model *model, cbic_model_shape *shape);

#endif
