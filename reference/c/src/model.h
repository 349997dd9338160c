/* Device models, as the annex on disclosure defines them. `stdmm kit` writes their data. */
#ifndef STDMM_MODEL_H
#define STDMM_MODEL_H

#include "profiles.h"

#define MAX_LENGTH 256
#define ABSENT (-32768)

/* The choices of the keys. A direction is a rounding mode, or ONES_COMPLEMENT. */
enum { ONES_COMPLEMENT = STOCHASTIC + 1 };
enum { ADDEND_FIRST, ADDEND_LAST };
enum { SUBNORMALS_KEEP, SUBNORMALS_SIGNED_ZERO, SUBNORMALS_POSITIVE_ZERO };
enum { EXPONENT_ENCODED, EXPONENT_VALUE, EXPONENT_PRODUCT, EXPONENT_SCALES };
enum { OVERFLOW_INFINITY, OVERFLOW_IEEE };
enum {
    UNDERFLOW_GRADUAL,
    UNDERFLOW_FLUSH_BEFORE,
    UNDERFLOW_FLUSH_AFTER,
    UNDERFLOW_FLUSH_SUBNORMAL
};
enum { ZERO_IEEE, ZERO_POSITIVE, ZERO_POSITIVE_SUM };
enum { NAN_REPLACE, NAN_KEEP, NAN_KEEP_UNLESS_INVALID };

/* The keys of an instruction. `length`, `precision` and `nan` have their defaults filled in. */
typedef struct {
    const char *const *operands; /* it ends with NULL */
    int mixed;
    const char *accumulator;
    int block, length;
    const unsigned char *order; /* NULL if absent */
    int chains, addend;
    int chain_start; /* its sign bit */
    int add_rounding, operand_subnormals, addend_subnormals, product_overflow, exponent;
    int widen; /* that format's least normal exponent */
    int group, group_bits, group_cut, merge_bits, merge_cut;
    int alignment_bits, cut, addend_bits, addend_cut, addend_offset, addend_reach, exponent_floor;
    int sum_bits, sum_cut, rounding, precision, overflow, underflow, zero;
    uint64_t nan;
    uint64_t operand_nan; /* the code that it gives, or 0 for `keep` */
    int addend_nan, sticky, exponent_bits, clamp_bits, group_clamp_bits;
} instruction;

typedef struct {
    const char *name; /* or an alias */
    const instruction *instructions;
    size_t count;
} model;

/* The kit's models. The last entry's name is NULL. */
PRIVATE const model *stdmm_models(void);

/* An instruction in use: its accumulator's format, and the least normal exponent that it holds. */
typedef struct {
    const instruction *keys;
    const format *result;
    int emin;
} unit;

/* A product is v times `factor`, which is 0 unless v alone could not hold it. */
typedef struct {
    value v;
    uint64_t factor;
    int exponent;   /* ABSENT if it is zero */
    int is_invalid; /* whether v is NaN as zero times infinity is, and not as an operand is */
} product;

static inline value flushed(value x, int emin, int how)
{
    if (how == SUBNORMALS_KEEP || x.top >= emin || is_zero(x))
        return x;
    return number(x.negative && how == SUBNORMALS_SIGNED_ZERO, 0, 0);
}

static inline value quieted(value nan)
{
    nan.m |= BIT(63);
    return nan;
}

/* Step 8, for a t whose exact zero has this sign under `ieee`. Bits above 2^sticky may be sticky. */
PRIVATE value stdmm_model_round(const unit *u, value t, int mode, int precision, int zero_sign,
                                int sticky);
/* The accumulator after one block. */
PRIVATE value stdmm_model_block(const unit *u, const product *products, value c);
/* The accumulator after one instruction, of whose products `count` are given. */
PRIVATE value stdmm_model_instruction(const unit *u, value c, line a, line b, size_t count);
/* The accumulator before the first instruction, and the code of the one after the last. */
PRIVATE value stdmm_model_start(unit *u, const instruction *keys, const format *result, uint64_t c);
PRIVATE uint64_t stdmm_model_finish(const unit *u, value total);

#endif
