/* Clause 4: rounding, overflow and projection. */
#include "formats.h"

int stdmm_mode_named(const char *name)
{
    static const char names[][12] = {"rne", "rna", "rtz", "rup", "rdn", "rto", "stochastic"};
    for (int mode = RNE; mode <= STOCHASTIC; mode++)
        if (!name || is_named(name, names[mode]))
            return mode;
    return -1;
}

/* The head has 35 bits or more, so some of it is always below the last place of an element. */
quotient stdmm_divide(value x, value y)
{
    uint64_t top = aligned(x, 63), rest = top % y.m;
    quotient q = {number(x.negative, top / y.m, x.top - 63 - y.e), 0};
    for (int digit = 0; digit < 2; digit++) {
        q.tail = q.tail << 32 | (rest << 32) / y.m;
        rest = (rest << 32) % y.m;
    }
    q.tail |= rest != 0;
    return q;
}

/* RND-STOCHASTIC: the first 64 bits of the fraction decide, and no bit is sticky. */
static value cut_at_random(quotient q, int unit, rounding how)
{
    value v = q.head;
    int drop = unit - v.e;
    uint64_t n = 0, fraction = 0;
    if (drop <= 0)
        return v;
    if (drop < 64) {
        n = v.m >> drop;
        fraction = v.m << (64 - drop) | q.tail >> drop;
    } else if (drop < 128) {
        fraction = v.m >> (drop - 64);
    }
    return number(v.negative, n + (how.random > ~fraction >> (64 - how.width)), unit);
}

/* 4.3: max or min. */
static value limit(const format *f, int negative)
{
    if (!negative)
        return largest(f);
    if (!f->sign_bit)
        return ZERO;
    return decode(f->sign_bit | (f->encoding == FIXED ? 0 : f->max_code), f);
}

/* RND-MODE, RND-OVERFLOW, RND-SATURATE, CVT-FINITE */
value stdmm_round_quotient(quotient q, const format *f, rounding how)
{
    value v = q.head;
    int stays_finite = how.saturate || !f->nan_code;
    if (v.kind == NAN_KIND)
        return v;
    if (v.kind == FINITE) {
        v.m |= q.tail != 0;
        value r = how.mode == STOCHASTIC ? cut_at_random(q, step(v, f), how)
                                         : cut(v, step(v, f), how.mode);
        if (!exceeds(r, limit(f, v.negative)))
            return r;
        stays_finite |= how.mode == RTZ || how.mode == RTO || how.mode == (v.negative ? RUP : RDN);
    }
    if (stays_finite)
        return limit(f, v.negative);
    return special(f->encoding == IEEE ? INFINITY_KIND : NAN_KIND, v.negative);
}

/* 4.4, SPC-ZERO, INT-WRAP, INT-SATURATE */
uint64_t stdmm_project(value v, const format *f, rounding how)
{
    value r = f->encoding == FIXED && !how.saturate ? v : round_to(v, f, how);
    return is_zero(r) ? 0 : stdmm_encode(r, f);
}
