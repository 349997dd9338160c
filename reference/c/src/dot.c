/* The public dot products, in a profile or a model. */
#include "operands.h"

const char *stdmm_status_text(int status)
{
    switch (status) {
    case STDMM_OK: return "no error";
    case STDMM_UNKNOWN_ARITHMETIC:
        return "unknown arithmetic: give exact, blocked, or a model that stdmm kit --model added";
    case STDMM_UNKNOWN_NAME:
        return "unknown format, rounding mode or scale rule: spell it as the standard does";
    case STDMM_UNSUPPORTED:
        return "the arithmetic has no such operands or accumulator: check the formats, and use "
               "stdmm_dot_into for binary64 or another accumulator";
    case STDMM_BAD_CODE:
        return "a word is not a code of its format: clear the bits above it, or below a tf32 code";
    case STDMM_INVALID:
        return "invalid request: check for a null pointer, missing scales or too many values, and "
               "see clause 5.3";
    default: return "unknown status";
    }
}

static int lists(const char *const *names, const char *name)
{
    while (*names && !is_named(name, *names))
        names++;
    return *names != NULL;
}

static int fits(const instruction *keys, const char *a, const char *b, const format *result)
{
    return is_named(keys->accumulator, result->name) && lists(keys->operands, a)
           && lists(keys->operands, b) && (keys->mixed || is_named(a, b));
}

static int model_dot(const model *device, const format *result, operand *a, operand *b, size_t k,
                     uint64_t c, uint64_t *d)
{
    const instruction *keys = device->instructions;
    unit u;
    while (!fits(keys, a->form.name, b->form.name, result))
        if (++keys == device->instructions + device->count)
            return STDMM_UNSUPPORTED;
    value total = stdmm_model_start(&u, keys, result, c);
    const int is_short = stdmm_is_short(keys, &a->form, &b->form);
    const size_t length = (size_t)keys->length, piece = (size_t)(PIECE / keys->length) * length;
    for (size_t start = 0; start < k; start += piece) {
        const size_t end = fewer(start + piece, k);
        if (is_short && stdmm_short_instructions(&u, &total, a, b, start, end - start))
            continue;
        for (size_t first = start; first < end; first += length) {
            size_t count = fewer(length, end - first);
            total = stdmm_model_instruction(&u, total, stdmm_operand_piece(a, first, count),
                                            stdmm_operand_piece(b, first, count), count);
        }
    }
    *d = k ? stdmm_model_finish(&u, total) : c;
    return STDMM_OK;
}

static int is_int32(value x)
{
    return x.kind == FINITE && !fraction_below(x, 0)
           && !exceeds(x, number(0, BIT(31) - !x.negative, 0));
}

static int profile_dot(int is_blocked, const format *result, operand *a, operand *b, size_t k,
                       uint64_t c, uint64_t *d)
{
    value total = decode(c, result);
    sum exact;
    if (are_integers(&a->form, &b->form)) {
        if (!is_int32(total)) /* OP-VALID */
            return STDMM_INVALID;
        is_blocked = 0;
    } else if (is_blocked ? result != stdmm_accumulator(&a->form, &b->form)
                          : result->encoding == FIXED) {
        return STDMM_UNSUPPORTED;
    }
    stdmm_sum_clear(&exact);
    for (size_t first = 0; first < k; first += PIECE) {
        size_t count = fewer(PIECE, k - first);
        line row = stdmm_operand_piece(a, first, count);
        line column = stdmm_operand_piece(b, first, count);
        if (is_blocked)
            total = stdmm_blocked(total, row, column, count);
        else
            stdmm_exact(&exact, row, column, count);
    }
    if (!is_blocked) {
        stdmm_sum_add(&exact, total);
        total = stdmm_sum_value(&exact);
    }
    *d = stdmm_project(total, result, nearest(0));
    return STDMM_OK;
}

static int dot(const char *arithmetic, const format *result, words a_words, words b_words,
               size_t k, uint64_t c, uint64_t *d)
{
    int is_blocked = is_named(arithmetic, "blocked"), status;
    int is_model = !is_blocked && !is_named(arithmetic, "exact");
    const model *device = stdmm_models();
    operand a, b;
    if (!arithmetic || !d)
        return STDMM_INVALID;
    for (; is_model && !(device->name && is_named(arithmetic, device->name)); device++)
        if (!device->name)
            return STDMM_UNKNOWN_ARITHMETIC;
    if ((status = stdmm_operand_open(&a, a_words, k, is_model)) != STDMM_OK
        || (status = stdmm_operand_open(&b, b_words, k, is_model)) != STDMM_OK)
        return status;
    if (!(result->roles & RESULT))
        return STDMM_UNSUPPORTED;
    if (c & stray_bits(result))
        return STDMM_BAD_CODE;
    return is_model ? model_dot(device, result, &a, &b, k, c, d)
                    : profile_dot(is_blocked, result, &a, &b, k, c, d);
}

int stdmm_dot_into(const char *arithmetic, const char *accumulator, const char *a_format,
                   const char *b_format, const uint64_t *a, const uint64_t *b,
                   const uint32_t *a_scales, const uint32_t *b_scales, size_t k, uint64_t c,
                   uint64_t *d)
{
    const format *result = stdmm_format_named(accumulator);
    words a_words = {a_format, NULL, a, a_scales}, b_words = {b_format, NULL, b, b_scales};
    if (!result)
        return accumulator ? STDMM_UNKNOWN_NAME : STDMM_INVALID;
    return dot(arithmetic, result, a_words, b_words, k, c, d);
}

int stdmm_dot_scaled(const char *arithmetic, const char *a_format, const char *b_format,
                     const uint32_t *a, const uint32_t *b, const uint32_t *a_scales,
                     const uint32_t *b_scales, size_t k, uint32_t c, uint32_t *d)
{
    words a_words = {a_format, a, NULL, a_scales}, b_words = {b_format, b, NULL, b_scales};
    uint64_t code = 0;
    int status = dot(arithmetic, stdmm_binary32(), a_words, b_words, k, c, d ? &code : NULL);
    if (status == STDMM_OK)
        *d = (uint32_t)code;
    return status;
}

int stdmm_dot(const char *arithmetic, const char *a_format, const char *b_format,
              const uint32_t *a, const uint32_t *b, size_t k, uint32_t c, uint32_t *d)
{
    return stdmm_dot_scaled(arithmetic, a_format, b_format, a, b, NULL, NULL, k, c, d);
}
