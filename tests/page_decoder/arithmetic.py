"""Single precision, exactly as the model's page has it.

Python's numbers take the type of the float32 array that they meet, so constants are rounded
as the page asks. Arrays of integers would widen it instead, so they go through `real` first.
"""

import numpy as np


def real(values):
    return np.asarray(values, np.float32)


def fma(a, b, c):
    product = real(a).astype(np.float64) * real(b)  # 48 bits, so exact
    addend = real(c).astype(np.float64)
    total = product + addend
    # Rounding to double and then to single can break a tie that was not one. So find what the
    # sum lost (Knuth's two-sum) and round it to odd, which no tie is.
    addend_part = total - product
    lost = (product - (total - addend_part)) + (addend - addend_part)
    toward_zero = total.view(np.int64) - (lost * total < 0)
    return real((toward_zero | (lost != 0)).view(np.float64))


def fma_chain(start, weights, values):
    """`sum = fma(weight, value, sum)` along the first axis."""
    products = weights.astype(np.float64) * values
    sums = np.empty((len(products) + 1, *products.shape[1:]), np.float32)
    sums[0] = start
    # Rounding twice is far quicker and nearly always right, and one call checks every step.
    for step, product in enumerate(products):
        sums[step + 1] = product + sums[step]
    if not np.array_equal(fma(weights, values, sums[:-1]), sums[1:]):
        for step in range(len(products)):
            sums[step + 1] = fma(weights[step], values[step], sums[step])
    return sums[-1]


def sum_in_order(values):
    """Along the first axis; `np.sum` is free to add in another order."""
    return np.add.accumulate(values)[-1]


def clamp(x, low, high):
    return np.fmin(np.fmax(x, low), high)


def exp2(x):
    biased = x + 127
    whole = biased.astype(np.int32)
    fraction = biased - real(whole)
    power = fma(fraction, fma(fraction, fma(fraction, 0.07822817, 0.22626982), 0.69550201), 1)
    return np.ldexp(power, whole - 127)


def rough(x):
    # The product is exact, so this is the page's fma.
    return real(real(x).view(np.int32)) * 2.0**-23 - 127
