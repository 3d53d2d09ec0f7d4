#include "shape.h"

enum { FLAT, CIRCLE };

static const shape_unit *const units[] = {[FLAT] = &cbic_flat, [CIRCLE] = &cbic_circle};

static const struct {
    const char *name;
    cbic_form form;
} named[] = {
    {"point", {FLAT, .rank = 0, .axes = 0, .points = 1}},
    {"line", {FLAT, .rank = 1, .axes = 1, .points = 2}},
    {"plane", {FLAT, .rank = 2, .axes = 2, .points = 3}},
    {"circle", {CIRCLE, .rank = 1, .axes = 2, .points = 3}},
};

const shape_unit *cbic_unit_of(const cbic_form *form)
{
    return units[form->unit];
}

const char *cbic_named_form(int number, int dimensions, cbic_form *form)
{
    if ((size_t)number >= COUNT_OF(named))
        return NULL;
    *form = named[number].form;
    form->dimensions = dimensions;
    return named[number].name;
}

cbic_form cbic_flat_form(int rank, int dimensions)
{
    return (cbic_form){FLAT, rank, .axes = rank, .points = rank + 1, .dimensions = dimensions};
}

size_t cbic_shapes_through(const cbic_form *form, const cbic_cloud *points,
                           const uint32_t *defining, size_t count, double *shapes)
{
    size_t kept = 0;
    EACH (row, count)
        kept += cbic_unit_of(form)->through(form, points, defining + row * form->points,
                                            shapes + kept * shape_size(form));
    return kept;
}

void cbic_measure(const cbic_form *form, const double *shapes, size_t count,
                  const cbic_cloud *points, float *squared)
{
    EACH (row, count)
        cbic_unit_of(form)->measure(form, shapes + row * shape_size(form), points,
                                    squared + row * points->count);
}

void cbic_locate(const cbic_form *form, const double *shape, const cbic_cloud *points,
                 double *along)
{
    cbic_unit_of(form)->locate(form, shape, points, along);
}

void cbic_place(const cbic_form *form, const double *shape, const double *along, double *point)
{
    cbic_unit_of(form)->place(form, shape, along, point);
}

double cbic_ball_volume(int dimensions, double radius)
{
    double volume = dimensions % 2 ? 2 * radius : 1;
    for (int d = 2 + dimensions % 2; d <= dimensions; d += 2)
        volume *= 2 * M_PI * radius * radius / d;
    return volume;
}
