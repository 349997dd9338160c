/* The usual instruction on finite operands, straight from their codes and in single words. It gives
 * what model_chain.c and model_block.c give, which take every other case. */
#include "operands.h"

#define LANES 4 /* A fixed count, so that a compiler can decode them at once. */
#define POINT 40 /* With 2 bits above it for a product, and 8 for a block, a sum fits a word. */

/* Products or sums, each in units of 2^(exponent - POINT). A zero product's exponent is ABSENT. */
typedef struct {
    uint64_t magnitude[MAX_LENGTH];
    int32_t negative[MAX_LENGTH], exponent[MAX_LENGTH];
} terms;

/* What decoding needs of a format. */
typedef struct {
    int padding, t, bias;
    int32_t least_rank, largest_rank; /* what is under the first is flushed */
    uint32_t sign_bit, nan_code;
} layout;

static int is_short_cut(int bits, int mode)
{
    return bits != ABSENT && bits <= POINT && (mode == RTZ || mode == RDN);
}

static int is_short_operand(const operand_format *x)
{
    return !x->scale && x->element->encoding <= FNUZ && x->element->precision <= 16;
}

int stdmm_is_short(const instruction *keys, const operand_format *a, const operand_format *b)
{
    const int is_complement = keys->cut == ONES_COMPLEMENT && keys->group == ABSENT;
    return is_short_operand(a) && is_short_operand(b) && keys->chains == 1
           && keys->addend == ADDEND_FIRST && keys->operand_subnormals != SUBNORMALS_POSITIVE_ZERO
           && keys->exponent == EXPONENT_ENCODED && keys->widen == ABSENT
           && (keys->group == ABSENT || is_short_cut(keys->group_bits, keys->group_cut))
           && (keys->merge_bits == ABSENT || is_short_cut(keys->merge_bits, keys->merge_cut))
           && is_short_cut(keys->alignment_bits, is_complement ? RTZ : keys->cut)
           && is_short_cut(keys->addend_bits, keys->addend_cut) && keys->addend_offset >= -8
           && keys->zero != ZERO_IEEE && !keys->sticky;
}

static layout layout_of(const instruction *keys, const format *f)
{
    const int t = f->precision - 1, least = (keys->operand_subnormals != SUBNORMALS_KEEP) << t;
    const layout x = {f->padding, t, f->emin - 1, least, (int32_t)(f->max_code >> f->padding),
                      (uint32_t)f->sign_bit, (uint32_t)f->nan_code};
    return x;
}

/* The codes in the order of use, padded with +0 to `length`, and on to whole lanes. */
static const uint32_t *in_order(const instruction *keys, words given, size_t first, size_t count,
                                int length, uint32_t *room)
{
    if (given.codes && !keys->order && count == (size_t)length && count % LANES == 0)
        return given.codes + first;
    for (int i = 0, place = 0; i < length || i % LANES; i++) {
        size_t k = (size_t)(keys->order ? i - place + keys->order[place] : i);
        place = place + 1 < keys->length ? place + 1 : 0;
        room[i] = k >= count    ? 0
                  : given.codes ? given.codes[first + k]
                                : (uint32_t)given.long_codes[first + k];
    }
    return room;
}

/* Steps 1 to 3. It returns whether every operand is finite. */
static int multiply_codes(terms *x, const uint32_t *a, const uint32_t *b, int count, layout f,
                          layout g)
{
    int32_t special[LANES] = {0};
    for (int first = 0; first < count; first += LANES) {
        uint32_t left[LANES], right[LANES];
        memcpy(left, a + first, sizeof left);
        memcpy(right, b + first, sizeof right);
        for (int i = 0; i < LANES; i++) {
            const int32_t r = (int32_t)((left[i] & (f.sign_bit - 1)) >> f.padding);
            const int32_t s = (int32_t)((right[i] & (g.sign_bit - 1)) >> g.padding);
            const int32_t d = greater(r >> f.t, 1), e = greater(s >> g.t, 1);
            const uint32_t kept = 0 - (uint32_t)((r >= f.least_rank) & (s >= g.least_rank));
            const uint32_t m =
                (uint32_t)(r - ((d - 1) << f.t)) * (uint32_t)(s - ((e - 1) << g.t)) & kept;
            special[i] |= (r > f.largest_rank) | (s > g.largest_rank) | (left[i] == f.nan_code)
                          | (right[i] == g.nan_code);
            x->magnitude[first + i] = (uint64_t)m << (POINT - f.t - g.t);
            x->negative[first + i] = ((left[i] & f.sign_bit) != 0) ^ ((right[i] & g.sign_bit) != 0);
            x->exponent[first + i] = m ? d + e + f.bias + g.bias : ABSENT;
        }
    }
    return !(special[0] | special[1] | special[2] | special[3]);
}

static inline int greatest_exponent(const terms *x, int first, int count)
{
    int exponent = ABSENT;
    for (int i = first; i < first + count; i++)
        exponent = greater(exponent, x->exponent[i]);
    return exponent;
}

/* The sum of some terms, each cut at `exponent` minus `bits`, in two's complement. */
static inline uint64_t cut_sum(const terms *x, int first, int count, int exponent, int bits,
                               int mode)
{
    const int last = exponent + POINT - bits;
    uint64_t total = 0;
    for (int i = first; i < first + count; i++) {
        const int drop = last - x->exponent[i] < 62 ? last - x->exponent[i] : 62;
        const uint64_t sign = 0 - (uint64_t)x->negative[i];
        uint64_t magnitude = x->magnitude[i];
        if (mode == RDN)
            magnitude += (BIT(drop) - 1) & sign;
        total += ((magnitude >> drop) ^ sign) - sign;
    }
    return total << (POINT - bits);
}

static inline uint64_t magnitude_of(uint64_t total)
{
    const uint64_t sign = 0 - (total >> 63);
    return (total ^ sign) - sign;
}

static inline void set_term(terms *x, int i, uint64_t total, int exponent)
{
    x->magnitude[i] = magnitude_of(total);
    x->negative[i] = (int32_t)(total >> 63);
    x->exponent[i] = exponent;
}

/* Steps 4 to 8, where `top` is the products' greatest exponent. Sums take the products' places. */
static value block(const unit *u, terms *x, int first, int top, value c)
{
    const instruction *keys = u->keys;
    int count = keys->block;
    if (keys->group != ABSENT) {
        count = 0;
        for (int i = first; i < first + keys->block; i += keys->group) {
            const int g = keys->group == keys->block ? top : greatest_exponent(x, i, keys->group);
            set_term(x, first + count++,
                     cut_sum(x, i, keys->group, g, keys->group_bits, keys->group_cut), g);
        }
    }
    if (keys->merge_bits != ABSENT) {
        set_term(x, first, cut_sum(x, first, count, top, keys->merge_bits, keys->merge_cut), top);
        count = 1;
    }
    c = flushed(c, u->emin, keys->addend_subnormals);
    const int own = greater(c.top, u->emin);
    const int exponent = greater(greater(top, keys->exponent_floor),
                                 is_zero(c) ? ABSENT : own + keys->addend_offset);
    if (top == ABSENT && is_zero(c))
        return ZERO;
    uint64_t total = cut_sum(x, first, count, exponent, keys->alignment_bits, keys->cut);
    for (int i = first; keys->cut == ONES_COMPLEMENT && i < first + count; i++)
        total += (uint64_t)(c.negative - x->negative[i]) << (POINT - keys->alignment_bits);
    if (keys->addend_reach == ABSENT || own >= exponent - keys->addend_reach) {
        c = cut(c, exponent - keys->addend_bits, keys->addend_cut);
        if (c.m)
            total += (c.m << (c.e - exponent + POINT)) * (1 - 2 * (uint64_t)c.negative);
    }
    value t = number((int)(total >> 63), magnitude_of(total), exponent - POINT);
    if (keys->sum_bits != ABSENT && t.m)
        t = cut(t, greater(t.top, u->emin) - keys->sum_bits, keys->sum_cut);
    return stdmm_model_round(u, t, keys->rounding, keys->precision, 0, ABSENT);
}

int stdmm_short_instructions(const unit *u, value *total, const operand *a, const operand *b,
                             size_t first, size_t count)
{
    const instruction *keys = u->keys;
    const int length = ((int)count + keys->length - 1) / keys->length * keys->length;
    uint32_t left[MAX_LENGTH], right[MAX_LENGTH];
    value c = *total;
    terms x;
    if (!multiply_codes(&x, in_order(keys, a->given, first, count, length, left),
                        in_order(keys, b->given, first, count, length, right), length,
                        layout_of(keys, a->form.element), layout_of(keys, b->form.element)))
        return 0;
    for (int i = 0; i < length; i += keys->block) {
        const int top = greatest_exponent(&x, i, keys->block);
        if (c.kind != FINITE || (keys->product_overflow && top > -u->emin))
            return 0;
        c = block(u, &x, i, top, c);
    }
    *total = c;
    return 1;
}
