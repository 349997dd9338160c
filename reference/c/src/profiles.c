/* Clauses 6 to 10: the inner product in `exact` and in `blocked`. */
#include "profiles.h"

#define SHORT_BITS 60

/* EXA-SUM, SCL-EXACT, INT-SUM. An element and its scale have at most 32 bits together. */
void stdmm_exact(sum *x, line a, line b, size_t count)
{
    if (!a.scales && !b.scales) {
        stdmm_sum_add_products(x, a.elements, b.elements, count);
        return;
    }
    for (size_t k = 0; k < count; k++) {
        value left = multiply(a.elements[k], scale_at(a, k));
        value right = multiply(b.elements[k], scale_at(b, k));
        stdmm_sum_add_products(x, &left, &right, 1);
    }
}

/* BLK-START, BLK-WIDE */
const format *stdmm_accumulator(const operand_format *a, const operand_format *b)
{
    const format *wider = a->element->bits > b->element->bits ? a->element : b->element;
    return wider->bits == 64 ? wider : stdmm_binary32();
}

/* BLK-LENGTH */
size_t stdmm_block_length(const operand_format *a, const operand_format *b)
{
    int bits = greater(a->element->bits, b->element->bits);
    return (a->element->roles | b->element->roles) & WIDE ? 1 : bits > 16 ? 8 : bits > 8 ? 16 : 32;
}

/* 7.2, steps 1 and 2. */
value stdmm_run_sum(const value *a, const value *b, size_t count)
{
    int window = 2 * ZERO_TOP;
    int64_t total = 0;
    for (size_t k = 0; k < count; k++) /* BLK-EXPONENT */
        window = greater(window, a[k].top + b[k].top);
    if (window > SPECIAL_TOP / 2) {
        sum specials;
        stdmm_sum_clear(&specials);
        stdmm_sum_add_products(&specials, a, b, count);
        return specials.special;
    }
    for (size_t k = 0; k < count; k++) { /* BLK-CUT; a narrow product has at most 22 bits */
        int drop = window - (a[k].e + b[k].e);
        int64_t kept = (int64_t)(a[k].m * b[k].m << WINDOW >> (drop < 63 ? drop : 63));
        total += kept * (1 - 2 * (a[k].negative ^ b[k].negative));
    }
    return number(total < 0, (uint64_t)(total < 0 ? -total : total), window - WINDOW);
}

/* The sum of two finite values of at most SHORT_BITS, with a sticky bit. The smaller loses bits
 * only if it is below an eighth of the larger, and then the sum keeps 61. */
static inline value short_sum(value x, value y)
{
    value large = x.top < y.top ? y : x, small = x.top < y.top ? x : y;
    int e = large.top - 62, gap = large.top - small.top;
    uint64_t m = aligned(large, 62), n = aligned(small, 62);
    n = gap < 63 ? n >> gap | ((n & (BIT(gap) - 1)) != 0) : n != 0;
    if (x.negative == y.negative)
        return number(x.negative, m + n, e);
    return m < n ? number(small.negative, n - m, e) : number(large.negative, m - n, e);
}

/* BLK-ACCUMULATE, BLK-OVERFLOW, where the block sum is that of some products x y. */
static inline value accumulate(value total, const value *x, const value *y, size_t count,
                               const format *held)
{
    sum exact;
    if (count == 1 && total.kind == FINITE && product_fits(*x, *y, SHORT_BITS))
        return round_to(short_sum(total, multiply(*x, *y)), held, nearest(0));
    stdmm_sum_clear(&exact);
    stdmm_sum_add(&exact, total);
    stdmm_sum_add_products(&exact, x, y, count);
    return round_to(stdmm_sum_value(&exact), held, nearest(0));
}

/* BLK-ORDER, BLK-WIDE, SCL-BLOCKED */
value stdmm_blocked(value total, line a, line b, size_t count)
{
    const format *held = stdmm_accumulator(a.form, b.form);
    size_t length = stdmm_block_length(a.form, b.form);
    size_t run = length == 32 && (a.form->block == 16 || b.form->block == 16) ? 16 : length;
    for (size_t first = 0; first < count; first += length) {
        value x[2], y[2];
        size_t runs = 0;
        if (length == 1) {
            x[runs] = a.scales ? multiply(a.elements[first], a.scales[first]) : a.elements[first];
            y[runs++] = b.scales ? multiply(b.elements[first], b.scales[first]) : b.elements[first];
        } else {
            for (size_t k = first; k < fewer(first + length, count); k += run) {
                x[runs] = stdmm_run_sum(&a.elements[k], &b.elements[k], fewer(run, count - k));
                y[runs++] = multiply(scale_at(a, k), scale_at(b, k));
            }
        }
        total = accumulate(total, x, y, runs, held);
    }
    return total;
}
