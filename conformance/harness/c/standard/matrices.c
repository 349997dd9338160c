/* Clauses 5 and 12: whole matrices, from libstdmm's inner products. */
#include "matrices.h"

/* The rows of a matrix, decoded once for all the results that use them. */
typedef struct {
    operand_format form;
    size_t length;
    value *elements, *scales;
} matrix;

static stdmm_tensor new_tensor(const char *name, size_t rows, size_t columns)
{
    stdmm_tensor t = {name, rows, columns, NULL, NULL, 0};
    t.codes = (uint64_t *)stdmm_allocate(rows * columns, sizeof *t.codes);
    return t;
}

static stdmm_tensor transposed(const stdmm_tensor *t)
{
    stdmm_tensor result = new_tensor(t->format, t->columns, t->rows);
    for (size_t at = 0; at < t->rows * t->columns; at++)
        result.codes[at % t->columns * t->rows + at / t->columns] = t->codes[at];
    return result;
}

/* Whether the tensors are an operand. `scaled` is NULL unless it is block-scaled. */
static int load(matrix *x, const stdmm_tensor *t, const char *scaled, const stdmm_tensor *scales)
{
    const operand_format *f = &x->form;
    size_t count = t->rows * t->columns;
    if (!stdmm_operand_named(scaled ? scaled : t->format, &x->form)
        || !stdmm_is(t->format, f->element->name)
        || !(f->element->roles & (WIDE | NARROW | INTEGER)))
        return 0;
    if (f->scale && !(has_shape(scales, t->rows, (t->columns + f->block - 1) / f->block)
                      && stdmm_is(scales->format, f->scale->name)))
        return 0;
    x->length = t->columns;
    x->elements = (value *)stdmm_allocate(count, sizeof(value));
    x->scales = f->scale ? (value *)stdmm_allocate(count, sizeof(value)) : NULL;
    for (size_t at = 0; at < count; at++)
        x->elements[at] = decode(t->codes[at], f->element);
    for (size_t at = 0; f->scale && at < count; at++) { /* SCL-LAYOUT */
        size_t place = at / t->columns * scales->columns + at % t->columns / f->block;
        x->scales[at] = as_scale(decode(scales->codes[place], f->scale));
    }
    return 1;
}

static line line_of(const matrix *x, size_t row, size_t first)
{
    line all = {&x->form, x->elements, x->scales};
    return from_index(all, row * x->length + first);
}

/* A single row or column serves them all. */
static value entry(const stdmm_tensor *t, size_t i, size_t j, value absent)
{
    if (!t->format)
        return absent;
    size_t at = (t->rows == 1 ? 0 : i) * t->columns + (t->columns == 1 ? 0 : j);
    return decode(t->codes[at], stdmm_format_named(t->format));
}

/* OP-ADDEND, OP-EMPTY, BLK-SPLIT: sets x to the inner product. */
static void inner_product(sum *x, const stdmm_request *r, line a, line b, size_t count, value c)
{
    size_t first = 0, segment = r->split && r->split < count ? (size_t)r->split : count;
    stdmm_sum_clear(x);
    if (!stdmm_is(r->profile, "blocked") || are_integers(a.form, b.form)) {
        stdmm_sum_add(x, c);
        stdmm_exact(x, a, b, count);
        return;
    }
    do {
        stdmm_sum_add(x, stdmm_blocked(first ? ZERO : c, from_index(a, first), from_index(b, first),
                                       fewer(segment, count - first)));
        first += segment;
    } while (first < count);
}

/* OP-EPILOGUE, OP-BETA-ZERO, SCL-TENSOR: everything but the rounding. */
static void epilogue(sum *x, const stdmm_request *r, size_t i, size_t j)
{
    if (r->alpha.format)
        stdmm_sum_multiply(x, entry(&r->alpha, i, j, ONE));
    if (r->a_tensor_scale.format)
        stdmm_sum_multiply(x, as_scale(entry(&r->a_tensor_scale, 0, 0, ONE)));
    if (r->b_tensor_scale.format)
        stdmm_sum_multiply(x, as_scale(entry(&r->b_tensor_scale, 0, 0, ONE)));
    if (r->bias.format) {
        value beta = entry(&r->beta, 0, 0, ONE), bias = entry(&r->bias, i, j, ONE);
        if (!is_zero(beta))
            stdmm_sum_add_products(x, &beta, &bias, 1);
    }
}

int stdmm_answer_matmul(const stdmm_request *r, rounding how)
{
    const format *result = stdmm_format_named(r->d.format);
    stdmm_tensor columns = transposed(&r->b), column_scales = transposed(&r->b_scales);
    matrix a, b;
    sum x;
    if (!load(&a, &r->a, r->a_scaled, &r->a_scales)
        || !load(&b, &columns, r->b_scaled, &column_scales))
        return STDMM_INVALID;
    for (size_t at = 0; at < r->d.rows * r->d.columns; at++) {
        size_t i = at / r->d.columns, j = at % r->d.columns;
        value c = entry(&r->c, i, j, ZERO);
        inner_product(&x, r, line_of(&a, i, 0), line_of(&b, j, 0), a.length, c);
        epilogue(&x, r, i, j);
        r->d.codes[at] = stdmm_project(stdmm_sum_value(&x), result, how);
    }
    return STDMM_OK;
}

int stdmm_quantize_tensor(const stdmm_request *r, const stdmm_tensor *x, const stdmm_rounding *how,
                          uint32_t *tensor_scale, stdmm_tensor *elements, stdmm_tensor *scales)
{
    size_t count = x->rows * x->columns;
    uint32_t *codes = (uint32_t *)stdmm_allocate(2 * count, sizeof *codes);
    operand_format f;
    int status = stdmm_quantize(x->format, r->scaled, r->scale_rule, how, x->codes, x->rows,
                                x->columns, codes, codes + count, tensor_scale);
    if (status != STDMM_OK)
        return status;
    stdmm_operand_named(r->scaled, &f);
    *elements = new_tensor(f.element->name, x->rows, x->columns);
    *scales = new_tensor(f.scale->name, x->rows, (x->columns + f.block - 1) / f.block);
    for (size_t at = 0; at < count; at++)
        elements->codes[at] = codes[at];
    for (size_t at = 0; at < scales->rows * scales->columns; at++)
        scales->codes[at] = codes[count + at];
    return STDMM_OK;
}

/* Loads the rows as they are and quantized, and multiplies g by their tensor scale. */
static int load_both(matrix both[2], const stdmm_request *r, const stdmm_tensor *t,
                     const stdmm_tensor *tensor_scale, value *g)
{
    const format *single = stdmm_binary32();
    uint32_t code = tensor_scale->format ? (uint32_t)tensor_scale->codes[0] : 0x3f800000;
    stdmm_tensor elements, scales;
    if (stdmm_quantize_tensor(r, t, NULL, &code, &elements, &scales) != STDMM_OK)
        return 0;
    *g = multiply(*g, decode(code, single));
    return load(&both[0], t, NULL, &scales) && load(&both[1], &elements, r->scaled, &scales);
}

/* CAU-STEPS. Each block is quantized on its own, so it does no harm to quantize them all. */
int stdmm_answer_causal(const stdmm_request *r)
{
    const format *result = stdmm_format_named(r->d.format);
    stdmm_tensor columns = transposed(&r->v);
    matrix p[2], v[2];
    value g = ONE;
    sum x;
    if (r->split || !load_both(p, r, &r->p, &r->p_tensor_scale, &g)
        || !load_both(v, r, &columns, &r->v_tensor_scale, &g))
        return STDMM_INVALID;
    for (size_t at = 0; at < r->d.rows * r->d.columns; at++) {
        size_t m = at / r->d.columns, j = at % r->d.columns;
        size_t i = (size_t)r->offset + m, s = i / 32 * 32;
        inner_product(&x, r, line_of(&p[1], m, 0), line_of(&v[1], j, 0), s, ZERO);
        stdmm_sum_multiply(&x, g);
        value past = round_to(stdmm_sum_value(&x), stdmm_binary32(), nearest(0));
        inner_product(&x, r, line_of(&p[0], m, s), line_of(&v[0], j, s), i - s + 1, past);
        r->d.codes[at] = stdmm_project(stdmm_sum_value(&x), result, nearest(0));
    }
    return STDMM_OK;
}
