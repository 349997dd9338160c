/* libstdmm: the standard's products, conversion and quantization, and device models, bit for bit.
 *
 * It is C99 and C++, uses integers only, and keeps no state of its own, so any thread may
 * call it. A value is given as its code, in the low bits of a word, and a format by its name in the
 * standard, such as "bfloat16" or "mxfp4". A call that does not return STDMM_OK writes nothing. */
#ifndef STDMM_H
#define STDMM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    STDMM_OK = 0,
    STDMM_UNKNOWN_ARITHMETIC = 1, /* neither a profile nor a model in this kit */
    STDMM_UNKNOWN_NAME = 2,       /* of a format, a rounding mode or a scale rule */
    STDMM_UNSUPPORTED = 3,        /* the arithmetic has no such operands or accumulator */
    STDMM_BAD_CODE = 4,           /* a word is not a code of its format */
    STDMM_INVALID = 5             /* a null pointer, k above 2^28, or what clause 5.3 forbids */
};

/* What a status means, and what to do about it. It is never NULL. */
const char *stdmm_status_text(int status);

/* One dot product into a binary32 accumulator: *d = c + a[0] b[0] + ... + a[k - 1] b[k - 1].
 * The arithmetic is "exact", "blocked", or the name of a model in the kit. A model from the
 * catalogue has its aliases too. */
int stdmm_dot(const char *arithmetic, const char *a_format, const char *b_format,
              const uint32_t *a, const uint32_t *b, size_t k, uint32_t c, uint32_t *d);

/* The same, where either format may be block-scaled. Such an operand has one scale for each scale
 * block that k begins. The scales of any other operand are not read, and may be NULL. */
int stdmm_dot_scaled(const char *arithmetic, const char *a_format, const char *b_format,
                     const uint32_t *a, const uint32_t *b, const uint32_t *a_scales,
                     const uint32_t *b_scales, size_t k, uint32_t c, uint32_t *d);

/* The same, where c and *d have any accumulator's format, such as "binary16", "binary64" or
 * "int32". In a profile, an int32 result wraps. */
int stdmm_dot_into(const char *arithmetic, const char *accumulator, const char *a_format,
                   const char *b_format, const uint64_t *a, const uint64_t *b,
                   const uint32_t *a_scales, const uint32_t *b_scales, size_t k, uint64_t c,
                   uint64_t *d);

/* Clause 4. A NULL pointer to it, or a NULL mode, means "rne". */
typedef struct {
    const char *mode;
    int saturate;           /* quantization saturates whatever this says */
    int random_width;       /* from 1 to 64 under "stochastic", and else 0 */
    const uint64_t *random; /* under "stochastic", an integer of that width for each value */
} stdmm_rounding;

/* Converts n codes (4.5). The result may be written over x. */
int stdmm_convert(const char *from, const char *to, const stdmm_rounding *rounding,
                  const uint64_t *x, size_t n, uint64_t *result);

/* Quantizes each row of a row-major matrix (clause 11). A NULL scale rule means "floor".
 * `scales` gets a code for each scale block of each row. `tensor_scale` is used only for "nvfp4":
 * it points to the binary32 code to use, or to 0, which is replaced by the one that is computed. */
int stdmm_quantize(const char *from, const char *to, const char *scale_rule,
                   const stdmm_rounding *rounding, const uint64_t *x, size_t rows, size_t columns,
                   uint32_t *elements, uint32_t *scales, uint32_t *tensor_scale);

/* Counters for the suite's functional bins of one unit class, such as "unit-16". These are the only
 * memory that the library allocates. It gives NULL for an unknown class, or if there is no memory. */
typedef struct stdmm_coverage stdmm_coverage;
stdmm_coverage *stdmm_coverage_new(const char *unit_class);
void stdmm_coverage_free(stdmm_coverage *coverage);

/* Counts one whole dot product. Most bins take only one of a single block, as a later block could
 * hide an error. For "unit-int8", c is an int32 code. */
int stdmm_coverage_sample(stdmm_coverage *coverage, const char *a_format, const char *b_format,
                          const uint32_t *a, const uint32_t *b, const uint32_t *a_scales,
                          const uint32_t *b_scales, size_t k, uint32_t c);

/* Bin number `index`, from 0, or STDMM_INVALID after the last. A group's bins are consecutive.
 * The count is 0 if the bin is empty. The texts last as long as the counters. */
int stdmm_coverage_bin(const stdmm_coverage *coverage, int index, const char **group,
                       const char **name, uint64_t *count);

#ifdef __cplusplus
}
#endif
#endif
