/* The two searches for shapes. Include shapes.h first.
 * Each stops soon after `*cancel` is not 0, with a result that is of no use. */
#ifndef CBIC_STRUCTURES_H
#define CBIC_STRUCTURES_H

#include "shapes.h"

/* The published algorithm, which sees only a table of errors. */
typedef struct {
    const float *errors; /* a row for each point, a column for each candidate */
    size_t points, candidates;
    const int *cancel;
} cbic_error_table;

/* For each row of `neighbours`, the candidate with the least summed error over them. */
void cbic_locally_best(const cbic_error_table *table, const uint32_t *neighbours, size_t each,
                       uint32_t *best, float *least);

/* Removes and replaces `members` while that lowers their count squared plus
 * `weight` times the summed error. Returns how many remain, or -1 without memory. */
int cbic_remove_or_replace(const cbic_error_table *table, double weight, uint32_t *members,
                           int count);

/* Finds the `count` candidates with the least summed error. Returns 0, or -1 without memory. */
int cbic_search_exactly(const cbic_error_table *table, uint32_t *members, int count);

/* The search with nothing to tune. Its points have a bulk about 1 across. */
enum { CBIC_MOST_DIMENSIONS = 32, CBIC_MOST_RANK = 3, CBIC_MOST_STRUCTURES = 256 };

typedef struct {
    cbic_form form;
    double shape[1 + (1 + CBIC_MOST_RANK) * CBIC_MOST_DIMENSIONS];
    double low[CBIC_MOST_RANK], high[CBIC_MOST_RANK]; /* its extent */
    double noise, width; /* the deviation as measured, and as modelled */
    double mass;         /* how many points it expects */
    int clutter;         /* it models outliers that are not uniform */
} cbic_structure;

typedef struct {
    double background; /* the intensity of uniform outliers */
    int count;
    cbic_structure structures[CBIC_MOST_STRUCTURES];
    int wants_more; /* a larger sample might show more */
} cbic_findings;

typedef struct {
    cbic_cloud points; /* distinct, and in random order */
    size_t all_points; /* of which those are a sample */
    const cbic_form *forms;
    int form_count;

    uint64_t seed;
    const int *cancel;
} cbic_search;

/* Returns 0, or -1 without memory. */
int cbic_find_structures(const cbic_search *search, cbic_findings *found);

/* Each point's most probable structure, or -1. Returns 0, or -1 without memory. */
int cbic_label(const cbic_findings *found, const cbic_cloud *points, int32_t *labels);

#endif
