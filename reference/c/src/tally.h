/* An exact sum of a block's terms, which is one machine word while they lie near one exponent. */
#ifndef STDMM_TALLY_H
#define STDMM_TALLY_H

#include "values.h"

typedef struct {
    int64_t word; /* in units of 2^unit. It has room for 1,024 terms */
    int unit;
    sum rest;
} tally;

static inline void tally_start(tally *t, int exponent)
{
    t->word = 0;
    t->unit = exponent - 46;
    stdmm_sum_clear(&t->rest);
}

static inline void tally_add(tally *t, value x)
{
    if (x.e >= t->unit && x.top - t->unit < 52)
        t->word += (int64_t)(x.m << (x.e - t->unit)) * (1 - 2 * x.negative);
    else if (x.m)
        stdmm_sum_add(&t->rest, x);
}

static inline int is_one_word(const tally *t)
{
    return t->rest.high < 0;
}

/* As stdmm_sum_value. It is exact if the tally is one word, and otherwise leaves all in `rest`. */
static inline value tally_value(tally *t)
{
    value x = number(t->word < 0, (uint64_t)(t->word < 0 ? -t->word : t->word), t->unit);
    if (is_one_word(t))
        return x;
    t->word = 0;
    stdmm_sum_add(&t->rest, x);
    return stdmm_sum_value(&t->rest);
}

/* Adds a value, cut at 2^unit, and returns whether the cut changed it. */
static inline int tally_add_cut(tally *t, value x, int unit, int mode)
{
    tally_add(t, cut(x, unit, mode));
    return fraction_below(x, unit) != 0;
}

/* The same, for a whole tally. */
static inline int tally_add_tally(tally *t, tally *from, int unit, int mode)
{
    value x = tally_value(from);
    return is_one_word(from) ? tally_add_cut(t, x, unit, mode)
                             : stdmm_sum_add_cut(&t->rest, &from->rest, unit, mode);
}

#endif
