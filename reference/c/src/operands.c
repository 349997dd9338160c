#include "operands.h"

#define MAX_K ((size_t)1 << 28)

int stdmm_operand_open(operand *x, words given, size_t k, int is_for_model)
{
    uint64_t set = 0, set_in_scales = 0;
    size_t checked = 0;
    x->given = given;
    if (!given.name || k > MAX_K || (k && !given.codes && !given.long_codes))
        return STDMM_INVALID;
    if (!stdmm_operand_named(given.name, &x->form))
        return STDMM_UNKNOWN_NAME;
    const format *element = x->form.element, *scale = x->form.scale;
    if (!(element->roles & (WIDE | NARROW | INTEGER)) || (given.codes && element->bits > 32))
        return STDMM_UNSUPPORTED;
    if (k && scale && !given.scale_codes)
        return STDMM_INVALID;
    for (; given.codes && checked + 4 <= k; checked += 4) {
        const uint32_t *four = given.codes + checked;
        set |= four[0] | four[1] | four[2] | four[3];
    }
    for (; checked < k; checked++)
        set |= given.codes ? given.codes[checked] : given.long_codes[checked];
    for (size_t i = 0; scale && i * x->form.block < k; i++)
        set_in_scales |= given.scale_codes[i] & stray_bits(scale);
    if (is_for_model)
        set &= ~(BIT(element->padding) - 1);
    return (set & stray_bits(element)) || set_in_scales ? STDMM_BAD_CODE : STDMM_OK;
}

/* As `decode`, for the two formats of 16 bits, whose t is then a constant. */
static inline void decode_16(value *x, const uint32_t *codes, size_t count, const format *f, int t)
{
    const int ones = 0x7fff >> t;
    for (; count; count--, x++, codes++) {
        const int field = (int)(*codes >> t) & ones, top = field - ones / 2;
        const value normal = {BIT(t) | (*codes & (BIT(t) - 1)), top - t, (int16_t)top, FINITE,
                              (unsigned char)(*codes >> 15)};
        if (field && field != ones)
            *x = normal;
        else
            *x = stdmm_decode_rare(*codes, f);
    }
}

line stdmm_operand_piece(operand *x, size_t first, size_t count)
{
    /* Copies, which the compiler knows that no store changes. */
    const words given = x->given;
    const format element = *x->form.element;
    const uint64_t kept = ~stray_bits(&element);
    const line piece = {&x->form, x->elements, x->form.scale ? x->scales : NULL};
    if (given.codes && element.bits == 16) {
        if (element.precision == 8)
            decode_16(x->elements, given.codes + first, count, x->form.element, 7);
        else
            decode_16(x->elements, given.codes + first, count, x->form.element, 10);
    } else {
        for (size_t i = 0; given.codes && i < count; i++)
            x->elements[i] = decode(given.codes[first + i] & kept, &element);
    }
    for (size_t i = 0; given.long_codes && i < count; i++)
        x->elements[i] = decode(given.long_codes[first + i] & kept, &element);
    for (size_t i = 0; piece.scales && i < count;) { /* SCL-LAYOUT */
        size_t block = (first + i) / x->form.block;
        value scale = as_scale(decode(given.scale_codes[block], x->form.scale));
        for (; i < count && first + i < (block + 1) * x->form.block; i++)
            x->scales[i] = scale;
    }
    return piece;
}
