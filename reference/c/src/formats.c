/* Clauses 3 and 10.1: names and encodings. */
#include "formats.h"

#define SMALL (NARROW | SCALABLE)

/* A fixed-point format is taken as one binade, emin, with its subnormals. */
static const format FORMATS[] = {
    /* name, roles, encoding, bits, precision, emin, emax, padding, sign_bit, max_code, nan_code */
    {"binary32", WIDE | RESULT, IEEE, 32, 24, -126, 127, 0, BIT(31), 0x7f7fffff, 0x7fc00000},
    {"bfloat16", NARROW | RESULT, IEEE, 16, 8, -126, 127, 0, BIT(15), 0x7f7f, 0x7fc0},
    {"binary16", NARROW | RESULT, IEEE, 16, 11, -14, 15, 0, BIT(15), 0x7bff, 0x7e00},
    {"binary64", WIDE | RESULT, IEEE, 64, 53, -1022, 1023, 0, BIT(63), 0x7fefffffffffffff,
     0x7ff8000000000000},
    {"tf32", NARROW, IEEE, 32, 11, -126, 127, 13, BIT(31), 0x7f7fe000, 0x7fc00000},
    {"e5m2", SMALL | RESULT, IEEE, 8, 3, -14, 15, 0, BIT(7), 0x7b, 0x7e},
    {"e4m3", SMALL | RESULT, TOP_NAN, 8, 4, -6, 8, 0, BIT(7), 0x7e, 0x7f},
    {"e5m2fnuz", SMALL | RESULT, FNUZ, 8, 3, -15, 15, 0, BIT(7), 0x7f, 0x80},
    {"e4m3fnuz", SMALL | RESULT, FNUZ, 8, 4, -7, 7, 0, BIT(7), 0x7f, 0x80},
    {"e3m2", SMALL, NO_NAN, 6, 3, -2, 4, 0, BIT(5), 0x1f, 0},
    {"e2m3", SMALL, NO_NAN, 6, 4, 0, 2, 0, BIT(5), 0x1f, 0},
    {"e2m1", SMALL, NO_NAN, 4, 2, 0, 2, 0, BIT(3), 0x7, 0},
    {"mxint8-element", SMALL, FIXED, 8, 7, 0, 0, 0, BIT(7), 0x7f, 0},
    {"int8", INTEGER, FIXED, 8, 7, 6, 6, 0, BIT(7), 0x7f, 0},
    {"uint8", INTEGER, FIXED, 8, 8, 7, 7, 0, 0, 0xff, 0},
    {"int4", INTEGER, FIXED, 4, 3, 2, 2, 0, BIT(3), 0x7, 0},
    {"uint4", INTEGER, FIXED, 4, 4, 3, 3, 0, 0, 0xf, 0},
    {"int32", RESULT, FIXED, 32, 31, 30, 30, 0, BIT(31), 0x7fffffff, 0},
    {"e8m0", 0, POWER, 8, 1, -127, 127, 0, 0, 0xfe, 0xff},
    {"ue4m3", 0, TOP_NAN, 7, 4, -6, 8, 0, 0, 0x7e, 0x7f},
};

static const char COMMON[][2][24] = {
    {"mxfp8-e4m3", "e4m3-e8m0-32"}, {"mxfp8-e5m2", "e5m2-e8m0-32"}, {"mxfp6-e3m2", "e3m2-e8m0-32"},
    {"mxfp6-e2m3", "e2m3-e8m0-32"}, {"mxfp4", "e2m1-e8m0-32"},      {"nvfp4", "e2m1-ue4m3-16"},
    {"mxint8", "mxint8-element-e8m0-32"}};

const format *stdmm_binary32(void)
{
    return &FORMATS[0];
}

const format *stdmm_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT(FORMATS); i++)
        if (is_named(name, FORMATS[i].name))
            return &FORMATS[i];
    return NULL;
}

/* The format whose name and a dash begin the text, which is moved past them. */
static const format *next_format(const char **text)
{
    for (size_t i = 0; i < COUNT(FORMATS); i++) {
        size_t length = **text == FORMATS[i].name[0] ? strlen(FORMATS[i].name) : 0;
        if (length && !strncmp(*text, FORMATS[i].name, length) && (*text)[length] == '-') {
            *text += length + 1;
            return &FORMATS[i];
        }
    }
    return NULL;
}

/* Whether the name is a format's, or a block-scaled format's. */
int stdmm_operand_named(const char *name, operand_format *found)
{
    operand_format plain = {name, stdmm_format_named(name), NULL, 0};
    *found = plain;
    if (!name || plain.element)
        return name != NULL;
    for (size_t i = 0; i < COUNT(COMMON); i++)
        if (is_named(name, COMMON[i][0]) || is_named(name, COMMON[i][1])) {
            found->name = COMMON[i][0];
            name = COMMON[i][1];
        }
    found->element = next_format(&name);
    found->scale = next_format(&name);
    if (!found->element || !found->scale || !(found->element->roles & SCALABLE) || *name == '0')
        return 0;
    for (; *name >= '0' && *name <= '9' && found->block < 400000000; name++)
        found->block = 10 * found->block + (size_t)(*name - '0');
    if (*name || !found->block)
        return 0;
    if (found->scale == stdmm_binary32())
        return found->block % 32 == 0;
    return !found->scale->roles && found->block == (found->scale->encoding == POWER ? 32u : 16u);
}

static uint64_t infinity_code(const format *f)
{
    return f->max_code + BIT(f->padding);
}

/* FMT-DECODE, FMT-INTEGER, FMT-SCALE: all but the normal values of floating formats. */
value stdmm_decode_rare(uint64_t code, const format *f)
{
    int negative = (code & f->sign_bit) != 0, least = f->emin - f->precision + 1;
    uint64_t magnitude = code & ~f->sign_bit;
    if (f->encoding == FIXED)
        return number(negative, negative ? f->sign_bit - magnitude : magnitude, least);
    if (f->encoding == IEEE && magnitude > f->max_code) {
        value x = special(magnitude == infinity_code(f) ? INFINITY_KIND : NAN_KIND, negative);
        x.m = magnitude << (65 - f->precision - f->padding);
        return x;
    }
    if (magnitude > f->max_code || (f->encoding == FNUZ && code == f->nan_code))
        return special(NAN_KIND, 0);
    if (f->encoding == POWER)
        return number(0, 1, least + (int)code);
    return number(negative, magnitude >> f->padding, least);
}

/* A NaN is canonical. In a fixed-point format, the value is taken modulo 2^bits (INT-WRAP). */
uint64_t stdmm_encode(value v, const format *f)
{
    uint64_t sign = v.negative ? f->sign_bit : 0, n = 0;
    int q = step(v, f), t = f->precision - 1;
    if (v.kind != FINITE)
        return v.kind == INFINITY_KIND ? sign | infinity_code(f) : f->nan_code;
    if (!v.m)
        return f->encoding == FNUZ || f->encoding == FIXED ? 0 : sign;
    if (f->encoding == POWER)
        return (uint64_t)(v.top - f->emin);
    if (v.e - q < 64 && q - v.e < 64)
        n = v.e >= q ? v.m << (v.e - q) : v.m >> (q - v.e);
    if (f->encoding == FIXED)
        return (v.negative ? 0 - n : n) & (BIT(f->bits) - 1);
    return sign | (((uint64_t)(q + t - f->emin) << t) + n) << f->padding;
}
