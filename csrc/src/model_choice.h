/* The encoder's choice among a library's models. Decoders depend on none of it. */
#ifndef CBIC_MODEL_CHOICE_H
#define CBIC_MODEL_CHOICE_H

#include "workspace.h"

typedef struct {
    bool is_repetitive; /* mostly flat, or made of repeated levels */
    bool is_unchanged;  /* mostly equal to the earlier plane */
} plane_traits;

plane_traits cbic_find_traits(const workspace *space, const int32_t *canvas);

/* The first model that suits, of those that use the most earlier planes. */
const cbic_model *cbic_find_model(const workspace *space, plane_traits traits);

/* Whether the sampled equations show that the earlier plane helps. */
bool cbic_earlier_plane_helps(const workspace *space);

#endif
