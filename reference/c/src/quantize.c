/* Conversion (4.5) and block quantization (clause 11). */
#include "formats.h"

enum { FLOOR, CEIL, EVEN, RCEIL };

/* What conversion and quantization share: the source's codes, and how each is rounded. */
typedef struct {
    const format *from;
    const uint64_t *codes, *random;
    rounding how;
} source;

static int open_source(source *x, const char *from, const stdmm_rounding *given,
                       const uint64_t *codes, size_t n)
{
    const stdmm_rounding usual = {NULL, 0, 0, NULL}, *asked = given ? given : &usual;
    const rounding how = {stdmm_mode_named(asked->mode), asked->saturate != 0,
                          asked->random_width, 0};
    const source opened = {stdmm_format_named(from), codes, asked->random, how};
    *x = opened;
    if (!from || (n && !codes))
        return STDMM_INVALID;
    if (!x->from || how.mode < 0)
        return STDMM_UNKNOWN_NAME;
    if (how.mode == STOCHASTIC ? how.width < 1 || how.width > 64 || (n && !x->random)
                               : how.width || x->random)
        return STDMM_INVALID;
    for (size_t i = 0; i < n; i++) {
        if (codes[i] & stray_bits(x->from))
            return STDMM_BAD_CODE;
        if (x->random && x->random[i] >> (how.width - 1) > 1)
            return STDMM_INVALID;
    }
    return STDMM_OK;
}

static rounding rounding_at(const source *x, size_t i)
{
    rounding how = x->how;
    how.random = x->random ? x->random[i] : 0;
    return how;
}

/* CVT-VALUE, CVT-ZERO, CVT-FINITE */
int stdmm_convert(const char *from, const char *to, const stdmm_rounding *asked,
                  const uint64_t *codes, size_t n, uint64_t *result)
{
    const format *f = stdmm_format_named(to);
    source x;
    int status = open_source(&x, from, asked, codes, n);
    if (status != STDMM_OK)
        return status;
    if (to && !f)
        return STDMM_UNKNOWN_NAME;
    if (!f || f->encoding == POWER || (n && !result))
        return STDMM_INVALID;
    for (size_t i = 0; !f->nan_code && i < n; i++)
        if (decode(codes[i], x.from).kind == NAN_KIND)
            return STDMM_INVALID;
    for (size_t i = 0; i < n; i++)
        result[i] = stdmm_encode(round_to(decode(codes[i], x.from), f, rounding_at(&x, i)), f);
    return STDMM_OK;
}

/* The greatest finite magnitude. It returns whether every value is finite. */
static int find_amax(const source *x, size_t first, size_t count, value *amax)
{
    int are_finite = 1;
    *amax = ZERO;
    for (size_t i = first; i < first + count; i++) {
        value v = decode(x->codes[i], x->from);
        if (v.kind != FINITE)
            are_finite = 0;
        else if (exceeds(v, *amax))
            *amax = number(0, v.m, v.e);
    }
    return are_finite;
}

/* QNT-FLOOR, QNT-CEIL, QNT-EVEN, QNT-RCEIL, QNT-CLAMP */
static value mx_scale(value amax, const format *f, int rule)
{
    int s = amax.top - f->emax;
    if (rule == CEIL)
        s += (amax.m & (amax.m - 1)) != 0;
    else if (rule == EVEN)
        s += cut(amax, amax.top - f->precision + 1, RNA).top > amax.top;
    else if (rule == RCEIL)
        s += aligned(amax, 63) > aligned(largest(f), 63);
    return number(0, 1, s < -127 ? -127 : s > 127 ? 127 : s);
}

/* QNT-TENSOR, QNT-NVFP4 */
static value nvfp4_scale(value amax, value divisor, const format *f, value for_zero)
{
    value scale = stdmm_round_quotient(stdmm_divide(amax, divisor), f, nearest(1));
    return is_zero(scale) ? for_zero : scale;
}

/* QNT-ELEMENT */
static uint64_t element(const source *x, size_t i, value divisor, const format *f)
{
    rounding how = rounding_at(x, i);
    value max = largest(f);
    how.saturate = 1;
    value q = stdmm_round_quotient(stdmm_divide(decode(x->codes[i], x->from), divisor), f, how);
    return stdmm_encode(exceeds(q, max) ? number(1, max.m, max.e) : q, f);
}

/* Writes one block's elements, and returns its scale. */
static value quantize_block(const source *x, size_t first, size_t count, const operand_format *to,
                            int rule, value g, uint32_t *elements)
{
    value amax, scale;
    if (!find_amax(x, first, count, &amax)) { /* QNT-SPECIAL */
        memset(elements + first, 0, count * sizeof *elements);
        return special(NAN_KIND, 0);
    }
    if (to->scale->encoding == POWER)
        scale = mx_scale(amax, to->element, rule);
    else
        scale = nvfp4_scale(amax, multiply(number(0, 6, 0), g), to->scale, number(0, 1, -9));
    /* Read from its code, a scale has no more bits than its format has. */
    value divisor = multiply(decode(stdmm_encode(scale, to->scale), to->scale), g);
    for (size_t i = first; i < first + count; i++)
        elements[i] = (uint32_t)element(x, i, divisor, to->element);
    return scale;
}

static int rule_named(const char *name)
{
    static const char names[][8] = {"floor", "ceil", "even", "rceil"};
    for (int rule = FLOOR; rule <= RCEIL; rule++)
        if (!name || is_named(name, names[rule]))
            return rule;
    return -1;
}

int stdmm_quantize(const char *from, const char *to, const char *scale_rule,
                   const stdmm_rounding *asked, const uint64_t *codes, size_t rows, size_t columns,
                   uint32_t *elements, uint32_t *scales, uint32_t *tensor_scale)
{
    const format *single = stdmm_binary32();
    size_t n = rows * columns;
    int rule = rule_named(scale_rule), status;
    operand_format f;
    value g = ONE;
    source x;
    if (!to || (columns && rows > SIZE_MAX / sizeof *codes / columns) || (n && !(elements && scales)))
        return STDMM_INVALID;
    if ((status = open_source(&x, from, asked, codes, n)) != STDMM_OK)
        return status;
    if (!stdmm_operand_named(to, &f) || rule < 0)
        return STDMM_UNKNOWN_NAME;
    if (is_named(f.name, "nvfp4")) {
        if (rule != FLOOR || !tensor_scale || *tensor_scale > single->max_code)
            return STDMM_INVALID;
        if (!*tensor_scale) {
            find_amax(&x, 0, n, &g);
            g = nvfp4_scale(g, number(0, 2688, 0), single, ONE);
            *tensor_scale = (uint32_t)stdmm_encode(g, single);
        }
        g = decode(*tensor_scale, single);
    } else if (!f.scale || f.scale->encoding != POWER) {
        return STDMM_INVALID;
    }
    for (size_t row = 0; row < n; row += columns)
        for (size_t k = 0; k < columns; k += f.block) {
            size_t count = fewer(f.block, columns - k);
            value scale = quantize_block(&x, row + k, count, &f, rule, g, elements);
            *scales++ = (uint32_t)stdmm_encode(scale, f.scale);
        }
    return STDMM_OK;
}
