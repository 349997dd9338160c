/* The annex on disclosure: one instruction, from its operands. */
#include "model.h"

/* enc(x), where x is not zero. */
static inline int encoded(value x, int emin)
{
    return greater(x.top, emin);
}

static inline int scale_exponent(line x, size_t k)
{
    return x.scales ? encoded(x.scales[k], x.form->scale->emin) : 0;
}

static inline int element_exponent(const instruction *keys, line x, size_t k)
{
    return encoded(x.elements[k], keys->widen == ABSENT ? x.form->element->emin : keys->widen);
}

/* The first NaN of a product's factors, or else the product, which is infinite or invalid. */
static product special_product(value x, value y, line a, line b, size_t k)
{
    const value factors[] = {a.elements[k], scale_at(a, k), b.elements[k], scale_at(b, k)};
    product p = {multiply(x, y), 0, ABSENT, 0};
    for (size_t i = 0; i < COUNT(factors); i++)
        if (factors[i].kind == NAN_KIND) {
            p.v = factors[i];
            return p;
        }
    p.is_invalid = p.v.kind == NAN_KIND;
    return p;
}

static inline value scaled_element(const instruction *keys, line x, size_t k)
{
    value element = flushed(x.elements[k], x.form->element->emin, keys->operand_subnormals);
    return x.scales ? multiply(element, x.scales[k]) : element;
}

/* Steps 1 to 3 of a block. */
static product product_at(const unit *u, line a, line b, size_t k)
{
    const instruction *keys = u->keys;
    value x = scaled_element(keys, a, k), y = scaled_element(keys, b, k);
    if (x.kind | y.kind)
        return special_product(x, y, a, b, k);
    product p = {multiply(x, y), 0, ABSENT, 0};
    int top = p.v.top;
    if (!product_fits(x, y, 64)) {
        sum whole;
        stdmm_sum_clear(&whole);
        stdmm_sum_add_products(&whole, &x, &y, 1);
        top = stdmm_sum_value(&whole).top;
        p.v = number(p.v.negative, x.m, x.e + y.e);
        p.factor = y.m;
    }
    if (top == ZERO_TOP)
        return p;
    if (keys->product_overflow && top > 1 - u->emin)
        p.v = special(INFINITY_KIND, p.v.negative);
    switch (keys->exponent) {
    case EXPONENT_VALUE: p.exponent = x.top + y.top; break;
    case EXPONENT_PRODUCT: p.exponent = top; break;
    default:
        p.exponent = scale_exponent(a, k) + scale_exponent(b, k);
        if (keys->exponent == EXPONENT_ENCODED)
            p.exponent += element_exponent(keys, a, k) + element_exponent(keys, b, k);
    }
    return p;
}

/* An addition between chains. */
static value add(const unit *u, value x, value y)
{
    const instruction *keys = u->keys;
    sum total;
    if ((x.kind == NAN_KIND || y.kind == NAN_KIND) && keys->addend_nan != NAN_REPLACE)
        return quieted(x.kind == NAN_KIND ? x : y);
    stdmm_sum_clear(&total);
    stdmm_sum_add(&total, x);
    stdmm_sum_add(&total, y);
    value t = stdmm_sum_value(&total);
    if (t.kind != FINITE)
        return t.kind == NAN_KIND ? decode(keys->nan, u->result) : t;
    int zero_sign = keys->add_rounding == RDN ? x.negative | y.negative : x.negative & y.negative;
    return stdmm_model_round(u, t, keys->add_rounding, u->result->precision, zero_sign, ABSENT);
}

/* Steps 2 and 3 of an instruction: the sum of some chains, of which the first starts from c. */
static value chains(const unit *u, const product *products, int count, value c)
{
    const instruction *keys = u->keys;
    int length = keys->length / keys->chains, half = (count + 1) / 2;
    if (count > 1)
        return add(u, chains(u, products, half, c),
                   chains(u, products + half * length, count - half,
                          number(keys->chain_start, 0, 0)));
    for (int first = 0; first < length; first += keys->block)
        c = stdmm_model_block(u, products + first, c);
    return c;
}

value stdmm_model_instruction(const unit *u, value c, line a, line b, size_t count)
{
    const instruction *keys = u->keys;
    const product padding = {ZERO, 0, ABSENT, 0};
    product products[MAX_LENGTH];
    /* Most products are of two normal, unscaled values, and need no more than this loop has. */
    const int normal = greater(greater(a.form->element->emin, b.form->element->emin), keys->widen);
    const int highest = keys->product_overflow ? -u->emin : SPECIAL_TOP / 2;
    const int is_plain = !a.scales && !b.scales && keys->exponent <= EXPONENT_VALUE
                         && a.form->element->precision + b.form->element->precision <= 64;
    int i = 0;
    do {
        size_t k = keys->order ? keys->order[i] : (size_t)i;
        const value *x = &a.elements[k < count ? k : 0], *y = &b.elements[k < count ? k : 0];
        if (k < count && is_plain && x->top >= normal && y->top >= normal
            && x->top + y->top <= highest) {
            const product plain = {number(x->negative ^ y->negative, x->m * y->m, x->e + y->e), 0,
                                   x->top + y->top, 0};
            products[i] = plain;
        } else {
            products[i] = k < count ? product_at(u, a, b, k) : padding;
        }
    } while (++i < keys->length);
    if (keys->addend == ADDEND_FIRST)
        return chains(u, products, keys->chains, c);
    return add(u, flushed(c, u->emin, keys->addend_subnormals),
               chains(u, products, keys->chains, number(keys->chain_start, 0, 0)));
}

value stdmm_model_start(unit *u, const instruction *keys, const format *result, uint64_t c)
{
    u->keys = keys;
    u->result = result;
    u->emin = keys->exponent_bits == ABSENT ? result->emin : 2 - (1 << (keys->exponent_bits - 1));
    return flushed(decode(c, result), result->emin, keys->addend_subnormals);
}

uint64_t stdmm_model_finish(const unit *u, value total)
{
    const instruction *keys = u->keys;
    const format *f = u->result;
    if (total.kind == NAN_KIND) {
        uint64_t fraction = total.m >> (65 - f->precision);
        return stdmm_encode(special(INFINITY_KIND, total.negative), f) | fraction;
    }
    if (total.kind == FINITE && keys->exponent_bits != ABSENT) {
        unit narrow = {keys, f, f->emin};
        total = stdmm_model_round(&narrow, total, keys->rounding, keys->precision, total.negative,
                                  ABSENT);
    }
    return stdmm_encode(total, f);
}
