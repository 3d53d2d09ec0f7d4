/* The encoder's choice among a library's models. Decoders depend on none of it. */
#ifndef CBIC_MODEL_CHOICE_H
#define CBIC_MODEL_CHOICE_H

#include "workspace.h"

typedef struct {
    bool is_repetitive; /* mostly flat, or made of repeated levels */
    bool is_flat;       /* nearly everywhere */
    bool is_unchanged;  /* mostly equal to the earlier plane */
    bool is_close;      /* the earlier planes leave little to predict */
} plane_traits;

plane_traits cbic_find_traits(const workspace *space, const int32_t *canvas);

/* The first model that suits, of those that use the most earlier planes. */
const cbic_model *cbic_find_model(const workspace *space, int earlier_planes,
                                  plane_traits traits);

typedef enum { NO_HELP, SOME_HELP, GREAT_HELP } plane_help;

/* What the sampled equations show of the earlier planes, as far back as the
 * field `last`. */
plane_help cbic_measure_help(const workspace *space, cbic_field last);

#endif
