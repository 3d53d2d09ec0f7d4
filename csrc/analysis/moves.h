/* The descent that both searches make: remove a member, or replace it. */
#ifndef CBIC_MOVES_H
#define CBIC_MOVES_H

#include "loops.h"

typedef enum { REMOVE, REPLACE } move;

typedef struct {
    void *search;
    const int *count; /* of members, which moves change */
    /* What a move would gain. Any value up to `to_beat` will do if it gains no more. */
    double (*weigh)(void *search, int member, move, double to_beat);
    void (*make)(void *search, int member, move);
    double least_gain;
    /* Whether to make a move as soon as it gains, and not to look for the best. */
    bool eager;
    const int *cancel;
} descent;

/* Makes moves until none gains. Ties go to the first member, then to removal. */
void cbic_descend(const descent *descent);

#endif
