/* The harness reads questions and writes answers. You link it with your own stdmm_answer. */
#ifndef STDMM_HARNESS_H
#define STDMM_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A matrix of codes: entry (i, j) is codes[i * columns + j]. A scalar is 1 by 1. */
typedef struct {
    const char *format; /* such as "bfloat16"; NULL if the request has no such tensor */
    size_t rows, columns;
    uint64_t *codes;       /* one code in the low bits of each word, never packed */
    const uint8_t *packed; /* if it came with two 4-bit codes a byte, those bytes; else NULL */
    int packed_axis;
} stdmm_tensor;

/* The names are those of the vector format. What is absent is NULL or 0. */
typedef struct {
    const char *operation; /* "matmul", "convert", "quantize", "causal_matmul", or one accepted */
    const char *profile, *rounding, *a_scaled, *b_scaled, *scaled, *scale_rule;
    const char *accumulator; /* a device's own accumulator format; never in the suite */
    int saturate;
    uint64_t split, random_width, offset;

    /* matmul: a is M by K, and b K by N; a_scales is M by blocks, and b_scales blocks by N.
     * c is M by N. alpha and bias may have a single row or column, which serves them all. */
    stdmm_tensor a, b, c, alpha, beta, bias, a_scales, b_scales, a_tensor_scale, b_tensor_scale;
    stdmm_tensor x, random, tensor_scale;              /* convert and quantize */
    stdmm_tensor p, v, p_tensor_scale, v_tensor_scale; /* causal_matmul */

    /* The outputs, with room for their codes. quantize has no d, and the rest have only d. */
    stdmm_tensor d, elements, scales, out_tensor_scale;
} stdmm_request;

/* Yours: fill in the outputs' codes and return NULL, or return why the request is unsupported. */
const char *stdmm_answer(const stdmm_request *request);

/* Yours: the handshake's lines, each with its newline, such as "info device Example\n". */
const char *stdmm_handshake(void);

/* Later suites have operations, attributes, inputs and outputs for which the request has no field.
 * The harness answers "unsupported" to a question that uses one, unless you have accepted that name:
 * call this for each, in stdmm_handshake. The name is not copied. The functions and row operations
 * are such operations, with the further inputs y, z, eps and weight: see examples/functions.c. */
void stdmm_accept(const char *name);

/* Any attribute as its text, and any input or output, by name. NULL if the request has none. */
const char *stdmm_attribute(const stdmm_request *request, const char *name);
const stdmm_tensor *stdmm_input(const stdmm_request *request, const char *name);
const stdmm_tensor *stdmm_output(const stdmm_request *request, const char *name);

/* If the device tried and failed, return stdmm_error("what happened") from stdmm_answer. */
const char *stdmm_error(const char *reason);

/* Zeroed memory, which is freed once the answer has been written. It is never NULL. */
void *stdmm_allocate(size_t count, size_t size);

/* Whether the text is present and equal to the name. */
int stdmm_is(const char *text, const char *name);

#ifdef __cplusplus
}
#endif
#endif
