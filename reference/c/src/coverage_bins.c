/* Which bins each unit class has, under the names that `stdmm bins` gives them. */
#include "coverage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const unit_class CLASSES[] = {
    {"unit-16", 0, {"bfloat16", "binary16", ""}},
    {"unit-8", 1, {"e4m3", "e5m2", ""}},
    {"unit-mx", 1, {"mxfp8-e4m3", "mxfp8-e5m2", "mxfp4"}},
    {"unit-nvfp4", 0, {"nvfp4", "", ""}},
    {"unit-bfloat16", 0, {"bfloat16", "", ""}},
    {"unit-binary16", 0, {"binary16", "", ""}},
    {"unit-e4m3", 0, {"e4m3", "", ""}},
    {"unit-int8", 1, {"int8", "uint8", ""}},
};
static const char TRUTH[][8] = {"False", "True"};

static void add_bin(stdmm_coverage *v, const char *group, const uint64_t *count,
                    const char *pattern, ...)
{
    bin *added = &v->bins[v->bin_count++];
    va_list parts;
    added->group = group;
    added->count = count;
    va_start(parts, pattern);
    vsnprintf(added->name, sizeof added->name, pattern, parts);
    va_end(parts);
}

/* The codes at which a decoder can go wrong. It returns how many kinds there are. */
static int list_kinds(code_kind *kinds, const format *f)
{
    const uint32_t sign = (uint32_t)f->sign_bit, max = (uint32_t)f->max_code, all = ~0u;
    const uint32_t normal = 1u << (f->precision - 1), top = 1u << (f->bits - 1);
    const code_kind integer[] = {{"zero", all, 0, 0}, {"one", all, 1, 1},
                                 {"largest", all, max, max}, {"top bit", all, top, top}};
    const code_kind floating[] = {
        {"+0", all, 0, 0}, {"-0", all, sign, sign}, {"least normal", ~sign, normal, normal},
        {"largest", ~sign, max, max}, {"+infinity", all, max + 1, max + 1},
        {"-infinity", all, sign + max + 1, sign + max + 1}};
    const code_kind nan = {"NaN", ~sign, max + 1, max + 1};
    int count = f->encoding == IEEE ? 6 : 4;
    memcpy(kinds, f->roles & INTEGER ? integer : floating, (size_t)count * sizeof *kinds);
    if (f->encoding == TOP_NAN)
        kinds[count++] = nan;
    for (int bit = 0; !(f->roles & INTEGER) && bit < f->precision - 1; bit++) {
        const code_kind subnormal = {"", ~sign, 1u << bit, (2u << bit) - 1};
        const code_kind payload = {"", ~sign, max + 1 + (1u << bit), max + 1 + (1u << bit)};
        kinds[count] = subnormal;
        snprintf(kinds[count++].name, sizeof kinds->name, "subnormal from bit %d", bit);
        if (f->encoding == IEEE) {
            kinds[count] = payload;
            snprintf(kinds[count++].name, sizeof kinds->name, "NaN with bit %d", bit);
        }
    }
    return count;
}

static void add_operand_bins(stdmm_coverage *v)
{
    int n = v->format_count;
    for (int at = 0; at < n * n; at++)
        if (v->of->is_mixed || at / n == at % n)
            add_bin(v, "formats", &v->pairs[at / n][at % n].samples, "(('%s', '%s'), '%s')",
                    v->forms[at / n].name, v->forms[at % n].name,
                    v->is_integer ? "int32" : "binary32");
    for (int f = 0; f < n; f++)
        for (int at = 0; at < 2 * v->kind_count[f] * v->lanes; at++) {
            int side = at % 2, lane = at / 2 % v->lanes, kind = at / 2 / v->lanes;
            add_bin(v, "codes in lanes", &v->codes[f][side][kind][lane], "('%s', '%c', '%s', %d)",
                    v->forms[f].name, 'a' + side, v->kinds[f][kind].name, lane);
        }
    for (int at = 0; at < n * n; at++)
        for (int row = 0; row < significand_count(v->forms[at / n].element); row++)
            if (v->of->is_mixed || at / n == at % n)
                add_bin(v, v->is_integer ? "pairs of codes" : "pairs of significands",
                        &v->pairs[at / n][at % n].has_met_all[row], "(('%s', '%s'), %d)",
                        v->forms[at / n].name, v->forms[at % n].name, row);
}

/* A carry, or a borrow, that starts at one bit of c and ends at a higher one. */
static void add_carry_bins(stdmm_coverage *v, int starts, int width)
{
    for (int adds = 0; adds < 2; adds++)
        for (int start = 0; start < starts; start++)
            for (int end = start + 1; end <= width; end++)
                if (v->is_integer || end != width - adds) /* a floating c begins with a one */
                    add_bin(v, "carries", &v->carries[adds][start][end], "(%s, %d, %d)",
                            TRUTH[adds], start, end);
}

static void add_floating_bins(stdmm_coverage *v)
{
    int reach = 0, has_infinity = 0, n = v->lanes;
    for (int i = 0; i < v->format_count; i++) {
        const format *f = v->forms[i].element;
        reach = greater(reach, 2 * (f->emax - f->emin + f->precision - 1));
        has_infinity |= f->encoding == IEEE;
    }
    reach = reach < WINDOW ? reach : WINDOW;
    for (int p = 0; p < n; p++)
        for (int q = 0; q < n; q++)
            if (p != q)
                add_bin(v, "largest exponents", &v->largest[p][q], "(%d, %d)", p, q);
    for (int p = 0; p < n; p++)
        for (int q = p + 1; q < n; q++)
            add_bin(v, "cancelling lanes", &v->cancelling[p][q], "(%d, %d)", p, q);
    for (int half = 0; half <= 24 + reach; half++)
        for (int bit = half + 1; bit <= reach || (half >= 24 && bit < half + 24); bit++)
            add_bin(v, "ties by sticky bit", &v->ties[half][bit], "(%d, %d)", half, bit);
    add_carry_bins(v, 24, 24);
    for (int depth = 1; depth <= greater(reach, 23); depth++)
        add_bin(v, "cancellation depths", &v->depths[depth], "(%d,)", depth);
    for (int p = 0; has_infinity && p < n; p++)
        for (int q = p + 1; q < n; q++)
            for (int signs = 0; signs < 4; signs++)
                add_bin(v, "infinite lanes", &v->infinite[p][q][signs / 2][signs % 2],
                        "(%d, %d, %d, %d)", p, q, 1 - signs / 2 * 2, 1 - signs % 2 * 2);
}

stdmm_coverage *stdmm_coverage_new(const char *name)
{
    const unit_class *of = CLASSES;
    while (!is_named(name, of->name))
        if (++of == CLASSES + COUNT(CLASSES))
            return NULL;
    stdmm_coverage *v = (stdmm_coverage *)calloc(1, sizeof *v);
    if (!v)
        return NULL;
    v->of = of;
    for (int f = 0; f < MAX_FORMATS && of->formats[f][0]; v->format_count = ++f) {
        stdmm_operand_named(of->formats[f], &v->forms[f]);
        v->kind_count[f] = list_kinds(v->kinds[f], v->forms[f].element);
    }
    v->lanes = (int)stdmm_block_length(v->forms, v->forms);
    v->is_integer = are_integers(v->forms, v->forms);
    add_operand_bins(v);
    if (!v->is_integer) {
        add_floating_bins(v);
        return v;
    }
    add_carry_bins(v, 18, 32);
    for (int upward = 0; upward < 2; upward++)
        add_bin(v, "wrapping", &v->wrapping[upward], "(%s,)", TRUTH[upward]);
    return v;
}

int stdmm_coverage_bin(const stdmm_coverage *v, int index, const char **group, const char **name,
                       uint64_t *count)
{
    if (!v || index < 0 || index >= v->bin_count || !group || !name || !count)
        return STDMM_INVALID;
    *group = v->bins[index].group;
    *name = v->bins[index].name;
    *count = *v->bins[index].count;
    return STDMM_OK;
}

void stdmm_coverage_free(stdmm_coverage *v)
{
    free(v);
}
