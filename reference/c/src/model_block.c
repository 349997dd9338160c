/* The annex on disclosure: one block, from its products. */
#include "model.h"
#include "tally.h"

static int is_given(int key)
{
    return key != ABSENT;
}

static int below(int exponent, int bits)
{
    return is_given(bits) ? exponent - bits : NO_CUT;
}

/* "Special values": the result, if they decide the block. Otherwise it is finite. */
static value special_result(const unit *u, const product *products, value c)
{
    const instruction *keys = u->keys;
    int infinities = 0, is_invalid = 0; /* a bit for each sign */
    for (const product *p = products; p < products + keys->block; p++) {
        if (p->v.kind == NAN_KIND && !p->is_invalid) {
            if (keys->operand_nan || !p->v.m)
                return decode(keys->operand_nan ? keys->operand_nan : keys->nan, u->result);
            return quieted(p->v);
        }
        is_invalid |= p->is_invalid;
        infinities |= (p->v.kind == INFINITY_KIND) << p->v.negative;
    }
    is_invalid |= infinities == 3;
    if (c.kind == NAN_KIND && keys->addend_nan != NAN_REPLACE
        && (keys->addend_nan == NAN_KEEP || !is_invalid))
        return quieted(c);
    infinities |= (c.kind == INFINITY_KIND) << c.negative;
    if (is_invalid || c.kind == NAN_KIND || infinities == 3)
        return decode(keys->nan, u->result);
    return infinities ? special(INFINITY_KIND, infinities == 2) : ZERO;
}

static int greatest_exponent(const product *products, int count)
{
    int exponent = ABSENT;
    for (int i = 0; i < count; i++)
        exponent = greater(exponent, products[i].exponent);
    return exponent;
}

/* Adds products, each cut at 2^last, and returns whether that changed any. */
static int add_products(tally *total, const product *p, int count, int last, int mode)
{
    uint64_t changed = 0;
    int64_t units = 0;
    for (; count; count--, p++) {
        if (p->factor) {
            value factor = number(0, p->factor, 0);
            sum whole;
            stdmm_sum_clear(&whole);
            stdmm_sum_add_products(&whole, &p->v, &factor, 1);
            changed |= (uint64_t)stdmm_sum_add_cut(&total->rest, &whole, last, mode);
        } else if (mode == RTZ && p->v.top - last < 50) { /* the usual cut, without a branch */
            uint64_t m = aligned(p->v, 63) >> 1 | (aligned(p->v, 63) & 1);
            int drop = 62 - p->v.top + last < 63 ? 62 - p->v.top + last : 63;
            units += (int64_t)(m >> drop) * (1 - 2 * p->v.negative);
            changed |= m & (BIT(drop) - 1);
        } else {
            changed |= (uint64_t)tally_add_cut(total, p->v, last, mode);
        }
    }
    tally_add(total, number(units < 0, (uint64_t)(units < 0 ? -units : units), last));
    return changed != 0;
}

/* The unit that `ones-complement` adds to a term's magnitude, and whether it adds one. */
static int add_complement(tally *total, const instruction *keys, int negative, value c, int last)
{
    if (keys->cut != ONES_COMPLEMENT || last == NO_CUT || negative == c.negative)
        return 0;
    tally_add(total, number(negative, 1, last));
    return 1;
}

static int align_term(tally *total, const instruction *keys, tally *term, value c, int last)
{
    int grew = add_complement(total, keys, tally_value(term).negative, c, last);
    return tally_add_tally(total, term, last, keys->cut) | grew;
}

/* Steps 4 and 5, and the terms' part of step 6. It returns whether step 6 changed a term. */
static int add_terms(tally *total, const instruction *keys, const product *products, int top,
                     value c, int last)
{
    tally group, merged;
    int changed = 0;
    if (!is_given(keys->group)) {
        changed = add_products(total, products, keys->block, last, keys->cut);
        for (int i = 0; keys->cut == ONES_COMPLEMENT && i < keys->block; i++)
            changed |= add_complement(total, keys, products[i].v.negative, c, last);
        return changed;
    }
    tally_start(&merged, top);
    for (const product *p = products; p < products + keys->block; p += keys->group) {
        int g = greatest_exponent(p, keys->group);
        if (!is_given(g))
            continue;
        tally_start(&group, g);
        add_products(&group, p, keys->group, below(g, keys->group_bits), keys->group_cut);
        if (is_given(keys->merge_bits))
            tally_add_tally(&merged, &group, top - keys->merge_bits, keys->merge_cut);
        else
            changed |= align_term(total, keys, &group, c, last);
    }
    if (is_given(keys->merge_bits) && is_given(top))
        changed = align_term(total, keys, &merged, c, last);
    return changed;
}

/* "The ends of the range" */
value stdmm_model_round(const unit *u, value t, int mode, int precision, int zero_sign, int sticky)
{
    const instruction *keys = u->keys;
    int emax = 1 - u->emin, underflow = keys->underflow;
    if (is_zero(t))
        return number(zero_sign && keys->zero == ZERO_IEEE, 0, 0);
    int has_subnormals = underflow == UNDERFLOW_GRADUAL || underflow == UNDERFLOW_FLUSH_SUBNORMAL;
    int last = (has_subnormals ? greater(t.top, u->emin) : t.top) - precision + 1;
    if (is_given(sticky) && last > sticky)
        t = number(t.negative, aligned(t, 63) | 1, t.top - 63);
    value r = cut(t, last, mode);
    int top = underflow == UNDERFLOW_FLUSH_BEFORE ? t.top : r.top;
    if (is_zero(r) || (underflow != UNDERFLOW_GRADUAL && top < u->emin))
        return number(t.negative && keys->zero != ZERO_POSITIVE, 0, 0);
    if (r.top <= emax)
        return r;
    if (keys->overflow == OVERFLOW_IEEE
        && (mode == RTZ || mode == RTO || mode == (t.negative ? RUP : RDN)))
        return number(t.negative, BIT(precision) - 1, emax - precision + 1);
    return special(INFINITY_KIND, t.negative);
}

static int64_t whole(value x)
{
    int64_t magnitude = (int64_t)x.m; /* an integer's e is 0 */
    return x.negative ? -magnitude : magnitude;
}

static int64_t clamped(int64_t x, int bits)
{
    int64_t half = is_given(bits) ? (int64_t)1 << (bits - 1) : INT64_MAX;
    return x < -half ? -half : x >= half ? half - 1 : x;
}

/* "Integers" */
static value integer_block(const unit *u, const product *products, value c)
{
    const instruction *keys = u->keys;
    int size = is_given(keys->group) ? keys->group : 1;
    int64_t total = whole(c);
    for (const product *p = products; p < products + keys->block; p += size) {
        int64_t group = 0;
        for (int i = 0; i < size; i++)
            group += whole(p[i].v);
        total += clamped(group, keys->group_clamp_bits);
    }
    return decode((uint32_t)clamped(total, keys->clamp_bits), u->result);
}

/* Steps 6 to 8. */
value stdmm_model_block(const unit *u, const product *products, value c)
{
    const instruction *keys = u->keys;
    int top = ABSENT, kinds = c.kind, negatives = 0, changed = 0, last = NO_CUT;
    tally total;
    if (u->result->encoding == FIXED)
        return integer_block(u, products, c);
    c = flushed(c, u->emin, keys->addend_subnormals);
    for (const product *p = products; p < products + keys->block; p++) {
        top = greater(top, p->exponent);
        kinds |= p->v.kind;
        negatives += p->v.negative;
    }
    if (kinds != FINITE)
        return special_result(u, products, c);
    negatives += c.negative;

    tally_start(&total, greater(top, c.top));
    if (is_given(top) || !is_zero(c)) {
        int own = greater(c.top, u->emin);
        int exponent = greater(greater(top, keys->exponent_floor),
                               is_zero(c) ? ABSENT : own + keys->addend_offset);
        int addend_last = below(exponent, keys->addend_bits);
        last = below(exponent, keys->alignment_bits);
        changed = add_terms(&total, keys, products, top, c, last);
        if (own < below(exponent, keys->addend_reach))
            changed |= !is_zero(c);
        else
            changed |= tally_add_cut(&total, c, addend_last, keys->addend_cut);
    }

    value t = tally_value(&total);
    if (is_given(keys->sum_bits) && !is_zero(t)) {
        tally kept;
        tally_start(&kept, t.top);
        tally_add_tally(&kept, &total, greater(t.top, u->emin) - keys->sum_bits, keys->sum_cut);
        t = tally_value(&kept);
    }
    int zero_sign = keys->rounding == RDN ? negatives > 0 : negatives > keys->block;
    int sticky = keys->sticky && changed && last != NO_CUT ? last : ABSENT;
    return stdmm_model_round(u, t, keys->rounding, keys->precision, zero_sign, sticky);
}
