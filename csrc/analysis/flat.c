/* Points, lines, planes and flats of any rank. */
#include "shape.h"

/* An edge this much shorter across the earlier axes than in all lies among them. */
#define DEGENERATE 1e-9

static bool through(const cbic_form *form, const cbic_cloud *cloud, const uint32_t *chosen,
                    double *shape)
{
    int d = form->dimensions;
    RADIUS(shape) = 0;
    EACH (j, d)
        ORIGIN(shape)[j] = column(cloud, j)[chosen[0]];
    EACH (a, form->axes) {
        double *axis = AXIS(shape, a, d);
        EACH (j, d)
            axis[j] = column(cloud, j)[chosen[a + 1]] - ORIGIN(shape)[j];
        double whole = dot(axis, axis, d);
        EACH (earlier, a) {
            double shared = dot(axis, AXIS(shape, earlier, d), d);
            EACH (j, d)
                axis[j] -= shared * AXIS(shape, earlier, d)[j];
        }
        double left = dot(axis, axis, d);
        if (!(left > square(DEGENERATE) * whole))
            return false;
        double scale = 1 / sqrt(left);
        EACH (j, d)
            axis[j] *= scale;
    }
    return true;
}

VECTORISED static bool fit(const cbic_form *form, const cbic_cloud *cloud,
                           const double *weights, double *shape)
{
    int d = form->dimensions;
    double *mean = ORIGIN(shape), mass = SUM(i, cloud->count, weights[i]);
    RADIUS(shape) = 0;
    EACH (j, d)
        mean[j] = SUM(i, cloud->count, weights[i] * column(cloud, j)[i]) / mass;
    if (!form->axes)
        return true;

    double scatter[d * d], vectors[d * d];
    EACH (j, d)
        EACH (k, j + 1) {
            const double *x = column(cloud, j), *y = column(cloud, k);
            scatter[j * d + k] = scatter[k * d + j] =
                SUM(i, cloud->count, weights[i] * (x[i] - mean[j]) * (y[i] - mean[k]));
        }
    cbic_eigen(d, scatter, vectors);
    memcpy(AXIS(shape, 0, d), vectors, form->axes * d * sizeof *vectors);
    return true;
}

INLINE void measure_as(int dimensions, int rank, const double *restrict shape, cbic_cloud cloud,
                       float *restrict squared)
{
    double along[rank + 1];
    EACH (i, cloud.count)
        squared[i] = (float)project(dimensions, rank, shape, &cloud, i, along);
}

VECTORISED static void measure(const cbic_form *form, const double *shape,
                               const cbic_cloud *cloud, float *squared)
{
#define USUAL(d, k)                                                                            \
    if (form->dimensions == d && form->rank == k)                                              \
    return measure_as(d, k, shape, *cloud, squared)
    USUAL(2, 0);
    USUAL(2, 1);
    USUAL(2, 2);
    USUAL(3, 0);
    USUAL(3, 1);
    USUAL(3, 2);
    USUAL(3, 3);
    measure_as(form->dimensions, form->rank, shape, *cloud, squared);
}

VECTORISED static void locate(const cbic_form *form, const double *shape,
                              const cbic_cloud *cloud, double *restrict along)
{
    EACH (a, form->axes) {
        double *row = along + a * cloud->stride;
        memset(row, 0, cloud->count * sizeof *row);
        EACH (j, form->dimensions) {
            double origin = ORIGIN(shape)[j], share = AXIS(shape, a, form->dimensions)[j];
            EACH (i, cloud->count)
                row[i] += (column(cloud, j)[i] - origin) * share;
        }
    }
}

static void place(const cbic_form *form, const double *shape, const double *along,
                  double *point)
{
    EACH (j, form->dimensions) {
        point[j] = ORIGIN(shape)[j];
        EACH (a, form->axes)
            point[j] += along[a] * AXIS(shape, a, form->dimensions)[j];
    }
}

static double size_within(const cbic_form *form, const double *shape, const double *centre,
                          double radius)
{
    (void)shape, (void)centre;
    return cbic_ball_volume(form->rank, radius);
}

const shape_unit cbic_flat = {through, fit, measure, locate, place, size_within};
