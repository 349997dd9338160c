/* A device program for the header beside it: it widens bfloat16, and trusts what it is given. */
#include "stdmm_harness.h"

const char *stdmm_handshake(void)
{
    return "info device Example\n";
}

const char *stdmm_answer(const stdmm_request *r)
{
    if (!stdmm_is(r->x.format, "bfloat16") || !stdmm_is(r->d.format, "binary32") || r->saturate)
        return "it only widens bfloat16";
    for (size_t i = 0; i < r->x.rows * r->x.columns; i++)
        r->d.codes[i] = (r->x.codes[i] & 0x7fff) > 0x7f80 ? 0x7fc00000 : r->x.codes[i] << 16;
    return NULL;
}
