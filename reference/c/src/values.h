/* Exact values and sums (clauses 2 and 8). Like every header in this folder, it is private. */
#ifndef STDMM_VALUES_H
#define STDMM_VALUES_H

#include "stdmm.h"

#include <string.h>

/* What one file of the library shares with another is not exported from libstdmm.so. */
#if defined __GNUC__ && defined __ELF__
#define PRIVATE __attribute__((visibility("hidden")))
#else
#define PRIVATE
#endif

#define BIT(n) ((uint64_t)1 << (n))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { FINITE, INFINITY_KIND, NAN_KIND };
enum { RNE, RNA, RTZ, RUP, RDN, RTO, STOCHASTIC };

/* A finite value is m * 2^e, and top is its exponent. In the others top is far outside every
 * format's range, so that the greatest sum of tops says what a block holds. A NaN's m is its
 * fraction, in the leading bits, or 0 if it has none. */
typedef struct {
    uint64_t m;
    int32_t e;
    int16_t top;
    unsigned char kind, negative;
} value;

#define ZERO_TOP (-10000)
#define SPECIAL_TOP 30000
#define NO_CUT (-100000) /* a unit below every bit */

static inline int bit_length(uint64_t m)
{
#ifdef __GNUC__
    return m ? 64 - __builtin_clzll(m) : 0;
#else
    int length = 0;
    for (; m; m >>= 1)
        length++;
    return length;
#endif
}

static inline int greater(int x, int y)
{
    return x > y ? x : y;
}

static inline size_t fewer(size_t x, size_t y)
{
    return x < y ? x : y;
}

static inline int is_named(const char *text, const char *name)
{
    /* No name is empty, and most differ at once. */
    return text
           && (text == name || (text[0] == name[0] && text[1] == name[1] && !strcmp(text, name)));
}

static inline value number(int negative, uint64_t m, int e)
{
    value x = {m, m ? e : ZERO_TOP, (int16_t)(m ? e + bit_length(m) - 1 : ZERO_TOP), FINITE,
               (unsigned char)(negative != 0)};
    return x;
}

static inline value special(int kind, int negative)
{
    value x = {0, SPECIAL_TOP, SPECIAL_TOP, (unsigned char)kind, (unsigned char)(negative != 0)};
    return x;
}

#define ZERO number(0, 0, 0)
#define ONE number(0, 1, 0)

static inline int is_zero(value x)
{
    return x.top == ZERO_TOP;
}

/* m, with its leading bit moved up to this place. */
static inline uint64_t aligned(value x, int place)
{
    return x.m << (place - (x.top - x.e));
}

/* Whether |x| > |y|, for finite values. */
static inline int exceeds(value x, value y)
{
    return x.top != y.top ? x.top > y.top : aligned(x, 63) > aligned(y, 63);
}

/* Whether both are finite, and the product of their m surely has at most this many bits. */
static inline int product_fits(value x, value y, int bits)
{
    return !(x.kind | y.kind) && x.top - x.e + y.top - y.e + 2 <= bits;
}

/* SPC-INFINITY, SPC-NAN. A finite product has to fit 64 bits. */
static inline value multiply(value x, value y)
{
    int negative = x.negative != y.negative;
    if (!(x.kind | y.kind))
        return number(negative, x.m * y.m, x.e + y.e);
    if (x.kind == NAN_KIND || y.kind == NAN_KIND || is_zero(x) || is_zero(y))
        return special(NAN_KIND, 0);
    return special(INFINITY_KIND, negative);
}

/* RND-MODE. The fraction is in units of 2^-64, and its last bit is sticky. */
static inline int rounds_up(int mode, int negative, int is_odd, uint64_t fraction)
{
    switch (mode) {
    case RNE: return fraction > BIT(63) - (uint64_t)is_odd;
    case RNA: return fraction >= BIT(63);
    case RUP: return fraction && !negative;
    case RDN: return fraction && negative;
    case RTO: return fraction && !is_odd;
    default: return 0;
    }
}

/* What a finite value holds below 2^unit, as rounds_up takes it. */
static inline uint64_t fraction_below(value x, int unit)
{
    int drop = unit - x.e;
    return drop <= 0 ? 0 : drop <= 64 ? x.m << (64 - drop) : x.m != 0;
}

/* A finite value, rounded to a multiple of 2^unit. A zero keeps the sign. */
static inline value cut(value x, int unit, int mode)
{
    int drop = unit - x.e;
    if (drop <= 0)
        return x;
    uint64_t n = drop < 64 ? x.m >> drop : 0;
    n += (uint64_t)rounds_up(mode, x.negative, (int)(n & 1), fraction_below(x, unit));
    return number(x.negative, n, unit);
}

/* An exact sum of up to 2^30 terms, in limbs of 32 bits whose carries wait. Only the limbs from
 * low to high have been set. The range holds every epilogue, and every cut that a model can ask. */
#define LIMBS 320
typedef struct {
    int low, high;
    int negated;   /* whether the limbs hold minus the sum */
    value special; /* the sum of the terms that are not finite */
    int64_t limb[LIMBS];
} sum;

PRIVATE void stdmm_sum_clear(sum *s);
PRIVATE void stdmm_sum_add(sum *s, value x);
PRIVATE void stdmm_sum_add_products(sum *s, const value *x, const value *y, size_t count);
PRIVATE void stdmm_sum_multiply(sum *s, value factor);
/* Adds a finite sum, cut at 2^unit, to another. It returns whether the cut changed it. */
PRIVATE int stdmm_sum_add_cut(sum *s, sum *from, int unit, int mode);
/* Its leading 63 bits and a sticky bit, which round as the sum does. A zero is +0. */
PRIVATE value stdmm_sum_value(sum *s);

#endif
