/* Exact sums of any range. */
#include "values.h"

#define DIGIT 0xffffffffu
#define ORIGIN (16 * LIMBS) /* the position of the bit that stands for 1 */

void stdmm_sum_clear(sum *s)
{
    s->low = LIMBS;
    s->high = -1;
    s->negated = 0;
    s->special = ZERO;
}

static void widen(sum *s, int low, int high)
{
    if (s->high < 0) {
        s->low = low;
        s->high = low - 1;
    }
    while (s->low > low)
        s->limb[--s->low] = 0;
    while (s->high < high)
        s->limb[++s->high] = 0;
}

static inline void add_bits(sum *s, int negative, uint64_t m, int e)
{
    int first = (int)((unsigned)(e + ORIGIN) / 32), shift = (int)((unsigned)(e + ORIGIN) % 32);
    int64_t sign = 1 - 2 * (negative ^ s->negated);
    uint64_t upper = m >> (32 - shift);
    if (first < s->low || first + 3 > s->high) /* one more, for the carries and the sign */
        widen(s, first, first + 3);
    s->limb[first] += sign * (int64_t)(m << shift & DIGIT);
    s->limb[first + 1] += sign * (int64_t)(upper & DIGIT);
    s->limb[first + 2] += sign * (int64_t)(upper >> 32);
}

/* SPC-INFINITY, SPC-NAN */
void stdmm_sum_add(sum *s, value x)
{
    if (x.kind == FINITE) {
        if (x.m)
            add_bits(s, x.negative, x.m, x.e);
    } else if (s->special.kind == FINITE) {
        s->special = x;
    } else if (x.kind == NAN_KIND || x.negative != s->special.negative) {
        s->special = special(NAN_KIND, 0);
    }
}

void stdmm_sum_add_products(sum *s, const value *x, const value *y, size_t count)
{
    for (; count; count--, x++, y++) {
        int negative = x->negative != y->negative, e = x->e + y->e;
        if (x->kind | y->kind) {
            stdmm_sum_add(s, multiply(*x, *y));
        } else if (x->m && y->m) {
            uint64_t x0 = x->m & DIGIT, x1 = x->m >> 32, y0 = y->m & DIGIT, y1 = y->m >> 32;
            add_bits(s, negative, x0 * y0, e);
            if (x1 | y1) {
                add_bits(s, negative, x0 * y1, e + 32);
                add_bits(s, negative, x1 * y0, e + 32);
                add_bits(s, negative, x1 * y1, e + 64);
            }
        }
    }
}

static void carry(sum *s)
{
    for (int i = s->low; i < s->high; i++) {
        int64_t kept = (int64_t)((uint64_t)s->limb[i] & DIGIT);
        s->limb[i + 1] += (s->limb[i] - kept) / ((int64_t)1 << 32);
        s->limb[i] = kept;
    }
}

/* Leaves the digits of the magnitude in the limbs, and so the sign in `negated`. */
static void settle(sum *s)
{
    carry(s);
    if (s->high >= 0 && s->limb[s->high] < 0) {
        for (int i = s->low; i <= s->high; i++)
            s->limb[i] = -s->limb[i];
        s->negated ^= 1;
        carry(s);
    }
}

static value digit(const sum *s, int i)
{
    return number(s->negated, (uint64_t)s->limb[i], 32 * i - ORIGIN);
}

value stdmm_sum_value(sum *s)
{
    uint64_t m = 0, sticky = 0;
    int e = 32 * (s->high + 1) - ORIGIN;
    if (s->special.kind != FINITE)
        return s->special;
    settle(s);
    for (int i = s->high; i >= s->low; i--) {
        uint64_t next = (uint64_t)s->limb[i];
        int room = m >> 32 ? 64 - bit_length(m) : 32;
        m = m << room | next >> (32 - room);
        sticky |= next << room & DIGIT;
        e -= room;
    }
    return number(m && s->negated, m | (sticky != 0), e);
}

int stdmm_sum_add_cut(sum *s, sum *from, int unit, int mode)
{
    uint64_t fraction = 0;
    int is_odd = 0;
    settle(from);
    for (int i = from->low; i <= from->high; i++) {
        value x = digit(from, i), kept = cut(x, unit, RTZ);
        fraction |= fraction_below(x, unit);
        is_odd |= fraction_below(kept, unit + 1) != 0;
        stdmm_sum_add(s, kept);
    }
    if (rounds_up(mode, from->negated, is_odd, fraction))
        stdmm_sum_add(s, number(from->negated, 1, unit));
    return fraction != 0;
}

void stdmm_sum_multiply(sum *s, value factor)
{
    value digits[LIMBS];
    int count = 0;
    if (factor.kind != FINITE || s->special.kind != FINITE) {
        digits[count++] = stdmm_sum_value(s);
    } else {
        settle(s);
        for (int i = s->low; i <= s->high; i++)
            digits[count++] = digit(s, i);
    }
    stdmm_sum_clear(s);
    while (count--)
        stdmm_sum_add_products(s, &digits[count], &factor, 1);
}
