// Every instruction that the harnesses issue. The kernels and the host's table both come from
// these lists, so they cannot disagree.
#pragma once

#include <string>
#include <vector>

#include "formats.h"
#include "layouts.h"

// What an instruction needs, as a bit. An 8-bit mma.sync needs sm_89, and also CUDA 12.4 into f32
// (SM89) or 12.8 into f16 (SM89_F16). A build that lacks one only for that reason has OLD_CUDA.
enum Needs : unsigned {
    SM80 = 1, SM89 = 2, SM90A = 4, GFX90A = 8, GFX942 = 16, SM89_F16 = 32, OLD_CUDA = 64
};
constexpr unsigned MMA_8_BIT = SM89 | SM89_F16;

// X(needs, K, accumulator, a, b)
#define NVIDIA_8_BIT(X, needs, d)                               \
    X(needs, 32, d, e4m3, e4m3) X(needs, 32, d, e4m3, e5m2)     \
    X(needs, 32, d, e5m2, e4m3) X(needs, 32, d, e5m2, e5m2)
#define NVIDIA_TYPES(X, needs, into_f32, into_f16)              \
    X(needs, 16, f32, f16, f16) X(needs, 16, f16, f16, f16)     \
    X(needs, 16, f32, bf16, bf16) X(needs, 8, f32, tf32, tf32)  \
    NVIDIA_8_BIT(X, into_f32, f32) NVIDIA_8_BIT(X, into_f16, f16)
#define MMA_INSTRUCTIONS(X) NVIDIA_TYPES(X, SM80, SM89, SM89_F16)
#define WGMMA_INSTRUCTIONS(X) NVIDIA_TYPES(X, SM90A, SM90A, SM90A)
#define MMA_NAME(k, d, a, b) "mma.sync.aligned.m16n8k" #k ".row.col." #d "." #a "." #b "." #d
#define WGMMA_NAME(k, d, a, b) "wgmma.mma_async.sync.aligned.m64n8k" #k "." #d "." #a "." #b

// X(needs, the end of its name, the end of its builtin's name, a, b)
#define GFX90A_INSTRUCTIONS(X)                                  \
    X(GFX90A, 16x16x16f16, 16x16x16f16, f16, f16)               \
    X(GFX90A, 16x16x16bf16_1k, 16x16x16bf16_1k, bf16, bf16)
#define GFX942_INSTRUCTIONS(X)                                  \
    X(GFX942, 16x16x16_f16, 16x16x16f16, f16, f16)              \
    X(GFX942, 16x16x16_bf16, 16x16x16bf16_1k, bf16, bf16)       \
    X(GFX942, 16x16x8_xf32, 16x16x8_xf32, tf32, tf32)           \
    X(GFX942, 16x16x32_fp8_fp8, 16x16x32_fp8_fp8, fp8, fp8)     \
    X(GFX942, 16x16x32_fp8_bf8, 16x16x32_fp8_bf8, fp8, bf8)     \
    X(GFX942, 16x16x32_bf8_fp8, 16x16x32_bf8_fp8, bf8, fp8)     \
    X(GFX942, 16x16x32_bf8_bf8, 16x16x32_bf8_bf8, bf8, bf8)
#define MFMA_INSTRUCTIONS(X) GFX90A_INSTRUCTIONS(X) GFX942_INSTRUCTIONS(X)
#define MFMA_NAME(end) "v_mfma_f32_" #end

struct Instruction {
    const char *name;
    Needs needs;
    const Layout &layout;
    const Format &a, &b, &d;

    int depth() const { return depth_bytes / a.bytes; }
};

using Instructions = std::vector<Instruction>;

// Those of an architecture such as "sm_89" or "gfx942". The first is of the family to prefer.
Instructions instructions_of(const std::string &architecture);

// The catalogue entry that should reproduce the instruction there, or "" if there is none.
std::string model_of(const std::string &architecture, const Instruction &instruction);
