#include "instructions.h"

#include <cstdio>

namespace {

#define MMA(needs, k, d, a, b) \
    {MMA_NAME(k, d, a, b), needs, mma_layout, types::a, types::b, types::d},
#define WGMMA(needs, k, d, a, b) \
    {WGMMA_NAME(k, d, a, b), needs, wgmma_layout, types::a, types::b, types::d},
#define MFMA(needs, end, builtin, a, b) \
    {MFMA_NAME(end), needs, mfma_layout, types::a, types::b, types::f32},

const Instruction all[] = {WGMMA_INSTRUCTIONS(WGMMA) MMA_INSTRUCTIONS(MMA) MFMA_INSTRUCTIONS(MFMA)};

unsigned abilities(const std::string &architecture)
{
    int sm = 0;
    if (std::sscanf(architecture.c_str(), "sm_%d", &sm) == 1)
        return (sm >= 80) * SM80 | (sm >= 89) * MMA_8_BIT | (sm == 90) * SM90A;
    return (architecture == "gfx90a") * GFX90A | (architecture == "gfx942") * GFX942;
}

}  // namespace

Instructions instructions_of(const std::string &architecture)
{
    Instructions found;
    for (const Instruction &instruction : all)
        if (instruction.needs & abilities(architecture))
            found.push_back(instruction);
    return found;
}

std::string model_of(const std::string &architecture, const Instruction &instruction)
{
    // From Hopper on, 8-bit operands are summed differently through mma.sync.
    std::string path = instruction.needs & MMA_8_BIT ? "-mma" : "";
    if (architecture == "sm_80" || architecture == "sm_86") return "nvidia-ampere";
    if (architecture == "sm_89") return "nvidia-ada";
    if (architecture == "sm_90") return "nvidia-hopper" + path;
    if (architecture == "sm_100") return "nvidia-blackwell" + path;
    if (architecture == "gfx90a") return "amd-cdna2";
    if (architecture == "gfx942") return "amd-cdna3";
    return "";
}
