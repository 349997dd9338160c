/* The harness's matrices, as libstdmm's lines. Each function returns one of its statuses. */
#ifndef STDMM_MATRICES_H
#define STDMM_MATRICES_H

#include "../stdmm_harness.h"
#include "profiles.h"

static inline int has_shape(const stdmm_tensor *t, size_t rows, size_t columns)
{
    return t->format && t->rows == rows && t->columns == columns;
}

/* Quantizes the rows of x, by the request's format and scale rule, into two new tensors. */
int stdmm_quantize_tensor(const stdmm_request *r, const stdmm_tensor *x, const stdmm_rounding *how,
                          uint32_t *tensor_scale, stdmm_tensor *elements, stdmm_tensor *scales);
int stdmm_answer_matmul(const stdmm_request *r, rounding how);
int stdmm_answer_causal(const stdmm_request *r);

#endif
