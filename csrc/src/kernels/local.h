/* Local least squares: at every pixel, a fit of what the plane's linear
 * prediction misses nearby.
 *
 * A pixel's sums of products are the decayed mean of those at the two nearest
 * pixels of the diagonal before, so one diagonal of sums is all the state. */
#ifndef CBIC_LOCAL_H
#define CBIC_LOCAL_H

#include "evidence.h"

#define LOCAL_RIDGE 1.0f

typedef struct {
    vf linear, combined;
    vf halves[CBIC_MAX_LOCAL_FITS], wholes[CBIC_MAX_LOCAL_FITS]; /* by terms used */
    vf misfits[CBIC_MAX_LOCAL_FITS];
} local_prediction;

/* One cell of room stands before each row of sums. */
INLINE float *local_sums(const wavefront *front, int sum)
{
    return front->local_sums + 1 + sum * front->stride;
}

/* Moves the sums on to a diagonal that starts `drop` rows lower than the last. */
static void advance_local_sums(const wavefront *front, diagonal d, int drop)
{
    int sum = 0, fit = 0, last_vector = (d.count - 1) / LANES * LANES;
    EACH_GROUP (group, front, CBIC_GROUP_LOCAL) {
        float keep = 0.5f * front->model->local_decay[fit++];
        for (int end = sum + triangle(group->taps + 1); sum < end; sum++) {
            float *row = local_sums(front, sum);
            /* In the order that reads each cell before it is overwritten. */
            for (int i = 0; i <= last_vector; i += LANES) {
                int at = drop ? i : last_vector - i;
                vf pair = load(row + at + drop - 1) + load(row + at + drop);
                store(row + at, fused(pair, splat(keep), splat(TRICKLE)));
            }
        }
    }
}

/* Factors the sums as L D L', carrying along the target and this pixel's terms,
 * whose product then is the prediction, term by term. */
INLINE void solve_locally(const wavefront *front, const float *sums, const vf *terms, int count,
                          local_prediction *out, int fit)
{
    vf lower[(CBIC_MAX_LOCAL_TERMS + 2) * (CBIC_MAX_LOCAL_TERMS + 3) / 2];
    vf scaled[CBIC_MAX_LOCAL_TERMS], correction = {0};
    vf *target = lower + triangle(count), *own = lower + triangle(count + 1);
    for (int i = 0; i < triangle(count + 1); i++)
        lower[i] = load(sums + i * front->stride);
    memcpy(own, terms, count * sizeof *terms);
    vf left = target[count];
    out->halves[fit] = out->linear;

    /* `lower` holds L D, and its diagonal 1 / D, once a column is done. */
    for (int j = 0; j < count; j++) {
        vf *row = lower + triangle(j),
           pivot = fused(row[j], splat(1.0002f), splat(LOCAL_RIDGE));
        for (int k = 0; k < j; k++) {
            scaled[k] = -row[k] * lower[triangle(k) + k];
            pivot = fused(scaled[k], row[k], pivot);
        }
        row[j] = 1 / larger(pivot, splat(0.5f * LOCAL_RIDGE));

        int i = j + 1;
        for (; i + 4 <= count + 2; i += 4) {
            vf totals[4];
            UNROLL (r, 4)
                totals[r] = lower[triangle(i + r) + j];
            for (int k = 0; k < j; k++)
                UNROLL (r, 4)
                    totals[r] = fused(scaled[k], lower[triangle(i + r) + k], totals[r]);
            UNROLL (r, 4)
                lower[triangle(i + r) + j] = totals[r];
        }
        for (; i < count + 2; i++) {
            vf *below = lower + triangle(i), total = below[j];
            for (int k = 0; k < j; k++)
                total = fused(scaled[k], below[k], total);
            below[j] = total;
        }

        vf coefficient = target[j] * row[j];
        correction = fused(coefficient, own[j], correction);
        left = fused(-coefficient, target[j], left);
        if (j + 1 == count / 2)
            out->halves[fit] = clamp(out->linear + correction, 0, front->top);
    }
    out->wholes[fit] = clamp(out->linear + correction, 0, front->top);
    out->misfits[fit] =
        rough_log2(clamp(left * (1 - front->model->local_decay[fit]), 0x1p-8f, 16));
}

/* Also keeps the terms, and the weight that the pixel will have in later fits. */
static void predict_locally(const wavefront *front, diagonal d, int at, tap_cursor taps,
                            local_prediction *out)
{
    const cbic_tap *tap = front->model->taps + front->shape.first_tap[CBIC_GROUP_LOCAL];
    float *kept = front->batch + ROW_DIAGONAL_LOCAL_TERMS * ROW + at;
    vf centres[1 + CBIC_MAX_EARLIER_PLANES] = {out->linear}, total = {0};
    for (int back = 1; back <= front->model->earlier_planes; back++)
        centres[back] = load(own_cells(front, d, CBIC_FIELD_LEVEL + back) + at);
    taps.offset += front->shape.first_tap[CBIC_GROUP_LOCAL];

    int fit = 0, sum = 0;
    EACH_GROUP (group, front, CBIC_GROUP_LOCAL) {
        vf terms[CBIC_MAX_LOCAL_TERMS];
        for (int i = 0; i < group->taps; i++, kept += ROW)
            store(kept, terms[i] = next_tap(&taps) - centres[tap++->field]);
        solve_locally(front, local_sums(front, sum) + at, terms, group->taps, out, fit);
        total += out->halves[fit] + out->wholes[fit];
        sum += triangle(group->taps + 1);
        fit++;
    }
    out->combined = smaller(total * (0.5f / fit), splat(front->top));
    store(front->batch + ROW_DIAGONAL_LINEAR * ROW + at, out->linear);
}

/* Returns the next row. */
INLINE int put_local_inputs(const wavefront *front, const local_prediction *local,
                            evidence known, const batch_slot *slot)
{
    int row = known.next_row;
    store(front->batch + ROW_DIAGONAL_LOCAL_WEIGHT * ROW + slot->position, known.per_spread);
    put_row(slot, row++, relative(local->linear - known.prediction, known.per_spread));
    for (int fit = 0; fit < front->shape.local_fits; fit++) {
        put_row(slot, row++, relative(local->halves[fit] - known.prediction, known.per_spread));
        put_row(slot, row++, relative(local->wholes[fit] - known.prediction, known.per_spread));
        put_row(slot, row++, local->misfits[fit]);
    }
    return row;
}

/* Adds the pixels in `open` to the sums. A pixel weighs less where errors are
 * large, its own included. */
static void add_local_products(const wavefront *front, diagonal d, const uint16_t *open)
{
    const float *levels = own_cells(front, d, CBIC_FIELD_LEVEL),
                *errors = own_cells(front, d, CBIC_FIELD_ERROR);
    for (int at = 0; at < d.count; at += LANES) {
        vi counts = open ? lanes_in(open[at / LANES]) : splat_i(-1);
        if (!lane_bits(counts))
            continue;
        const float *column = front->batch + at,
                    *kept = column + ROW_DIAGONAL_LOCAL_TERMS * ROW;
        vf per_spread = load(column + ROW_DIAGONAL_LOCAL_WEIGHT * ROW);
        vf weight = 1 / (1 / per_spread + 0.5f * magnitude(load(errors + at)) + 1);
        float *sums = local_sums(front, 0) + at;

        EACH_GROUP (group, front, CBIC_GROUP_LOCAL) {
            vf terms[CBIC_MAX_LOCAL_TERMS + 1];
            for (int i = 0; i < group->taps; i++, kept += ROW)
                terms[i] = only_where(counts, load(kept) * weight);
            terms[group->taps] = only_where(
                counts,
                (load(levels + at) - load(column + ROW_DIAGONAL_LINEAR * ROW)) * weight);
            for (int i = 0; i <= group->taps; i++)
                for (int j = 0; j <= i; j++, sums += front->stride)
                    store(sums, fused(terms[i], terms[j], load(sums)));
        }
    }
    for (int sum = 0; sum < front->shape.local_sums; sum++) {
        float *row = local_sums(front, sum);
        row[-1] = row[0];
        row[d.count] = row[d.count - 1];
    }
}

#endif
