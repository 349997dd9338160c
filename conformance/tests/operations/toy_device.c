/* The toy operation on small integers, read by name. */
#include <string.h>

#include "stdmm_harness.h"

const char *stdmm_handshake(void)
{
    stdmm_accept("weigh");
    stdmm_accept("weight");
    stdmm_accept("sign");
    return "info device Toy\n";
}

const char *stdmm_answer(const stdmm_request *r)
{
    const stdmm_tensor *x = stdmm_input(r, "x"), *weight = stdmm_input(r, "weight");
    if (!stdmm_is(r->operation, "weigh") || stdmm_input(r, "bias"))
        return "it only weighs";
    for (size_t i = 0; i < x->rows; i++) {
        float sum = 0, factor;
        uint32_t code;
        for (size_t k = 0; k < x->columns; k++) {
            code = (uint32_t)weight->codes[k];
            memcpy(&factor, &code, 4);
            sum += (int8_t)x->codes[i * x->columns + k] * factor;
        }
        sum = stdmm_is(stdmm_attribute(r, "sign"), "flip") ? -sum : sum;
        memcpy(&code, &sum, 4);
        stdmm_output(r, "d")->codes[i] = code;
    }
    return NULL;
}
