/* What a kind of shape must provide. To add one, write a unit and list it in shapes.c. */
#ifndef CBIC_SHAPE_H
#define CBIC_SHAPE_H

#include "loops.h"
#include "shapes.h"

#define RADIUS(shape) ((shape)[0])
#define ORIGIN(shape) ((shape) + 1)
#define AXIS(shape, number, dimensions) ((shape) + 1 + (1 + (number)) * (dimensions))

typedef struct {
    /* The shape through form->points of the points, unless they are degenerate. */
    bool (*through)(const cbic_form *, const cbic_cloud *, const uint32_t *chosen,
                    double *shape);
    /* Moves a shape to the weighted least-squares fit, unless there is none. */
    bool (*fit)(const cbic_form *, const cbic_cloud *, const double *weights, double *shape);
    void (*measure)(const cbic_form *, const double *shape, const cbic_cloud *, float *squared);
    /* Each point's position on the shape, in units of length, laid out as the cloud is. */
    void (*locate)(const cbic_form *, const double *shape, const cbic_cloud *, double *along);
    /* The inverse of `locate`. */
    void (*place)(const cbic_form *, const double *shape, const double *along, double *point);
    /* The length or area within a ball that holds the defining points. */
    double (*size_within)(const cbic_form *, const double *shape, const double *centre,
                          double radius);
} shape_unit;

extern const shape_unit cbic_flat, cbic_circle;

const shape_unit *cbic_unit_of(const cbic_form *form);

static inline size_t shape_size(const cbic_form *form)
{
    return 1 + (size_t)(1 + form->axes) * form->dimensions;
}

static inline const double *column(const cbic_cloud *cloud, size_t coordinate)
{
    return cloud->columns + coordinate * cloud->stride;
}

static inline double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    EACH (j, count)
        sum += a[j] * b[j];
    return sum;
}

/* Replaces two axes by the pair turned through an angle. */
static inline void turn_axes(double *u, double *v, int dimensions, double cosine, double sine)
{
    EACH (j, dimensions) {
        double first = cosine * u[j] + sine * v[j];
        v[j] = cosine * v[j] - sine * u[j];
        u[j] = first;
    }
}

/* The squared distance of point i from the flat of `rank` axes, and its position on it. */
INLINE double project(int dimensions, int rank, const double *restrict shape,
                      const cbic_cloud *cloud, size_t i, double *restrict along)
{
    double squared = 0;
    EACH (a, rank) {
        along[a] = 0;
        EACH (j, dimensions)
            along[a] +=
                (column(cloud, j)[i] - ORIGIN(shape)[j]) * AXIS(shape, a, dimensions)[j];
    }
    EACH (j, dimensions) {
        double off = column(cloud, j)[i] - ORIGIN(shape)[j];
        EACH (a, rank)
            off -= along[a] * AXIS(shape, a, dimensions)[j];
        squared += off * off;
    }
    return rank < dimensions ? squared : 0;
}

double cbic_ball_volume(int dimensions, double radius);

/* Turns a symmetric matrix into its eigenvalues, on the diagonal and largest
 * first, and puts their eigenvectors in the rows of `vectors`. */
void cbic_eigen(int size, double *matrix, double *vectors);

#endif
