// One instruction on the CPU. It is a chain of fused multiply-adds in ascending k, unlike any GPU,
// so that even a reordering of k that a and b share changes the result.
#pragma once

#include <cmath>

#include "mock_isa.h"

struct Type {
    const char *name;
    int bytes, exponent_bits, bias;
    char specials;  // 'i' as in IEEE 754, 'n' NaN is all ones, 'z' NaN is negative zero
    uint32_t kept;

    float value(uint32_t code) const
    {
        int width = 8 * bytes - 1 - exponent_bits, top = (1 << exponent_bits) - 1;
        int field = code >> width & top, fraction = code & kept & ((1 << width) - 1);
        if ((specials == 'z' && code == 0x80) || (specials == 'n' && (code & 0x7f) == 0x7f))
            return NAN;
        float size = field ? std::ldexp(float(fraction + (1 << width)), field - bias - width)
                           : std::ldexp(float(fraction), 1 - bias - width);
        if (specials == 'i' && field == top)
            size = fraction ? NAN : INFINITY;
        return code >> (8 * bytes - 1) ? -size : size;
    }

    float element(const unsigned char *memory, int i) const
    {
        uint32_t code = 0;
        std::memcpy(&code, memory + i * bytes, bytes);
        return value(code);
    }
};

inline Type type_named(const char *name)
{
    const Type known[] = {
        {"f32", 4, 8, 127, 'i', ~0u},  {"tf32", 4, 8, 127, 'i', ~0x1fffu},
        {"f16", 2, 5, 15, 'i', ~0u},   {"xf32", 4, 8, 127, 'i', ~0x1fffu},
        {"bf16", 2, 8, 127, 'i', ~0u}, {"e4m3", 1, 4, 7, 'n', ~0u},
        {"e5m2", 1, 5, 15, 'i', ~0u},  {"fp8", 1, 4, 8, 'z', ~0u},
        {"bf8", 1, 5, 16, 'z', ~0u}};
    for (const Type &type : known)
        if (!std::strcmp(type.name, name))
            return type;
    std::abort();
}

// A long double holds every sum that does not overflow binary16, so this rounds once.
inline float half_fma(float a, float b, float c)
{
    long double sum = static_cast<long double>(a) * b + c;
    if (!std::isfinite(sum) || sum == 0)
        return float(sum);
    int unit = (std::ilogb(sum) < -14 ? -14 : std::ilogb(sum)) - 10;
    float rounded = float(std::ldexp(std::rint(std::ldexp(sum, -unit)), unit));
    return std::fabs(rounded) > 65504 ? std::copysign(INFINITY, rounded) : rounded;
}

// The greatest code whose value is at most |x|, found bit by bit, with the sign of x.
inline uint32_t accumulator_code(float x, const Type &type)
{
    if (std::isnan(x))
        return type.bytes == 2 ? 0x7e00 : 0x7fc00000;
    uint32_t code = 0, sign = 1u << (8 * type.bytes - 1);
    if (type.bytes == 4)
        return std::memcpy(&code, &x, 4), code;
    for (uint32_t bit = sign >> 1; bit; bit >>= 1)
        code |= type.value(code | bit) <= std::fabs(x) ? bit : 0;
    return code | (std::signbit(x) ? sign : 0);
}

// Each thread has 16 bytes of registers for each matrix.
using Registers = unsigned char (*)[16];

class MockInstruction : public Isa {
public:
    explicit MockInstruction(const char *name)
        : Isa(name), a_type(type_named(a)), b_type(type_named(b)), d_type(type_named(d))
    {
    }

    void read_registers(Registers a_registers, Registers b_registers)
    {
        for (int lane = 0; lane < threads; lane++) {
            for (int i = 0; i < m * k / threads; i++) {
                Position at = a_element(lane, i);
                left[at.row][at.column] = a_type.element(a_registers[lane], i);
            }
            for (int i = 0; i < k * n / threads; i++) {
                Position at = b_element(lane, i);
                right[at.row][at.column] = b_type.element(b_registers[lane], i);
            }
        }
    }

    void read_shared(const unsigned char *shared, uint64_t a_descriptor, uint64_t b_descriptor)
    {
        auto read = [&](const Type &type, uint64_t descriptor, int line, int t) {
            return type.element(shared + shared_address(descriptor, line, t, type.bytes), 0);
        };
        for (int t = 0; t < k; t++) {
            for (int i = 0; i < m; i++)
                left[i][t] = read(a_type, a_descriptor, i, t);
            for (int j = 0; j < n; j++)
                right[t][j] = read(b_type, b_descriptor, j, t);
        }
    }

    void accumulate(Registers d_registers) const
    {
        for (int thread = 0; thread < threads; thread++)
            for (int i = 0; i < m * n / threads; i++) {
                Position at = d_element(thread, i);
                float sum = d_type.element(d_registers[thread], i);
                for (int t = 0; t < k; t++) {
                    float x = left[at.row][t], y = right[t][at.column];
                    sum = d_type.bytes == 2 ? half_fma(x, y, sum) : std::fma(x, y, sum);
                }
                uint32_t code = accumulator_code(sum, d_type);
                std::memcpy(d_registers[thread] + i * d_type.bytes, &code, d_type.bytes);
            }
    }

private:
    Type a_type, b_type, d_type;
    float left[64][32], right[32][16];
};
