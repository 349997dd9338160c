/* Which bins one dot product fills. */
#include "coverage.h"

static int is_power_of_two(value x)
{
    return x.kind == FINITE && x.m && !(x.m & (x.m - 1));
}

static int have_one_magnitude(value x, value y)
{
    return !exceeds(x, y) && !exceeds(y, x);
}

/* The first bit from `start` on that is not `digit`, or 32. */
static int run_end(uint64_t bits, int start, int digit)
{
    while (start < 32 && (int)(bits >> start & 1) == digit)
        start++;
    return start;
}

/* An infinity or a NaN hides the rest of its line, and so counts only alone. */
static void count_codes(stdmm_coverage *v, int f, int side, const uint32_t *codes, line x, int k)
{
    int specials = 0;
    for (int i = 0; i < k; i++)
        specials += x.elements[i].kind != FINITE;
    for (int i = 0; i < k; i++)
        for (int n = 0; specials == (x.elements[i].kind != FINITE) && n < v->kind_count[f]; n++) {
            const code_kind *kind = &v->kinds[f][n];
            uint32_t code = codes[i] & kind->mask;
            v->codes[f][side][n][i % v->lanes] += code >= kind->first && code <= kind->last;
        }
}

static void meet(format_pair *pair, uint64_t row, uint64_t column, const format *b)
{
    uint8_t *byte = &pair->met[row][column / 8], bit = (uint8_t)(1 << column % 8);
    pair->met_count[row] += !(*byte & bit);
    *byte |= bit;
    pair->has_met_all[row] = pair->met_count[row] == significand_count(b);
}

static uint64_t fraction_of(value x, const format *f)
{
    return aligned(x, f->precision - 1) - BIT(f->precision - 1);
}

/* Counts what meets within the block, and returns E. */
static int count_meetings(stdmm_coverage *v, format_pair *pair, line a, line b, int k)
{
    value products[MAX_LANES];
    int sums[MAX_LANES + 1], best[3] = {k, k, k}, infinite[MAX_LANES], infinities = 0, nans = 0;
    sums[k] = ABSENT;
    for (int i = 0; i < k; i++) {
        value p = products[i] = multiply(a.elements[i], b.elements[i]);
        sums[i] = p.kind == FINITE && p.m ? a.elements[i].top + b.elements[i].top : ABSENT;
        nans += p.kind == NAN_KIND;
        if (p.kind == INFINITY_KIND)
            infinite[infinities++] = i;
        for (int place = 2; place >= 0 && sums[i] > sums[best[place]]; place--) {
            if (place < 2)
                best[place + 1] = best[place];
            best[place] = i;
        }
    }
    int p = best[0], q = best[1], third = sums[best[2]];
    /* A product far below the largest would be lost in rounding, right or wrong. */
    for (int i = 0; i < k; i++)
        if (sums[i] != ABSENT && sums[i] >= sums[p] - 2)
            meet(pair, fraction_of(a.elements[i], a.form->element),
                 fraction_of(b.elements[i], b.form->element), b.form->element);
    if (k > 2 && !nans && !infinities && sums[q] > third) {
        v->largest[p][q] += sums[p] > sums[q];
        v->cancelling[p][q] += third != ABSENT && products[p].negative != products[q].negative
                               && have_one_magnitude(products[p], products[q]);
    }
    if (k > 2 && !nans && infinities == 2) {
        int first = infinite[0], second = infinite[1];
        v->infinite[first][second][products[first].negative][products[second].negative]++;
    }
    return sums[p];
}

/* The suite's bins are defined on sums in binary64. */
static value in_binary64(sum *s)
{
    return round_to(stdmm_sum_value(s), stdmm_format_named("binary64"), nearest(0));
}

/* How the block sum, of a window with this exponent, meets c. */
static void count_accumulation(stdmm_coverage *v, value total, int window, value c)
{
    sum s;
    stdmm_sum_clear(&s);
    stdmm_sum_add(&s, total);
    stdmm_sum_add(&s, c);
    value both = in_binary64(&s);
    if (both.kind != FINITE || is_zero(both) || is_zero(total) || is_zero(c))
        return;
    int half = greater(both.top, -126) - 24, depth = greater(c.top, total.top) - both.top;
    value down = cut(both, half + 1, RTZ);
    stdmm_sum_add(&s, number(!both.negative, down.m, down.e));
    stdmm_sum_add(&s, number(!both.negative, 1, half));
    value off = in_binary64(&s);
    unsigned tie = (unsigned)(window - half), bit = (unsigned)(window - off.top);
    if (is_power_of_two(off) && tie < COUNT(v->ties) && bit < COUNT(v->ties[0]))
        v->ties[tie][bit]++;
    if ((unsigned)depth < COUNT(v->depths))
        v->depths[depth]++;
    int start = total.top - (c.top - 23), adds = c.negative == total.negative;
    if (is_power_of_two(total) && start >= 0 && start < 24)
        v->carries[adds][start][run_end(aligned(c, 23), start, adds)]++;
}

/* Only a block whose scales are all one power of two counts in the accumulation. */
static void count_floating(stdmm_coverage *v, format_pair *pair, line a, line b, int k, value c)
{
    int window = count_meetings(v, pair, a, b, k);
    value scale = multiply(scale_at(a, 0), scale_at(b, 0));
    value last = multiply(scale_at(a, (size_t)k - 1), scale_at(b, (size_t)k - 1));
    if (is_power_of_two(scale) && is_power_of_two(last) && last.top == scale.top) {
        value total = stdmm_run_sum(a.elements, b.elements, (size_t)k);
        count_accumulation(v, multiply(total, scale), window + scale.top, c);
    }
}

static void count_integers(stdmm_coverage *v, line a, line b, int k, uint32_t c)
{
    int64_t total = 0, addend = (int64_t)c - (c >> 31 ? (int64_t)BIT(32) : 0);
    for (int i = 0; i < k; i++) {
        value p = multiply(a.elements[i], b.elements[i]);
        total += p.negative ? -(int64_t)p.m : (int64_t)p.m;
    }
    value size = number(0, (uint64_t)(total < 0 ? -total : total), 0);
    v->wrapping[addend > 0] += addend + total < INT32_MIN || addend + total > INT32_MAX;
    if (is_power_of_two(size))
        v->carries[total > 0][size.top][run_end(c, size.top, total > 0)]++;
}

int stdmm_coverage_sample(stdmm_coverage *v, const char *a_format, const char *b_format,
                          const uint32_t *a, const uint32_t *b, const uint32_t *a_scales,
                          const uint32_t *b_scales, size_t k, uint32_t c)
{
    const words given[] = {{a_format, a, NULL, a_scales}, {b_format, b, NULL, b_scales}};
    operand sides[2];
    int f[2] = {0, 0};
    for (int side = 0; side < 2; side++) {
        int status = v ? stdmm_operand_open(&sides[side], given[side], k, 0) : STDMM_INVALID;
        if (status != STDMM_OK)
            return status;
        while (!is_named(sides[side].form.name, v->forms[f[side]].name))
            if (++f[side] == v->format_count)
                return STDMM_UNSUPPORTED;
    }
    if (f[0] != f[1] && !v->of->is_mixed)
        return STDMM_UNSUPPORTED;
    format_pair *pair = &v->pairs[f[0]][f[1]];
    pair->samples++;
    if (k == 0 || k > 2 * MAX_LANES)
        return STDMM_OK;
    line row = stdmm_operand_piece(&sides[0], 0, k), column = stdmm_operand_piece(&sides[1], 0, k);
    if (k <= MAX_LANES) {
        count_codes(v, f[0], 0, a, row, (int)k);
        count_codes(v, f[1], 1, b, column, (int)k);
    }
    if (v->is_integer) {
        for (size_t i = 0; i < k; i++)
            meet(pair, a[i], b[i], column.form->element);
        count_integers(v, row, column, (int)k, c);
    } else if (k <= (size_t)v->lanes) {
        count_floating(v, pair, row, column, (int)k, decode(c, stdmm_binary32()));
    }
    return STDMM_OK;
}
