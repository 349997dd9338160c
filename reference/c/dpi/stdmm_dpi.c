/* The C side of stdmm_pkg.sv. An array of fixed size arrives as a pointer, so it needs no svdpi.h. */
#include "stdmm.h"

#define MAX_K 256 /* STDMM_MAX_K */

static int fits(int count)
{
    return count >= 0 && count <= MAX_K;
}

#ifdef __cplusplus
extern "C" {
#endif

int stdmm_dpi_dot_scaled(const char *arithmetic, const char *a_format, const char *b_format,
                         const uint32_t *a, const uint32_t *b, const uint32_t *a_scales,
                         const uint32_t *b_scales, int k, uint32_t c, uint32_t *d)
{
    return fits(k) ? stdmm_dot_scaled(arithmetic, a_format, b_format, a, b, a_scales, b_scales,
                                      (size_t)k, c, d)
                   : STDMM_INVALID;
}

int stdmm_dpi_dot(const char *arithmetic, const char *a_format, const char *b_format,
                  const uint32_t *a, const uint32_t *b, int k, uint32_t c, uint32_t *d)
{
    return stdmm_dpi_dot_scaled(arithmetic, a_format, b_format, a, b, NULL, NULL, k, c, d);
}

int stdmm_dpi_dot_into(const char *arithmetic, const char *accumulator, const char *a_format,
                       const char *b_format, const uint64_t *a, const uint64_t *b,
                       const uint32_t *a_scales, const uint32_t *b_scales, int k, uint64_t c,
                       uint64_t *d)
{
    return fits(k) ? stdmm_dot_into(arithmetic, accumulator, a_format, b_format, a, b, a_scales,
                                    b_scales, (size_t)k, c, d)
                   : STDMM_INVALID;
}

int stdmm_dpi_convert(const char *from, const char *to, const char *mode, int saturate,
                      int random_width, uint64_t random, uint64_t x, uint64_t *result)
{
    const stdmm_rounding rounding = {mode, saturate, random_width, random_width ? &random : NULL};
    return stdmm_convert(from, to, &rounding, &x, 1, result);
}

int stdmm_dpi_quantize(const char *from, const char *to, const char *scale_rule, const char *mode,
                       int random_width, const uint64_t *random, const uint64_t *x, int n,
                       uint32_t *elements, uint32_t *scales, uint32_t *tensor_scale)
{
    const stdmm_rounding rounding = {mode, 1, random_width, random_width ? random : NULL};
    return fits(n) ? stdmm_quantize(from, to, scale_rule, &rounding, x, 1, (size_t)n, elements,
                                    scales, tensor_scale)
                   : STDMM_INVALID;
}

int stdmm_dpi_coverage_sample(stdmm_coverage *coverage, const char *a_format, const char *b_format,
                              const uint32_t *a, const uint32_t *b, const uint32_t *a_scales,
                              const uint32_t *b_scales, int k, uint32_t c)
{
    return fits(k) ? stdmm_coverage_sample(coverage, a_format, b_format, a, b, a_scales, b_scales,
                                           (size_t)k, c)
                   : STDMM_INVALID;
}

/* A simulator copies each output string, even after an error, so none may be left unset. */
int stdmm_dpi_coverage_bin(const stdmm_coverage *coverage, int index, const char **group,
                           const char **name, uint64_t *count)
{
    *group = *name = "";
    return stdmm_coverage_bin(coverage, index, group, name, count);
}

#ifdef __cplusplus
}
#endif
