/* The two profiles (clauses 6 to 10), on operands that have been decoded. */
#ifndef STDMM_PROFILES_H
#define STDMM_PROFILES_H

#include "formats.h"

#define WINDOW 34

/* Part of a row of A or a column of B. `scales` is NULL, or has the scale of each element. */
typedef struct {
    const operand_format *form;
    const value *elements, *scales;
} line;

static inline line from_index(line x, size_t k)
{
    x.elements += k;
    x.scales = x.scales ? x.scales + k : NULL;
    return x;
}

static inline value scale_at(line x, size_t k)
{
    return x.scales ? x.scales[k] : ONE;
}

static inline int are_integers(const operand_format *a, const operand_format *b)
{
    return (a->element->roles & b->element->roles & INTEGER) != 0;
}

/* The format of the accumulator in `blocked`. */
PRIVATE const format *stdmm_accumulator(const operand_format *a, const operand_format *b);
/* L. */
PRIVATE size_t stdmm_block_length(const operand_format *a, const operand_format *b);
/* The block sum of one run, before its scales. */
PRIVATE value stdmm_run_sum(const value *a, const value *b, size_t count);
/* Adds `count` products to x, exactly. */
PRIVATE void stdmm_exact(sum *x, line a, line b, size_t count);
/* The accumulator after `count` products, of which the first begins a block. */
PRIVATE value stdmm_blocked(value accumulator, line a, line b, size_t count);

#endif
