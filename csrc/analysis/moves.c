#include "moves.h"

void cbic_descend(const descent *descent)
{
    for (int first = 0; !is_set(descent->cancel);) {
        int count = *descent->count, chosen = -1;
        double best = descent->least_gain;
        move kind = REMOVE;
        for (int i = 0; i < 2 * count && !(descent->eager && chosen >= 0); i++) {
            int member = (first + i / 2) % count;
            double gain = descent->weigh(descent->search, member, i % 2, best);
            if (gain > best)
                best = gain, chosen = member, kind = i % 2;
        }
        if (chosen < 0)
            return;
        descent->make(descent->search, chosen, kind);
        /* Going on from here tries every member before any is tried again. */
        first = descent->eager ? chosen : 0;
    }
}
