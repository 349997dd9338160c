/* Formats and rounding (clauses 3, 4 and 10.1). */
#ifndef STDMM_FORMATS_H
#define STDMM_FORMATS_H

#include "values.h"

enum { IEEE, TOP_NAN, FNUZ, NO_NAN, POWER, FIXED };
enum { WIDE = 1, NARROW = 2, INTEGER = 4, SCALABLE = 8, RESULT = 16 };

typedef struct {
    char name[16];
    int roles, encoding;
    int bits, precision, emin, emax, padding;
    uint64_t sign_bit, max_code, nan_code;
} format;

/* An operand's format. `scale` is NULL, and `block` 0, unless it is block-scaled. */
typedef struct {
    const char *name; /* the common name, where there is one */
    const format *element, *scale;
    size_t block;
} operand_format;

typedef struct {
    int mode, saturate, width;
    uint64_t random;
} rounding;

/* A quotient: its leading bits, and 64 more, of which the last is sticky. */
typedef struct {
    value head;
    uint64_t tail;
} quotient;

PRIVATE const format *stdmm_binary32(void);
PRIVATE const format *stdmm_format_named(const char *name); /* NULL if there is none */
PRIVATE int stdmm_operand_named(const char *name, operand_format *found);
PRIVATE int stdmm_mode_named(const char *name); /* -1 if there is none */
PRIVATE value stdmm_decode_rare(uint64_t code, const format *f);
/* v is representable. A zero keeps its sign if it can. */
PRIVATE uint64_t stdmm_encode(value v, const format *f);

PRIVATE quotient stdmm_divide(value x, value y); /* finite, y > 0, and y.m has at most 28 bits */
PRIVATE value stdmm_round_quotient(quotient q, const format *f, rounding how);
PRIVATE uint64_t stdmm_project(value v, const format *f, rounding how);

/* The bits that no code has set. */
static inline uint64_t stray_bits(const format *f)
{
    return ~(~(uint64_t)0 >> (64 - f->bits)) | (BIT(f->padding) - 1);
}

/* FMT-DECODE. Normal values are read here, as they decide the library's speed. */
static inline value decode(uint64_t code, const format *f)
{
    int t = f->precision - 1;
    uint64_t magnitude = code & ~f->sign_bit, rank = magnitude >> f->padding, field = rank >> t;
    if (f->encoding >= POWER || magnitude > f->max_code || !field)
        return stdmm_decode_rare(code, f);
    int top = (int)field - 1 + f->emin;
    value x = {BIT(t) | (rank & (BIT(t) - 1)), top - t, (int16_t)top, FINITE,
               (unsigned char)(code != magnitude)};
    return x;
}

/* SCL-SPECIAL */
static inline value as_scale(value x)
{
    return x.kind == FINITE ? x : special(NAN_KIND, 0);
}

static inline value largest(const format *f)
{
    return decode(f->max_code, f);
}

/* 4.1: q. */
static inline int step(value v, const format *f)
{
    return (f->encoding == FIXED ? f->emin : greater(v.top, f->emin)) - f->precision + 1;
}

static inline rounding nearest(int saturate)
{
    rounding how = {RNE, saturate, 0, 0};
    return how;
}

/* 4.3: round(v). */
static inline value round_to(value v, const format *f, rounding how)
{
    quotient q = {v, 0};
    if (how.mode == RNE && v.top < f->emax - 1 && f->sign_bit) /* it cannot overflow */
        return cut(v, step(v, f), RNE);
    return stdmm_round_quotient(q, f, how);
}

#endif
