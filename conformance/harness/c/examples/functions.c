/* A device for the class functions-binary32, to start from. It answers with the C library.
 * Build it with: cc -std=c99 -O2 -o functions harness.c examples/functions.c -lm */
#include <math.h>
#include <string.h>

#include "../stdmm_harness.h"

static float add(float x, float y) { return x + y; }
static float subtract(float x, float y) { return x - y; }
static float multiply(float x, float y) { return x * y; }
static float divide(float x, float y) { return x / y; }

/* Put your own here. The C library has no rsqrt, sigmoid, silu, softplus, gelu or gelu_tanh. */
static const struct {
    const char *name;
    float (*one)(float);
    float (*two)(float, float);
    float (*three)(float, float, float);
} functions[] = {
    {"add", .two = add},       {"subtract", .two = subtract}, {"multiply", .two = multiply},
    {"divide", .two = divide}, {"fma", .three = fmaf},        {"pow", .two = powf},
    {"sqrt", .one = sqrtf},    {"exp", .one = expf},          {"exp2", .one = exp2f},
    {"expm1", .one = expm1f},  {"log", .one = logf},          {"log2", .one = log2f},
    {"log1p", .one = log1pf},  {"sin", .one = sinf},          {"cos", .one = cosf},
    {"tanh", .one = tanhf},    {"erf", .one = erff},
};
#define COUNT (sizeof functions / sizeof *functions)

const char *stdmm_handshake(void)
{
    /* For a row operation, accept its name and, for the norms, "eps" and "weight". */
    for (size_t f = 0; f < COUNT; f++)
        stdmm_accept(functions[f].name);
    stdmm_accept("y");
    stdmm_accept("z");
    return "info device unnamed\n"
           "info software the C library\n"
           "classes functions-binary32\n";
}

/* Entry i of an operand, which has the shape of the result. */
static float operand(const stdmm_request *request, const char *name, size_t i)
{
    uint32_t code = (uint32_t)stdmm_input(request, name)->codes[i];
    float value;
    memcpy(&value, &code, sizeof value);
    return value;
}

static int is_binary32(const stdmm_tensor *tensor)
{
    return !tensor || stdmm_is(tensor->format, "binary32");
}

const char *stdmm_answer(const stdmm_request *r)
{
    size_t f = 0;
    while (f < COUNT && !stdmm_is(r->operation, functions[f].name))
        f++;
    if (f == COUNT || !is_binary32(&r->d) || !is_binary32(&r->x)
        || !is_binary32(stdmm_input(r, "y")) || !is_binary32(stdmm_input(r, "z")))
        return "it has only functions in binary32";
    for (size_t i = 0; i < r->d.rows * r->d.columns; i++) {
        float x = operand(r, "x", i);
        float d = functions[f].one   ? functions[f].one(x)
                  : functions[f].two ? functions[f].two(x, operand(r, "y", i))
                                     : functions[f].three(x, operand(r, "y", i), operand(r, "z", i));
        uint32_t code;
        memcpy(&code, &d, sizeof code);
        r->d.codes[i] = isnan(d) ? 0x7fc00000 : code; /* the canonical NaN */
    }
    return NULL;
}
