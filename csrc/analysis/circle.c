/* Circles and arcs. The first axis points at the middle of the arc, so that
 * positions wrap around where there are fewest points. */
#include "shape.h"

/* Past this many times its points' spread, a circle is a line. */
#define FLATTEST 1e4

static cbic_form plane_of(const cbic_form *form)
{
    return cbic_flat_form(2, form->dimensions);
}

/* Makes a plane a circle, centred at (u, v) on it and aimed at its origin. */
static bool centre_at(const cbic_form *form, double *shape, double u, double v, double radius,
                      double spread)
{
    int d = form->dimensions;
    double centre[d], away = hypot(u, v);
    cbic_form plane = plane_of(form);
    cbic_flat.place(&plane, shape, (double[]){u, v}, centre);
    memcpy(ORIGIN(shape), centre, sizeof centre);
    if (away > 0)
        turn_axes(AXIS(shape, 0, d), AXIS(shape, 1, d), d, -u / away, -v / away);
    RADIUS(shape) = radius;
    return radius > 0 && radius < FLATTEST * spread;
}

static bool through(const cbic_form *form, const cbic_cloud *cloud, const uint32_t *chosen,
                    double *shape)
{
    cbic_form plane = plane_of(form);
    if (!cbic_flat.through(&plane, cloud, chosen, shape))
        return false;
    /* On that plane, the first point is at the origin and the second on the first axis. */
    double second[2], third[2];
    project(form->dimensions, 2, shape, cloud, chosen[1], second);
    project(form->dimensions, 2, shape, cloud, chosen[2], third);
    double u = second[0] / 2, v = (dot(third, third, 2) / 2 - u * third[0]) / third[1];
    return centre_at(form, shape, u, v, sqrt(u * u + v * v), second[0]);
}

/* Taubin's fit, which unlike the plain algebraic one does not shrink short arcs. */
static bool fit(const cbic_form *form, const cbic_cloud *cloud, const double *weights,
                double *shape)
{
    cbic_form plane = plane_of(form);
    cbic_flat.fit(&plane, cloud, weights, shape);
    double mass = 0, sums[3][3] = {0};
    EACH (i, cloud->count) {
        double terms[3];
        project(form->dimensions, 2, shape, cloud, i, terms);
        terms[2] = dot(terms, terms, 2);
        mass += weights[i];
        EACH (j, 3)
            EACH (k, 3)
                sums[j][k] += weights[i] * terms[j] * terms[k];
    }
    double variance = (sums[0][0] + sums[1][1]) / mass, scale = 2 * sqrt(variance);
    if (!(variance > 0))
        return false;
    sums[2][2] -= mass * variance * variance;
    EACH (j, 3) {
        sums[j][2] /= scale;
        sums[2][j] /= scale;
    }
    double vectors[3][3];
    cbic_eigen(3, (double *)sums, (double *)vectors);
    const double *least = vectors[2];
    double u = -least[0] * scale / (2 * least[2]), v = -least[1] * scale / (2 * least[2]);
    return centre_at(form, shape, u, v, sqrt(u * u + v * v + variance), scale);
}

INLINE void measure_as(int dimensions, const double *restrict shape, cbic_cloud cloud,
                       float *restrict squared)
{
    EACH (i, cloud.count) {
        double on_plane[2], above = project(dimensions, 2, shape, &cloud, i, on_plane);
        /* Subtracting before the root keeps the digits that matter, so floats will do. */
        double reach = dot(on_plane, on_plane, 2);
        float beyond = (float)(reach - square(RADIUS(shape))) /
                       (sqrtf((float)reach) + (float)RADIUS(shape));
        squared[i] = (float)above + beyond * beyond;
    }
}

VECTORISED static void measure(const cbic_form *form, const double *shape,
                               const cbic_cloud *cloud, float *squared)
{
    if (form->dimensions == 2)
        measure_as(2, shape, *cloud, squared);
    else
        measure_as(form->dimensions, shape, *cloud, squared);
}

static void locate(const cbic_form *form, const double *shape, const cbic_cloud *cloud,
                   double *along)
{
    EACH (i, cloud->count) {
        double on_plane[2];
        project(form->dimensions, 2, shape, cloud, i, on_plane);
        along[i] = RADIUS(shape) * atan2(on_plane[1], on_plane[0]);
    }
}

static void place(const cbic_form *form, const double *shape, const double *along,
                  double *point)
{
    cbic_form plane = plane_of(form);
    double radius = RADIUS(shape), angle = *along / radius;
    cbic_flat.place(&plane, shape, (double[]){radius * cos(angle), radius * sin(angle)}, point);
}

static double size_within(const cbic_form *form, const double *shape, const double *centre,
                          double radius)
{
    double apart = 0, own = RADIUS(shape);
    EACH (j, form->dimensions)
        apart += square(centre[j] - ORIGIN(shape)[j]);
    double cosine = (own * own + apart - radius * radius) / (2 * own * sqrt(apart));
    return 2 * own * (cosine > -1 ? acos(fmin(cosine, 1)) : M_PI);
}

const shape_unit cbic_circle = {through, fit, measure, locate, place, size_within};
