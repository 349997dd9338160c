#include "operands.h"

#define MAX_K ((size_t)1 << 28)

static inline uint64_t word_at(const words *given, size_t k)
{
    return given->codes ? given->codes[k] : given->long_codes[k];
}

int stdmm_operand_open(operand *x, words given, size_t k, int is_for_model)
{
    uint64_t set = 0, set_in_scales = 0;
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
    for (size_t i = 0; i < k; i++)
        set |= word_at(&given, i);
    for (size_t i = 0; scale && i * x->form.block < k; i++)
        set_in_scales |= given.scale_codes[i] & stray_bits(scale);
    if (is_for_model)
        set &= ~(BIT(element->padding) - 1);
    return (set & stray_bits(element)) || set_in_scales ? STDMM_BAD_CODE : STDMM_OK;
}

line stdmm_operand_piece(operand *x, size_t first, size_t count)
{
    /* A copy, which the compiler knows that no store changes. */
    const format element = *x->form.element;
    const uint64_t kept = ~stray_bits(&element);
    const line piece = {&x->form, x->elements, x->form.scale ? x->scales : NULL};
    for (size_t i = 0; i < count; i++)
        x->elements[i] = decode(word_at(&x->given, first + i) & kept, &element);
    for (size_t i = 0; piece.scales && i < count;) { /* SCL-LAYOUT */
        size_t block = (first + i) / x->form.block;
        value scale = as_scale(decode(x->given.scale_codes[block], x->form.scale));
        for (; i < count && first + i < (block + 1) * x->form.block; i++)
            x->scales[i] = scale;
    }
    return piece;
}
