/* Calls that libstdmm has to refuse, and then every model on random words, in arrays of the exact
 * size, for the address sanitizer. The arguments are: a model, its accumulator, a format, its bits,
 * and its scale block; and so on. */
#include "stdmm.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define UNTOUCHED 0x12345678u

static void check_dots(void)
{
    const uint32_t one[] = {0x3f80}, stray[] = {0x13f80}, small[] = {2}, scale[] = {128};
    const uint64_t most[] = {127};
    uint32_t d = UNTOUCHED;
    uint64_t wide = 0;
#define DOT(arithmetic, format, a, k, c) stdmm_dot(arithmetic, format, format, a, a, k, c, &d)
    assert(DOT("hopper?", "bfloat16", one, 1, 0) == STDMM_UNKNOWN_ARITHMETIC);
    assert(DOT("", "bfloat16", one, 1, 0) == STDMM_UNKNOWN_ARITHMETIC);
    assert(DOT(NULL, "bfloat16", one, 1, 0) == STDMM_INVALID);
    assert(DOT("exact", NULL, one, 1, 0) == STDMM_INVALID);
    assert(DOT("exact", "bfloat16", NULL, 1, 0) == STDMM_INVALID);
    assert(DOT("exact", "bfloat16", one, (size_t)-1, 0) == STDMM_INVALID);
    assert(DOT("exact", "bfloat16", stray, 1, 0) == STDMM_BAD_CODE);
    assert(DOT("blocked", "tf32", small, 1, 0) == STDMM_BAD_CODE);
    assert(DOT("exact", "binary64", one, 1, 0) == STDMM_UNSUPPORTED);
    assert(DOT("exact", "e8m0", small, 1, 0) == STDMM_UNSUPPORTED);
    assert(DOT("nvidia-volta", "bfloat16", one, 1, 0) == STDMM_UNSUPPORTED);
    assert(DOT("exact", "mxfp4", small, 1, 0) == STDMM_INVALID);
    assert(DOT("exact", "int8", small, 1, 0x3f000000) == STDMM_INVALID); /* c is a half */
    assert(DOT("exact", "int8", small, 1, 0x4f000000) == STDMM_INVALID); /* c is 2^31 */
    const char *unknown[] = {"", "bf16", "e4m3-", "e4m3-e8m0-", "e4m3-e8m0-16", "e4m3-e8m0-32 ",
                             "e4m3-binary32-48", "e4m3-binary32-0", "bfloat16-e8m0-32",
                             "e4m3-int32-16", "e4m3-binary32-99999999999999999999968"};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        assert(DOT("exact", unknown[i], small, 1, 0) == STDMM_UNKNOWN_NAME);
    assert(stdmm_dot("exact", "e4m3", "e4m3", small, small, 1, 0, NULL) == STDMM_INVALID);
    assert(stdmm_dot_scaled("exact", "nvfp4", "nvfp4", small, small, scale, scale, 1, 0, &d)
           == STDMM_BAD_CODE);
    assert(d == UNTOUCHED);

    assert(DOT("blocked", "bfloat16", NULL, 0, 0x80000000) == STDMM_OK && d == 0);
    assert(DOT("h100", "bfloat16", NULL, 0, 0xff800001) == STDMM_OK && d == 0xff800001);
    assert(DOT("blocked", "int8", small, 1, 0xcf000000) == STDMM_OK && d == 0xcf000000);
    assert(stdmm_dot_scaled("blocked", "mxfp4", "e2m1", small, small, scale, NULL, 1, 0, &d)
           == STDMM_OK && d == 0x40000000);
#define INTO(accumulator, format, c) \
    stdmm_dot_into("blocked", accumulator, format, format, most, most, NULL, NULL, 1, c, &wide)
    assert(INTO("int32", "int8", 0x7fffffff) == STDMM_OK && wide == 0x7fffffffu + 127 * 127);
    assert(INTO("int32", "int8", (uint64_t)1 << 32) == STDMM_BAD_CODE);
    assert(INTO("int32", "e4m3", 0) == STDMM_UNSUPPORTED);
    assert(INTO("binary16", "e4m3", 0) == STDMM_UNSUPPORTED);
    assert(INTO("float", "e4m3", 0) == STDMM_UNKNOWN_NAME);
}

static void check_conversions(void)
{
    const uint64_t x[] = {0x3f800000, 0x7fc00000}, two[] = {2};
    const stdmm_rounding no_bits = {"stochastic", 0, 4, NULL}, too_great = {"stochastic", 0, 1, two};
    const stdmm_rounding unasked = {"rne", 0, 2, two}, unknown = {"up", 0, 0, NULL};
    uint64_t result[] = {UNTOUCHED, UNTOUCHED};
    uint32_t element = UNTOUCHED, scale = UNTOUCHED, g = 0x7f800000;
    assert(stdmm_convert("binary32", "e2m1", NULL, x, 2, result) == STDMM_INVALID);
    assert(stdmm_convert("binary32", "e8m0", NULL, x, 1, result) == STDMM_INVALID);
    assert(stdmm_convert("binary32", "fp8", NULL, x, 1, result) == STDMM_UNKNOWN_NAME);
    assert(stdmm_convert("bfloat16", "e4m3", NULL, x, 1, result) == STDMM_BAD_CODE);
    assert(stdmm_convert("binary32", "e4m3", &no_bits, x, 1, result) == STDMM_INVALID);
    assert(stdmm_convert("binary32", "e4m3", &too_great, x, 1, result) == STDMM_INVALID);
    assert(stdmm_convert("binary32", "e4m3", &unasked, x, 1, result) == STDMM_INVALID);
    assert(stdmm_convert("binary32", "e4m3", &unknown, x, 1, result) == STDMM_UNKNOWN_NAME);
    assert(stdmm_convert("binary32", "e4m3", NULL, x, 1, NULL) == STDMM_INVALID);
#define QUANTIZE(to, rule, rows, g) \
    stdmm_quantize("binary32", to, rule, NULL, x, rows, 1, &element, &scale, g)
    assert(QUANTIZE("nvfp4", NULL, 1, &g) == STDMM_INVALID);
    assert(QUANTIZE("nvfp4", NULL, 1, NULL) == STDMM_INVALID);
    assert(QUANTIZE("e4m3", NULL, 1, NULL) == STDMM_INVALID);
    assert(QUANTIZE("e4m3-binary32-32", NULL, 1, NULL) == STDMM_INVALID);
    assert(QUANTIZE("mxfp4", "round", 1, NULL) == STDMM_UNKNOWN_NAME);
    assert(QUANTIZE("mxfp4", NULL, (size_t)-1, NULL) == STDMM_INVALID);
    g = 0;
    assert(QUANTIZE("nvfp4", "ceil", 1, &g) == STDMM_INVALID);
    assert(result[0] == UNTOUCHED && element == UNTOUCHED && scale == UNTOUCHED && g == 0);
    assert(QUANTIZE("mxfp4", NULL, 1, NULL) == STDMM_OK && element == 6 && scale == 125);
    for (int status = STDMM_OK; status <= STDMM_INVALID; status++)
        assert(strcmp(stdmm_status_text(status), stdmm_status_text(-1)));
}

static void check_coverage(const char *unit_class, const char *format, int bits)
{
    stdmm_coverage *coverage = stdmm_coverage_new(unit_class);
    const char *group, *name;
    uint32_t codes[80], scales[3];
    uint64_t count;
    for (size_t n = 0; n < 400; n++) {
        for (size_t i = 0; i < 80; i++)
            scales[i % 3] = 100 + (codes[i] = (uint32_t)rand() % (1u << bits)) % 28;
        assert(stdmm_coverage_sample(coverage, format, format, codes, codes + 1, scales, scales,
                                     n % 80, (uint32_t)rand() * 3) == STDMM_OK);
    }
    assert(stdmm_coverage_sample(coverage, "e3m2", format, NULL, NULL, NULL, NULL, 0, 0)
           == STDMM_UNSUPPORTED);
    assert(stdmm_coverage_bin(coverage, 0, &group, &name, &count) == STDMM_OK && count == 400);
    assert(stdmm_coverage_bin(coverage, -1, &group, &name, &count) == STDMM_INVALID);
    assert(!stdmm_coverage_new("library-exact") && !stdmm_coverage_new(NULL));
    stdmm_coverage_free(coverage);
}

static void run_model(char **words)
{
    int bits = atoi(words[3]), block = atoi(words[4]);
    for (size_t k = 1; k < 600; k += 1 + k) {
        size_t count = block ? (k + (size_t)block - 1) / (size_t)block : 1;
        uint64_t *codes = (uint64_t *)malloc(k * sizeof *codes), d;
        uint32_t *scales = (uint32_t *)malloc(count * sizeof *scales);
        for (size_t i = 0; i < k; i++) {
            codes[i] = (uint64_t)rand() * 0x9e3779b97f4a7c15u >> (64 - bits);
            scales[i % count] = (uint32_t)rand() % 127;
        }
        assert(stdmm_dot_into(words[0], words[1], words[2], words[2], codes, codes, scales, scales,
                              k, (uint64_t)rand() % 65536, &d) == STDMM_OK);
        free(codes);
        free(scales);
    }
}

int main(int count, char **words)
{
    check_dots();
    check_conversions();
    check_coverage("unit-binary16", "binary16", 16);
    check_coverage("unit-mx", "mxfp8-e4m3", 8);
    check_coverage("unit-int8", "int8", 8);
    for (int at = 1; at < count; at += 5)
        run_model(words + at);
    return 0;
}
