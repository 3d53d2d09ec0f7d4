/* The shapes that clustering looks for.
 *
 * A shape is an array of doubles: its radius, its origin, then its axes, which
 * are orthonormal. Points are stored a coordinate at a time. */
#ifndef CBIC_SHAPES_H
#define CBIC_SHAPES_H

#include <stddef.h>
#include <stdint.h>

/* A kind of shape, in a space. */
typedef struct {
    int unit; /* its geometry: a row of the table in shapes.c */
    int rank; /* how many numbers give a position on it */
    int axes;
    int points; /* how many points define it */
    int dimensions;
} cbic_form;

typedef struct {
    const double *columns; /* coordinate j of point i is at j * stride + i */
    size_t count, stride;
    int dimensions;
} cbic_cloud;

/* Fills in the form with that number and gives its name, or NULL past the last. */
const char *cbic_named_form(int number, int dimensions, cbic_form *form);

/* A point, a line, a plane and so on, for a rank of 0, 1, 2 and so on. */
cbic_form cbic_flat_form(int rank, int dimensions);

/* The shape through each row of `defining`, which has form->points indices.
 * Degenerate rows give none; returns how many there are. */
size_t cbic_shapes_through(const cbic_form *form, const cbic_cloud *points,
                           const uint32_t *defining, size_t count, double *shapes);

/* For each shape, a row of every point's squared distance from it. */
void cbic_measure(const cbic_form *form, const double *shapes, size_t count,
                  const cbic_cloud *points, float *squared);

/* Each point's position on a shape: form->rank rows, laid out as the points are. */
void cbic_locate(const cbic_form *form, const double *shape, const cbic_cloud *points,
                 double *along);

/* The point at a position on a shape. */
void cbic_place(const cbic_form *form, const double *shape, const double *along, double *point);

/* Rows of `size` random indices below `points`. */
void cbic_draw_uniformly(uint64_t seed, size_t points, int size, size_t count, uint32_t *rows);

/* Up to `most` rows of `rows` that differ from each other, in random order.
 * Returns how many, or -1 without memory. */
ptrdiff_t cbic_draw_distinct(uint64_t seed, const double *rows, size_t count, int dimensions,
                             size_t most, uint32_t *chosen);

#endif
