/* Any bytes as points, for the search that a `cluster` request reaches. */
#include <math.h>

#include "harness.h"
#include "structures.h"

enum { MOST_POINTS = 160, MOST_DIMENSIONS = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static cbic_findings found;
    double columns[MOST_DIMENSIONS * MOST_POINTS];
    int32_t labels[MOST_POINTS];
    cbic_form forms[8];
    int dimensions = size ? 1 + bytes[0] % MOST_DIMENSIONS : 1, form_count = 0;
    size_t count = size < 2 ? 0 : MIN((size - 2) / dimensions, MOST_POINTS);
    for (int number = 0; count && cbic_named_form(number, dimensions, forms + form_count);
         number++)
        form_count += bytes[1] >> number & 1 && forms[form_count].rank < dimensions;
    if (!form_count)
        return 0;
    for (size_t i = 0; i < count * dimensions; i++)
        columns[i % dimensions * count + i / dimensions] = bytes[2 + i] / 255.0;

    cbic_search search = {
        {columns, count, count, dimensions}, count, forms, form_count, 0, NULL};
    EXPECT(!cbic_find_structures(&search, &found) &&
           !cbic_label(&found, &search.points, labels));
    for (const cbic_structure *s = found.structures; s < found.structures + found.count; s++) {
        double sum = s->noise + s->mass;
        for (int i = 0; i < 1 + (1 + s->form.axes) * dimensions; i++)
            sum += s->shape[i];
        for (int axis = 0; axis < s->form.rank; axis++)
            sum += s->low[axis] + s->high[axis];
        EXPECT(isfinite(sum));
    }
    return 0;
}

void make_seeds(void (*keep)(const void *, size_t))
{
    for (int seed = 0; seed < 16; seed++) {
        uint8_t input[2 + 240] = {seed, seed < 8 ? 15 : 1 << seed / 2 % 4};
        for (size_t i = 0, dimensions = 1 + seed % MOST_DIMENSIONS; i + 2 < sizeof input; i++) {
            uint32_t point = i / dimensions, along = scramble(point + 1) % 100;
            input[2 + i] =
                point % 3 ? along * (1 + i % dimensions * point % 3) / 2 : scramble(~i);
        }
        keep(input, sizeof input);
    }
}
