/* Answers with libstdmm, which lacks functions and rows. A bundle has its sources in this folder.
 * There, build it with: cc -std=c99 -O2 -o standard-c harness.c standard/[a-z]*.c */
#include "matrices.h"

const char *stdmm_handshake(void)
{
    return "info device libstdmm, the C implementation of the standard\n"
#ifdef __VERSION__
           "info compiler " __VERSION__ "\n"
#endif
           "info software harness 1\n";
}

static int is_absent_or_serves(const stdmm_tensor *t, const stdmm_tensor *d)
{
    return !t->format
           || has_shape(t, t->rows == 1 ? 1 : d->rows, t->columns == 1 ? 1 : d->columns);
}

static int is_product(const stdmm_tensor *a, const stdmm_tensor *b, const stdmm_tensor *d)
{
    return a->format && has_shape(b, a->columns, b->columns) && has_shape(d, a->rows, b->columns)
           && stdmm_format_named(d->format)->roles & RESULT;
}

/* Whether each tensor has a known format, and codes of it, and each scalar is one. */
static int check_tensors(const stdmm_request *r)
{
    const stdmm_tensor *const tensors[] = {
        &r->beta, &r->a_tensor_scale, &r->b_tensor_scale, &r->tensor_scale, &r->p_tensor_scale,
        &r->v_tensor_scale, &r->out_tensor_scale, /* the scalars end here */
        &r->a, &r->b, &r->c, &r->alpha, &r->bias, &r->a_scales, &r->b_scales, &r->p, &r->v, &r->d};
    for (size_t i = 0; i < COUNT(tensors); i++) {
        const stdmm_tensor *t = tensors[i];
        const format *f = stdmm_format_named(t->format);
        if (t->format && !f)
            return STDMM_UNKNOWN_NAME;
        if (f && i < 7 && !has_shape(t, 1, 1))
            return STDMM_INVALID;
        for (size_t at = 0; f && at < t->rows * t->columns; at++)
            if (t->codes[at] & stray_bits(f))
                return STDMM_BAD_CODE;
    }
    return STDMM_OK;
}

static int answer_values(const stdmm_request *r)
{
    const stdmm_tensor *x = &r->x;
    const stdmm_rounding how = {r->rounding, r->saturate, (int)fewer(r->random_width, 65),
                                r->random.codes};
    if (!x->format || (r->random.format && !has_shape(&r->random, x->rows, x->columns)))
        return STDMM_INVALID;
    if (stdmm_is(r->operation, "convert")) {
        if (!has_shape(&r->d, x->rows, x->columns))
            return STDMM_INVALID;
        return stdmm_convert(x->format, r->d.format, &how, x->codes, x->rows * x->columns,
                             r->d.codes);
    }
    stdmm_tensor elements, scales;
    uint32_t g = r->tensor_scale.format ? (uint32_t)r->tensor_scale.codes[0] : 0;
    int status = stdmm_quantize_tensor(r, x, &how, &g, &elements, &scales);
    if (status != STDMM_OK)
        return status;
    if (!has_shape(&r->elements, x->rows, x->columns)
        || !has_shape(&r->scales, scales.rows, scales.columns))
        return STDMM_INVALID;
    memcpy(r->elements.codes, elements.codes, x->rows * x->columns * sizeof(uint64_t));
    memcpy(r->scales.codes, scales.codes, scales.rows * scales.columns * sizeof(uint64_t));
    if (r->out_tensor_scale.format)
        r->out_tensor_scale.codes[0] = g;
    return STDMM_OK;
}

static int answer(const stdmm_request *r)
{
    int mode = stdmm_mode_named(r->rounding), status = check_tensors(r);
    rounding how = {mode, r->saturate, 0, 0};
    if (status != STDMM_OK)
        return status;
    if (stdmm_is(r->operation, "convert") || stdmm_is(r->operation, "quantize"))
        return answer_values(r);
    if (r->profile && !stdmm_is(r->profile, "exact") && !stdmm_is(r->profile, "blocked"))
        return STDMM_UNKNOWN_ARITHMETIC;
    if (mode < 0 || mode == STOCHASTIC)
        return mode < 0 ? STDMM_UNKNOWN_NAME : STDMM_INVALID;
    if (stdmm_is(r->operation, "causal_matmul")) {
        if (!is_product(&r->p, &r->v, &r->d) || r->offset > r->p.columns
            || r->offset + r->p.rows > r->p.columns)
            return STDMM_INVALID;
        return stdmm_answer_causal(r);
    }
    if (!is_product(&r->a, &r->b, &r->d) || r->split % 32 || !is_absent_or_serves(&r->c, &r->d)
        || !is_absent_or_serves(&r->alpha, &r->d) || !is_absent_or_serves(&r->bias, &r->d))
        return STDMM_INVALID;
    return stdmm_answer_matmul(r, how);
}

const char *stdmm_answer(const stdmm_request *r)
{
    if (r->accumulator)
        return "the standard has no choice of accumulator";
    int status = answer(r);
    return status == STDMM_OK ? NULL : stdmm_status_text(status);
}
